import { existsSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { DEFAULT_BACKLOG, SETTINGS_PATH, STATE_PATH } from '../base/paths.ts';
import { attempt } from '../system/files.ts';
import { ralphHome, userHome } from '../system/folders.ts';
import { isRepository } from '../system/project-files.ts';
import { ledgerFile, loadLedger, otherQueueRun } from './ledger-file.ts';
import { openPlace } from './origin.ts';
import type { Place } from './place.ts';
import { loadRecord } from './record-file.ts';

/** The project that a command in the folder `from` is about. */
export function findPlace(from: string, purpose: 'new' | 'existing'): Place {
  const nearest = openPlace(findProject(from, purpose), ralphHome());
  // An agent that has changed its folder may write the state file there, where no loop ever was.
  const paths = [nearest.recordFile, ledgerFile(nearest).path, join(nearest.project, SETTINGS_PATH)];
  if (purpose === 'new' || !existsSync(nearest.stateFile) || paths.some(existsSync)) return nearest;
  for (let folder = nearest.project; folder !== dirname(folder); folder = dirname(folder)) {
    const above = openPlace(dirname(folder), nearest.home);
    if (isAtWork(above)) return above;
  }
  return nearest;
}

/** Whether a conversation or a run has the project's loop, or a run its queue. */
export function isAtWork(place: Place): boolean {
  return Boolean(
    attempt(() => loadRecord(place)?.stage.kind === 'running' || otherQueueRun(loadLedger(place))),
  );
}

/**
 * The nearest folder with a state file or settings, else `from` if it has a prd.json, else the repository's root.
 * A new loop never leaves its repository or climbs to the home folder, but a running one is found from inside a submodule.
 */
function findProject(from: string, purpose: 'new' | 'existing'): string {
  let repository: string | undefined;
  const fallback = () => (existsSync(join(from, DEFAULT_BACKLOG)) ? from : (repository ?? from));
  for (let folder = from; ; folder = dirname(folder)) {
    if (purpose === 'new' && folder === userHome()) return from;
    if ([STATE_PATH, SETTINGS_PATH].some((path) => existsSync(join(folder, path)))) return folder;
    if (isRepository(folder)) repository ??= folder;
    if (folder === dirname(folder) || (repository && purpose === 'new')) return fallback();
  }
}
