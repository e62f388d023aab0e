import { hostExecutor } from '../system/executor/executor.ts';
import type { Place, Site } from './place.ts';

export function siteOf({ site, project }: Place): Site {
  return site ?? { folder: project, executor: hostExecutor, redirect: String };
}
