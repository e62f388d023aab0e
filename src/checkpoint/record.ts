import { firstLine } from '../base/text.ts';
import { removeCopy } from '../copy/copy.ts';
import { headOf } from '../git/repository.ts';
import type { Loop } from '../loop/loop.ts';
import type { LostWork } from '../loop/lost-work.ts';
import { type Change, compareSnapshots } from '../snapshot/compare.ts';
import type { Snapshot } from '../snapshot/snapshot.ts';
import { openStore, type Store, saveValue } from '../snapshot/store.ts';
import { type TakeOptions, takeSnapshot } from '../snapshot/take.ts';
import type { Place } from '../store/place.ts';
import { unlessGitFails } from '../system/git.ts';
import { staticPart } from '../system/project-files.ts';
import {
  append,
  type Checkpoint,
  changeCheckpoints,
  loadCheckpoints,
  openWorker,
  type Worker,
} from './checkpoints-file.ts';
import { startOfReleasedRun } from './migration.ts';
import { noteCheckpointFailure, noticesOfUnkept } from './notices.ts';
import { pruneCheckpoints, sweepStores } from './retention.ts';
import { readUsersWork } from './users-work.ts';
import { changesAlong, describeLost, lostAmong, stepsOfLoop, withoutLaterEdits } from './work.ts';

// A loop gets a checkpoint when it is given the files, after each iteration, and when it lets go of them.

/** The files at one moment. */
interface Moment {
  store: Store;
  snapshot: Snapshot;
  head?: string;
}

/** The same in the course of a loop. */
export interface Look extends Moment {
  /** These two are since the newest checkpoint. */
  changes: Change[];
  hasHeadMoved: boolean;
  /** All that the loop has changed so far. */
  work: Change[];
  lost?: LostWork;
}

export interface StartOptions {
  /** Files that a queue writes itself. */
  ownFiles?: string[];
  /** Nothing that the loop has changed so far is its work any more. */
  isAfresh?: boolean;
  scope?: string[];
  signal?: AbortSignal;
}

export function workerOf({ id, task, stage }: Loop, quietMs: number, job = id): Worker {
  const owner = 'owner' in stage ? stage.owner.id : undefined;
  return { job, loop: id, title: firstLine(task), owner, quietMs };
}

/** Gives `worker` the files. */
export async function checkpointStart(
  place: Place,
  worker: Worker,
  options: StartOptions = {},
): Promise<void> {
  const { ownFiles = [], isAfresh, scope = [], signal } = options;
  // Kimi does not wait for the start of a turn, so the hook of its first tool call may get here too.
  const hasFiles = () => {
    const open = openWorker(place);
    return !isAfresh && open?.loop === worker.loop && (open.owner ?? worker.owner) === worker.owner;
  };
  if (hasFiles())
    return void changeCheckpoints(place, (checkpoints) => Object.assign(checkpoints, { worker }));

  await checkpointEnd(place, { isLate: true, signal });
  const now = await takeMoment(place, { signal, wanted: scope.map(staticPart) });
  const { store, snapshot } = now;
  const { list } = loadCheckpoints(place);
  const isNewJob = list.at(-1)?.job !== worker.job;
  const isResume = !isAfresh && list.some(({ loop }) => loop === worker.loop);
  const isNeeded = isAfresh || isNewJob || snapshot !== list.at(-1)?.snapshot;
  // The files of a workspace are all ours.
  const usersWork =
    isNeeded && !place.main ? saveValue(store, await readUsersWork(store, snapshot, ownFiles)) : undefined;
  const released = isNewJob ? await startOfReleasedRun(store, worker.loop, snapshot) : undefined;
  const notices = await noticesOfUnkept(store, snapshot);
  changeCheckpoints(place, (checkpoints) => {
    if (hasFiles()) return;
    const taken = { ...fieldsOf(worker, now), usersWork };
    if (released) append(checkpoints, store, { ...taken, ...released, cause: 'start' });
    const cause = released ? 'work' : isResume ? 'resume' : 'start';
    if (isNeeded) append(checkpoints, store, { ...taken, cause });
    Object.assign(checkpoints, { worker, notices, isOpen: true });
  });
  await pruneCheckpoints(store);
  if (isNewJob && !place.main) sweepStores(place);
}

/** How the files stand while the loop `loopId` has them. Nothing if it got no first checkpoint. */
export async function lookAtWork(
  place: Place,
  loopId: string,
  signal?: AbortSignal,
): Promise<Look | undefined> {
  const { list, worker } = loadCheckpoints(place);
  const ofJob = list.filter(({ job }) => job === worker?.job);
  const last = ofJob.at(-1);
  if (!last || worker?.loop !== loopId) return undefined;
  const now = await takeMoment(place, { signal });
  const { store, snapshot, head } = now;
  const steps = stepsOfLoop(list, loopId);
  const soFar = steps.length > 0 ? steps : [{ snapshot: last.snapshot, isWork: false }];
  const [changes, work] = await Promise.all([
    compareSnapshots(store, last.snapshot, snapshot),
    changesAlong(store, [...soFar, { snapshot, isWork: true }]),
  ]);
  const lost = describeLost(await lostAmong(store, work, ofJob), ofJob);
  // Here, since a transaction cannot wait for it when it adds the checkpoint.
  await pruneCheckpoints(store);
  return { ...now, changes, hasHeadMoved: head !== last.head, work, lost };
}

/** Makes a checkpoint, if anything has changed. A transaction may call this. */
export function checkpointMoment(now: Moment, cause: 'work' | 'baseline', iteration?: number): void {
  changeCheckpoints(now.store.place, (checkpoints) => {
    const { worker, list } = checkpoints;
    const isNew = list.at(-1)?.snapshot !== now.snapshot || list.at(-1)?.head !== now.head;
    if (worker && isNew) append(checkpoints, now.store, { ...fieldsOf(worker, now), cause, iteration });
  });
}

/** What the checks have written before the first change is not the loop's work. */
export async function checkpointBaseline(place: Place, loopId: string): Promise<void> {
  if (openWorker(place)?.loop !== loopId || !hasStarted(place)) return;
  await takeMoment(place)
    .then((now) => checkpointMoment(now, 'baseline'))
    .catch(noteCheckpointFailure(place));
}

/**
 * The worker lets go of the files. With `isLate` it did so some time ago, and the user may have edited since.
 * If this fails, the worker keeps them, and whoever comes next does it late. Without `isLate` the worker itself
 * is ending, which counts even if a cancel has taken the files from it while its last command ran.
 */
export async function checkpointEnd(place: Place, options: { isLate?: boolean; signal?: AbortSignal } = {}) {
  const { worker, isOpen, list } = loadCheckpoints(place);
  const last = list.at(-1);
  if (!worker || (options.isLate && !isOpen)) return;
  // Nothing is ever undone in a workspace.
  if (last && hasStarted(place) && !place.main) {
    const now = await takeMoment(place, options);
    const snapshot = options.isLate
      ? await withoutLaterEdits(now.store, worker, last.snapshot, now.snapshot)
      : now.snapshot;
    // Another process may have given the files to the next worker meanwhile.
    if (JSON.stringify(loadCheckpoints(place).worker) !== JSON.stringify(worker)) return;
    checkpointMoment({ ...now, snapshot }, 'work');
  }
  changeCheckpoints(place, (checkpoints) => Object.assign(checkpoints, { isOpen: false }));
  // A workspace keeps its copy for the next story.
  if (!place.main) await removeCopy(place);
}

function hasStarted(place: Place): boolean {
  const { worker, list } = loadCheckpoints(place);
  return list.at(-1)?.job === worker?.job;
}

async function takeMoment(place: Place, options?: TakeOptions): Promise<Moment> {
  const store = await openStore(place);
  const [snapshot, head] = await Promise.all([
    takeSnapshot(store, options),
    // In a workspace, what the agent does with git does not count.
    place.main ? undefined : unlessGitFails(headOf(place.project)),
  ]);
  return { store, snapshot, head };
}

function fieldsOf({ job, loop, title }: Worker, { snapshot, head }: Moment) {
  return { job, loop, title, snapshot, head } satisfies Partial<Checkpoint>;
}
