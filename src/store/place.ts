import { existsSync, realpathSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { DEFAULT_BACKLOG, SETTINGS_PATH, STATE_PATH } from '../base/paths.ts';
import { shortHash } from '../base/text.ts';
import { unlessMissing } from '../system/files.ts';
import { userHome } from '../system/folders.ts';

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

/**
 * The nearest folder with a state file or settings, else `from` if it has a prd.json, else the repository's root.
 * A new loop never leaves its repository or climbs to the home folder, but a running one is found from inside a submodule.
 */
export function findProject(from: string, purpose: 'new' | 'existing'): string {
  let repository: string | undefined;
  const fallback = () => (existsSync(join(from, DEFAULT_BACKLOG)) ? from : (repository ?? from));
  for (let folder = from; ; folder = dirname(folder)) {
    if (purpose === 'new' && folder === userHome()) return from;
    if ([STATE_PATH, SETTINGS_PATH].some((path) => existsSync(join(folder, path)))) return folder;
    if (existsSync(join(folder, '.git'))) repository ??= folder;
    if (folder === dirname(folder) || (repository && purpose === 'new')) return fallback();
  }
}

export function stopFile(place: Place): string {
  return join((place.main ?? place).stateFolder, 'STOP');
}
