import { realpathSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { STATE_PATH } from '../base/paths.ts';
import { shortHash } from '../base/text.ts';
import { unlessMissing } from '../system/files.ts';

/** Where one project's loop is kept. */
export interface Place {
  home: string;
  project: string;
  key: string;
  stateFolder: string;
  stateFile: string;
  recordFile: string;

  /** For a worktree: the project, which holds the history, the logs and the STOP file. */
  main?: Place;
}

export function placeOf(folder: string, home: string): Place {
  const project = unlessMissing(() => realpathSync.native(folder)) ?? resolve(folder);
  const key = shortHash(project);
  const stateFile = join(project, STATE_PATH);
  const recordFile = join(home, 'records', `${key}.json`);
  return { home, project, key, stateFile, stateFolder: dirname(stateFile), recordFile };
}

export function stopFile(place: Place): string {
  return join((place.main ?? place).stateFolder, 'STOP');
}
