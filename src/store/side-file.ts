import { join } from 'node:path';
import { RalphError } from '../base/error.ts';
import type { Digests } from '../system/file-digests.ts';
import { attempt, loadIfWhole, readIfPresent, removeFile, writeAtomic } from '../system/files.ts';
import type { Place } from './place.ts';

/** A JSON file that is kept for a project, beside its record. */
export function sideFile<T>({ home, key }: Place, name: string) {
  const path = join(home, 'records', `${key}.${name}.json`);
  return {
    path,
    /** Nothing if it is missing or damaged. */
    load: () => loadIfWhole<T>(path),
    loadVersioned: (title: string, versions: number[]) => loadVersioned<T>(path, title, versions),
    save: (value: T, fsync = true) => writeAtomic(path, JSON.stringify(value), { fsync }),
    remove: () => removeFile(path),
  };
}

/** For a file whose loss would lose work: a damaged one is refused, under `title`, and not skipped. */
export function loadVersioned<T>(path: string, title: string, versions: number[]): T | undefined {
  const bytes = readIfPresent(path);
  const value = bytes && attempt(() => JSON.parse(bytes.toString()));
  if (!bytes || versions.includes(value?.version)) return value;
  throw new RalphError(`${title} is damaged, or from a newer omk-ralph. Upgrade, or delete ${path}.`);
}

/** Why the last run that nobody watched has failed. The next that works takes it away. */
export const errorFile = (place: Place) => sideFile<{ text: string; atMs: number }>(place, 'error');

/** What to do about the error that the last run ended with. The next run takes it away. */
export const remedyFile = (place: Place) => sideFile<string>(place, 'remedy');

/** What `steer` has left for a queue's run, to be passed on to the items at work or else the next. */
export const messagesFile = (place: Place) => sideFile<string[]>(place, 'messages');

/** The protected files as they were at the start. */
export const protectedFile = (place: Place) => sideFile<Digests>(place, 'protected');
