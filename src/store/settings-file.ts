import { join } from 'node:path';
import { type Options, readSettings, SETTINGS_PATH } from '../loop/options.ts';
import { readIfPresent } from './files.ts';
import type { Place } from './place.ts';

export function loadSettings({ project }: Place): Options {
  const bytes = readIfPresent(join(project, SETTINGS_PATH));
  return bytes ? readSettings(bytes) : {};
}
