import { utimesSync } from 'node:fs';
import { join } from 'node:path';
import type { Snapshot } from '../snapshot/snapshot.ts';
import { type Store, storeFolder, withStoreLock } from '../snapshot/store.ts';
import { loadLatest } from '../snapshot/take.ts';
import type { Place } from '../store/place.ts';
import { loadVersioned } from '../store/side-file.ts';
import { attempt, modifiedAtMs, writeAtomic } from '../system/files.ts';

/** A loop that is given the project's files. */
export interface Worker {
  /** What the user started, and `undo` takes back: the loop's own id, or that of a queue's run. */
  job: string;
  loop: string;
  /** The first line of its task. */
  title: string;
  /** Its conversation or run. Nothing while it waits for one. */
  owner?: string;
  /** How long after its last sign of life it may still have changed a file. */
  quietMs: number;
}

/** A snapshot with a number. */
export interface Checkpoint extends Pick<Worker, 'job' | 'loop' | 'title'> {
  number: number;
  atMs: number;
  /** Only what differs between a `work` checkpoint and the one before it is the loop's doing. */
  cause: 'start' | 'resume' | 'baseline' | 'work' | 'undo';
  iteration?: number;
  snapshot: Snapshot;
  /** The commit that the user's repository was at. */
  head?: string;
  /** At a start or a resume: the id of the stored `UsersWork`. */
  usersWork?: string;
  /** How much content it has added to the store. */
  addedBytes: number;
}

export interface Checkpoints {
  version: 1;
  list: Checkpoint[];
  /** The last one that had the files. */
  worker?: Worker;
  /** The worker's last checkpoint is still to come, so what has changed since the newest may be its doing. */
  isOpen?: boolean;
  /** What the user is told that the checkpoints lack. */
  notices: string[];
  /** The store's own count, at the newest checkpoint. */
  storedBytes: number;
}

export function checkpointsPath(place: Pick<Place, 'records'>): string {
  return join(storeFolder(place), 'checkpoints.json');
}

export function loadCheckpoints(place: Place): Checkpoints {
  const stored = loadVersioned<Checkpoints>(checkpointsPath(place), 'The list of checkpoints', [1]);
  return stored ?? { version: 1, list: [], notices: [], storedBytes: 0 };
}

export function changeCheckpoints<T>(place: Place, change: (checkpoints: Checkpoints) => T): T {
  return withStoreLock(place, () => {
    const checkpoints = loadCheckpoints(place);
    const before = JSON.stringify(checkpoints);
    const result = change(checkpoints);
    const text = JSON.stringify(checkpoints);
    if (text !== before) writeAtomic(checkpointsPath(place), text, { mode: 0o600 });
    return result;
  });
}

/** Gives the checkpoint its number, and returns that. */
export function append(
  checkpoints: Checkpoints,
  store: Store,
  taken: Omit<Checkpoint, 'number' | 'atMs' | 'addedBytes'>,
): number {
  const storedBytes = loadLatest(store)?.storedBytes ?? 0;
  const number = (checkpoints.list.at(-1)?.number ?? 0) + 1;
  const addedBytes = Math.max(0, storedBytes - checkpoints.storedBytes);
  checkpoints.list.push({ ...taken, number, atMs: Date.now(), addedBytes });
  checkpoints.storedBytes = storedBytes;
  return number;
}

/** The worker that has the files now, unless that cannot be read. */
export function openWorker(place: Place): Worker | undefined {
  const checkpoints = attempt(() => loadCheckpoints(place));
  return checkpoints?.isOpen ? checkpoints.worker : undefined;
}

/** If the worker is killed, this tells its last changes from those that the user makes afterwards. */
export function noteSignOfLife(place: Place): void {
  attempt(() => utimesSync(checkpointsPath(place), new Date(), new Date()));
}

export function lastSignOfLifeMs(place: Place): number {
  return modifiedAtMs(checkpointsPath(place));
}
