import { lstatSync } from 'node:fs';
import { isLive, isOwnedBy } from '../loop/loop.ts';
import { type FileReport, type LostWork, NO_FILES } from '../loop/lost-work.ts';
import { type Change, compareSnapshots, isInProject } from '../snapshot/compare.ts';
import { type Name, onDisk } from '../snapshot/names.ts';
import { amendSnapshot, type FileVersion, isSameVersion, type Snapshot } from '../snapshot/snapshot.ts';
import { loadValue, openStore, type Store } from '../snapshot/store.ts';
import { type TakeOptions, takeSnapshot } from '../snapshot/take.ts';
import type { Place } from '../store/place.ts';
import { readLoop } from '../store/transaction.ts';
import { attempt } from '../system/files.ts';
import { type Checkpoint, lastSignOfLifeMs, loadCheckpoints, type Worker } from './checkpoints-file.ts';
import { findLost, type UsersWork } from './users-work.ts';

const LISTED_FILES = 100;

/** A file that a loop has changed: from `before` its first change to `after` its last. */
export interface LoopChange extends Change {
  /** As `before`, unless someone else has edited it between two of the loop's changes. Then it is their version. */
  undoTo?: FileVersion;
  now?: FileVersion;
}

/** The files at some moment, and whether what led there is the loop's doing. */
export interface Step {
  snapshot: Snapshot;
  isWork: boolean;
}

/** What the checkpoints say of one job, as the files stand now. */
export interface JobWork {
  store: Store;
  checkpoints: Checkpoint[];
  now: Snapshot;
  /** Those that are still in effect. */
  changes: LoopChange[];
}

/** The loop's changes along `steps`, without those that it or anyone has taken back since. */
export async function changesAlong(store: Store, steps: Step[]): Promise<LoopChange[]> {
  const turns = steps.filter((step, index) => index === 0 || step.isWork !== steps[index + 1]?.isWork);
  const files = new Map<Name, LoopChange>();
  for (const [index, { snapshot, isWork }] of turns.entries()) {
    const from = turns[index - 1]?.snapshot;
    if (!from || (!isWork && files.size === 0)) continue;
    for (const change of await compareSnapshots(store, from, snapshot)) {
      const known = files.get(change.name);
      const now = change.after;
      if (known && isSameVersion(known.before, now)) files.delete(change.name);
      else if (known && !isWork) files.set(change.name, { ...known, now });
      else if (isWork) {
        const undoTo = known && isSameVersion(known.after, change.before) ? known.undoTo : change.before;
        const ignoredAs = change.ignoredAs ?? known?.ignoredAs;
        files.set(change.name, { ...change, before: (known ?? change).before, undoTo, now, ignoredAs });
      }
    }
  }
  return [...files.values()].sort((one, other) => (one.name < other.name ? -1 : 1));
}

/** The steps of one loop, also where that is an item of a queue. It may have been given a new start. */
export function stepsOfLoop(list: Checkpoint[], loopId: string): Step[] {
  const start = list.findLastIndex(({ loop, cause }) => loop === loopId && cause === 'start');
  const first = start !== -1 ? start : Math.max(0, list.findIndex(({ loop }) => loop === loopId) - 1);
  return list
    .slice(first, list.findLastIndex(({ loop }) => loop === loopId) + 1)
    .map(({ snapshot, cause, loop }) => ({ snapshot, isWork: cause === 'work' && loop === loopId }));
}

/** The job that the project shows, if it has checkpoints. */
export function currentJob(place: Place): string | undefined {
  const { worker, list } = loadCheckpoints(place);
  const { record } = readLoop(place);
  const isShown = !record || record.id === worker?.loop;
  return isShown && list.some(({ job }) => job === worker?.job) ? worker?.job : undefined;
}

/** With `since`, what any loop has done after that checkpoint. */
export async function readJobWork(
  place: Place,
  job: string,
  { since, ...options }: TakeOptions & { since?: number } = {},
): Promise<JobWork> {
  const store = await openStore(place);
  const { list, worker, isOpen } = loadCheckpoints(place);
  const last = list.at(-1);
  // On a full disk, the checkpoints can still be read.
  const now = await takeSnapshot(store, options).catch(
    (error) => (options.keepsNoContent && last?.snapshot) || Promise.reject(error),
  );
  const isCounted = (it: { job: string }) => since !== undefined || it.job === job;
  const first = list.findIndex((it) => (since === undefined ? it.job === job : it.number === since));
  const steps = list
    .slice(first)
    .map((it) => ({ snapshot: it.snapshot, isWork: it.cause === 'work' && isCounted(it) }));
  if (last && worker && isOpen && isCounted(worker))
    steps.push({ snapshot: await withoutLaterEdits(store, worker, last.snapshot, now), isWork: true });
  const changes = await changesAlong(store, [...steps, { snapshot: now, isWork: false }]);
  return { store, checkpoints: list.filter((it) => it.job === job), now, changes };
}

/**
 * The files as a worker has left them that was cut off before its last checkpoint. That goes by their times,
 * so a deletion always counts as its own.
 */
export async function withoutLaterEdits(store: Store, worker: Worker, last: Snapshot, now: Snapshot) {
  const { place, root } = store;
  const { loop, stateFile } = readLoop(place);
  const isSameLoop = loop?.id === worker.loop;
  if (!worker.owner || (isSameLoop && isOwnedBy(loop, worker.owner))) return now;
  const endedAtMs = isSameLoop && !isLive(loop) ? stateFile.modifiedAtMs : Infinity;
  const goneAtMs = Math.min(lastSignOfLifeMs(place) + worker.quietMs, endedAtMs);
  const later = (await compareSnapshots(store, last, now)).filter(
    ({ name }) => (attempt(() => lstatSync(onDisk(root, name)).ctimeMs) ?? 0) > goneAtMs,
  );
  return amendSnapshot(store, now, new Map(later.map(({ name, before }) => [name, before])));
}

/** The files that `undo N` has left as the job itself had made them on its way. */
export async function rewoundAmong(
  store: Store,
  changes: LoopChange[],
  checkpoints: Checkpoint[],
): Promise<Set<Name>> {
  const rewound = new Set<Name>();
  if (!checkpoints.some(({ cause }) => cause === 'undo')) return rewound;
  const present = new Map(changes.map(({ name, now }) => [name, now]));
  for (const [index, { cause, snapshot }] of checkpoints.entries()) {
    const from = checkpoints[index - 1]?.snapshot;
    if (cause !== 'work' || !from) continue;
    for (const { name, after } of await compareSnapshots(store, from, snapshot))
      if (present.has(name) && isSameVersion(after, present.get(name))) rewound.add(name);
  }
  return rewound;
}

/** The changes that have done away with work of the user's, and that nobody has dealt with since. */
export async function lostAmong(
  store: Store,
  changes: LoopChange[],
  checkpoints: Checkpoint[],
): Promise<LoopChange[]> {
  const ids = new Set(checkpoints.flatMap(({ usersWork }) => usersWork ?? []));
  const works = [...ids].map((id) => loadValue<UsersWork>(store, id));
  const untouched = changes.filter(({ after, now }) => isSameVersion(after, now));
  const lost = await findLost(
    store,
    works.length > 0 ? untouched.map((it) => ({ ...it, before: it.undoTo })) : [],
    works,
  );
  // An ignored file that the checks wrote in the baseline, such as a report of coverage, they write again for a claim.
  const at = checkpoints.findIndex(({ cause }) => cause === 'baseline');
  const [start, checked] = [checkpoints[at - 1], checkpoints[at]];
  const written =
    lost.length > 0 && start && checked
      ? await compareSnapshots(store, start.snapshot, checked.snapshot)
      : [];
  const byProducts = new Set(written.flatMap(({ name, ignoredAs }) => (ignoredAs ? name : [])));
  return lost.filter(({ name, after }) => !after || !byProducts.has(name));
}

export function describeLost(lost: Change[], [first]: Checkpoint[]): LostWork | undefined {
  if (!first || lost.length === 0) return undefined;
  const files = lost.flatMap(({ path, before }) => (before?.kind === 'unkept' ? [] : path));
  const unkept = lost.flatMap(({ path, before }) => (before?.kind === 'unkept' ? path : []));
  return {
    files: files.slice(0, LISTED_FILES),
    files_count: files.length,
    unkept: unkept.slice(0, LISTED_FILES),
    checkpoint: first.number,
  };
}

/** Of the project's present job. Where that cannot be found out, nothing is reported. */
export async function readFileReport(place: Place, signal?: AbortSignal): Promise<FileReport> {
  try {
    const job = currentJob(place);
    if (!job) return NO_FILES;
    const { store, changes, checkpoints } = await readJobWork(place, job, { keepsNoContent: true, signal });
    const paths = changes.filter(isInProject).map(({ path }) => path);
    return {
      files_changed: paths.slice(0, LISTED_FILES),
      files_changed_count: paths.length,
      lost_work: describeLost(await lostAmong(store, changes, checkpoints), checkpoints) ?? null,
    };
  } catch {
    return NO_FILES;
  }
}
