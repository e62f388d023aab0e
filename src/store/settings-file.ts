import { join } from 'node:path';
import { type Options, readSettings } from '../loop/options.ts';
import { SETTINGS_PATH } from '../loop/paths.ts';
import { readIfPresent } from './files.ts';
import type { Place } from './place.ts';

export function loadSettings({ project }: Place): Options {
  const bytes = readIfPresent(join(project, SETTINGS_PATH));
  return bytes ? readSettings(bytes) : {};
}
