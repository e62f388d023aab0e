import { RalphError, UsageError } from '../base/error.ts';
import { headOf } from '../git/repository.ts';
import { type Change, compareSnapshots, isInProject } from '../snapshot/compare.ts';
import { type Restorable, restoreFiles } from '../snapshot/restore.ts';
import { isSameVersion } from '../snapshot/snapshot.ts';
import { openStore } from '../snapshot/store.ts';
import { takeSnapshot } from '../snapshot/take.ts';
import { isAtWork } from '../store/find-project.ts';
import type { Place } from '../store/place.ts';
import { unlessGitFails } from '../system/git.ts';
import { append, type Checkpoint, changeCheckpoints, loadCheckpoints } from './checkpoints-file.ts';
import { checkpointEnd } from './record.ts';
import { currentJob, type LoopChange, lostAmong, readJobWork, rewoundAmong } from './work.ts';

export interface UndoRequest {
  /** The checkpoint to go to. With `lost`, it only names the job. */
  number?: number;
  /** Only the user's work that is gone or reverted. */
  lost?: boolean;
  /** Also outside the project's folder. */
  repository?: boolean;
}

/** Why a file stays as it is. */
export type Left = 'changed since' | 'outside' | 'unkept' | 'in the way';

export interface Undone {
  restored: Change[];
  /** Those of them that are back only as far as an edit that someone made while the loop was stopped. */
  partly: Change[];
  left: { path: string; why: Left }[];
  /** The checkpoint of the files as they were just before. Nothing if none was to be changed. */
  safety?: number;
  /** The commits before and after the loop, if they differ. */
  moved?: { from?: string; to: string };
}

export async function undo(place: Place, request: UndoRequest): Promise<Undone> {
  if (isAtWork(place))
    throw new RalphError(
      'An agent is at work here, so nothing was undone. Stop it with Esc in Kimi or `omk-ralph cancel`, then try again.',
    );
  const target = findCheckpoint(place, request.number);
  await checkpointEnd(place, { isLate: true });
  const plan = await (request.number === undefined || request.lost ? planForJob : planToGoTo)(
    place,
    target,
    request,
  );
  const { store, now } = plan;

  const left: Undone['left'] = plan.changedSince.map(({ path }) => ({ path, why: 'changed since' }));
  const restorable: Restorable[] = [];
  for (const change of plan.changes) {
    const { path, before, after } = change;
    // What no checkpoint holds is never written over.
    if (before?.kind === 'unkept' || after?.kind === 'unkept') left.push({ path, why: 'unkept' });
    else if (isInProject(change) || request.repository || plan.lost.includes(change.name))
      restorable.push({ ...change, before });
    else left.push({ path, why: 'outside' });
  }

  const head = await unlessGitFails(headOf(place.project));
  const { job, loop, title } = loadCheckpoints(place).list.at(-1) ?? target;
  const taken = { job, loop, title, cause: 'undo', snapshot: now, head } as const;
  const safety =
    restorable.length > 0
      ? changeCheckpoints(place, (checkpoints) => append(checkpoints, store, taken))
      : undefined;
  const failed = new Set(safety ? await restoreFiles(store, restorable) : []);
  for (const { path } of failed) left.push({ path, why: 'in the way' });
  const restored = restorable.filter((change) => !failed.has(change));
  const lastHead = request.number === undefined ? plan.lastHead : head;
  return {
    restored,
    partly: restored.filter(({ name }) => plan.partly.includes(name)),
    left,
    safety,
    moved: lastHead && lastHead !== target.head ? { from: target.head, to: lastHead } : undefined,
  };
}

/** Without a number, the first of the project's present job. */
export function findCheckpoint(place: Place, number: number | undefined): Checkpoint {
  const { list, notices } = loadCheckpoints(place);
  const job = currentJob(place);
  const found = list.find((it) => (number === undefined ? it.job === job : it.number === number));
  if (found) return found;
  const others = list.length > 0 ? '`omk-ralph undo --list` shows those that are kept.' : '';
  if (number !== undefined) throw new UsageError(`There is no checkpoint ${number}. ${others}`.trim());
  const why = notices.join(' ') || others || 'Each loop takes one before its first change.';
  throw new RalphError(
    `There is no checkpoint of ${list.length > 0 ? 'the present' : 'a'} loop in ${place.project}. ${why}`,
  );
}

async function planForJob(place: Place, { job }: Checkpoint, request: UndoRequest) {
  const { store, now, changes: all, checkpoints } = await readJobWork(place, job);
  const lost = (await lostAmong(store, all, checkpoints)).map(({ name }) => name);
  const changes = all.filter(
    ({ name, undoTo, now }) => (!request.lost || lost.includes(name)) && !isSameVersion(undoTo, now),
  );
  const rewound = await rewoundAmong(store, changes, checkpoints);
  const isLoops = ({ name, after, now }: LoopChange) => isSameVersion(after, now) || rewound.has(name);
  const untouched = changes.filter(isLoops);
  return {
    store,
    now,
    lost,
    changes: untouched.map((change): Change => ({ ...change, before: change.undoTo, after: change.now })),
    changedSince: changes.filter((change) => !isLoops(change)),
    partly: untouched.flatMap(({ name, before, undoTo }) => (isSameVersion(before, undoTo) ? [] : name)),
    lastHead: checkpoints.findLast(({ cause }) => cause === 'work')?.head,
  };
}

async function planToGoTo(place: Place, { snapshot }: Checkpoint): ReturnType<typeof planForJob> {
  const store = await openStore(place);
  const now = await takeSnapshot(store);
  const changes = await compareSnapshots(store, snapshot, now);
  return { store, now, changes, lost: [], changedSince: [], partly: [], lastHead: undefined };
}
