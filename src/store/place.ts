import { dirname, join, resolve } from 'node:path';
import { STATE_PATH } from '../base/paths.ts';
import { shortHash } from '../base/text.ts';
import type { Executor } from '../system/executor/executor.ts';
import { listIfPresent, unlessMissing } from '../system/files.ts';
import { realPath } from '../system/spelling.ts';

/** Where and how commands run. */
export interface Site {
  folder: string;
  /** In a copy: the top of its repository, or else `folder`. */
  root?: string;
  executor: Executor;
  /** Has the paths in a text name the files at this site. */
  redirect(text: string): string;
  /** Runs a check, where another site's may want the same port. */
  sharePorts?<T>(run: () => Promise<T>, hasCollided: (result: T) => boolean): Promise<T>;
}

/** Where one project's loop is kept. */
export interface Place {
  home: string;
  project: string;
  key: string;
  stateFolder: string;
  stateFile: string;
  /** The folder of all that we keep for it outside the project. */
  records: string;
  recordFile: string;
  /** In a copy: the user's project, which holds the history, the logs and the STOP file. */
  main?: Place;
  /** In a copy or a sandbox: how commands run there. */
  site?: Site;
}

export function placeOf(folder: string, home: string): Place {
  const project = unlessMissing(() => realPath(folder)) ?? resolve(folder);
  const key = shortHash(project);
  const stateFile = join(project, STATE_PATH);
  const records = join(home, 'records', key);
  const recordFile = join(records, 'loop.json');
  return { home, project, key, stateFile, stateFolder: dirname(stateFile), records, recordFile };
}

/** The user's project, also for a place in a copy. */
export function mainPlace(place: Place): Place {
  return place.main ?? place;
}

export function stopFile(place: Place): string {
  return join(mainPlace(place).stateFolder, 'STOP');
}

/** Our own index of the project's files, through which a queue sees an item's work. */
export function indexFile({ records }: Place): string {
  return join(records, 'index');
}

/** Those of all projects. */
export function recordFolders(home: string): string[] {
  const folder = join(home, 'records');
  return listIfPresent(folder).flatMap((name) => (name.includes('.') ? [] : join(folder, name)));
}
