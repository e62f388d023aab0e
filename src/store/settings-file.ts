import { join } from 'node:path';
import { SETTINGS_PATH } from '../base/paths.ts';
import { type Options, readSettings } from '../loop/options.ts';
import { readIfPresent } from '../system/files.ts';
import type { Place } from './place.ts';

export function loadSettings({ project }: Place): Options {
  const bytes = readIfPresent(join(project, SETTINGS_PATH));
  return bytes ? readSettings(bytes) : {};
}
