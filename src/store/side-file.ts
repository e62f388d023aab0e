import { join } from 'node:path';
import { RalphError } from '../base/error.ts';
import type { Digests } from '../system/file-digests.ts';
import { attempt, loadIfWhole, readIfPresent, removeFile, writeAtomic } from '../system/files.ts';
import type { ProcessId } from '../system/process.ts';
import { withLock } from './lock.ts';
import type { Place } from './place.ts';

// A project's records are one folder. Beside the loop's record it has three documents, each with a few parts.

/** How an error names a damaged document. One without a title holds no work, so it is read as empty instead. */
const TITLES = {
  queue: "The queue's record",
  outbox: 'The record of updates that are still to be sent',
  notes: undefined,
};

export const RUN_INSTALL = 'If you have upgraded, run `omk-ralph install` and restart Kimi.';

/** One part of a document. A part with `versions` has its own. */
export function partOf<T>(place: Place, document: keyof typeof TITLES, name: string, versions?: number[]) {
  const [path, title] = [join(place.records, `${document}.json`), TITLES[document]];
  type Parts = Record<string, T | undefined>;
  const loadAll = () => (title ? loadVersioned<Parts>(path, title, [1]) : loadIfWhole<Parts>(path));
  const save = (value: T | undefined, fsync = true): void =>
    withLock(place, () =>
      writeAtomic(path, JSON.stringify({ ...loadAll(), version: 1, [name]: value }), { fsync }),
    );
  return {
    path,
    load(): T | undefined {
      const value = loadAll()?.[name];
      if (value && versions && !versions.includes(Object(value).version)) throw unreadable(path, title);
      return value;
    },
    save,
    remove: () => void (loadAll()?.[name] !== undefined && save(undefined)),
  };
}

/** A JSON file of its own, for what is large or must outlast damage to the others. */
export function sideFile<T>({ records }: Place, name: string) {
  const path = join(records, `${name}.json`);
  return {
    path,
    /** Nothing if it is missing or damaged. */
    load: () => loadIfWhole<T>(path),
    save: (value: T) => writeAtomic(path, JSON.stringify(value)),
    remove: () => removeFile(path),
  };
}

export function loadVersioned<T>(path: string, title: string, versions: number[]): T | undefined {
  const bytes = readIfPresent(path);
  const value = bytes && attempt(() => JSON.parse(bytes.toString()));
  if (!bytes || versions.includes(value?.version)) return value;
  throw unreadable(path, title);
}

function unreadable(path: string, title = 'A record'): RalphError {
  return new RalphError(
    `${title} is damaged, or from a newer omk-ralph. ${RUN_INSTALL} Otherwise delete ${path}.`,
  );
}

/** Why the last run that nobody watched has failed. The next that works takes it away. */
export const errorFile = (place: Place) => partOf<{ text: string; atMs: number }>(place, 'notes', 'error');

/** What to do about the error that the last run ended with. The next run takes it away. */
export const remedyFile = (place: Place) => partOf<string>(place, 'notes', 'remedy');

/** What `steer` has left for a queue's run, to be passed on to the items at work or else the next. */
export const messagesFile = (place: Place) => partOf<string[]>(place, 'notes', 'messages');

/** The process that has the project's queue, also while it is only talking to its source. */
export const queueLockFile = (place: Place) =>
  partOf<ProcessId & { name: string }>(place, 'notes', 'queue-lock');

/** The protected files as they were at the start. */
export const protectedFile = (place: Place) => sideFile<Digests>(place, 'protected');

/** What a run says of its sandbox, whose `name` is null if it has none. */
export interface Sandboxing {
  name: string | null;
  notice: string;
}

/** Of the last run. */
export const sandboxFile = (place: Place) => partOf<Sandboxing>(place, 'notes', 'sandbox');
