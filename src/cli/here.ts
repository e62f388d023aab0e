import { isAbsolute, relative, resolve, sep } from 'node:path';
import { RalphError } from '../base/error.ts';
import { findProject, type Place, placeOf } from '../store/place.ts';
import { ralphHome } from '../system/home.ts';

export function here(purpose: 'new' | 'existing'): Place {
  return placeOf(findProject(process.cwd(), purpose), ralphHome());
}

/** A path given in the shell, as the project's own. */
export function pathInProject({ project }: Place, path: string): string {
  const inside = relative(project, resolve(path)).replaceAll(sep, '/');
  if (!inside.startsWith('../') && !isAbsolute(inside)) return inside;
  throw new RalphError('usage', `${path} is outside the project. Give a file inside ${project}.`);
}
