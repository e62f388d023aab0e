import { listSome } from '../base/text.ts';
import { loadCheckpoints, noteSignOfLife } from '../checkpoint/checkpoints-file.ts';
import { goOnIfTooLarge, noteCheckpointFailure, noticesOf } from '../checkpoint/notices.ts';
import { inScope } from '../checkpoint/progress.ts';
import {
  checkpointEnd,
  checkpointMoment,
  checkpointStart,
  type Look,
  lookAtWork,
  workerOf,
} from '../checkpoint/record.ts';
import { listUsersWork, type UsersWork } from '../checkpoint/users-work.ts';
import type { Loop } from '../loop/loop.ts';
import { lostNote } from '../prompt/loop-notes.ts';
import { note } from '../prompt/template.ts';
import type { Change } from '../snapshot/compare.ts';
import { GLANCE_MS } from '../snapshot/digest.ts';
import { loadValue, openStore } from '../snapshot/store.ts';
import type { RunContext } from './context.ts';

const HEARTBEAT_MS = 500;
/** A run's agent dies with it. */
export const QUIET_MS = 4 * HEARTBEAT_MS;
/** A run that must end waits no longer than this for a checkpoint. */
const LAST_LOOK_MS = 2000;
const SHOWN_FILES = 30;

/** Gives the loop the files. Until the result is called, the run shows that it is alive. */
export async function beginCheckpoints(context: RunContext, loop: Loop): Promise<() => void> {
  const { place, assignment, guard, emit } = context;
  const options = { ownFiles: assignment?.ownFiles, scope: loop.options.progress_scope };
  const worker = workerOf(loop, QUIET_MS, assignment?.job);
  // Each item of a queue would give the same ones.
  const told = assignment && loadCheckpoints(place).worker?.job === worker.job ? noticesOf(place) : [];
  await guard.watch((signal) =>
    checkpointStart(place, worker, { ...options, signal }).catch(goOnIfTooLarge(place, worker)),
  );
  for (const text of place.main ? [] : noticesOf(place))
    if (!told.includes(text)) emit({ type: 'notice', text });
  const heartbeat = setInterval(() => noteSignOfLife(place), HEARTBEAT_MS).unref();
  return () => clearInterval(heartbeat);
}

/** Takes the last checkpoint. The agent must have ended. */
export function endCheckpoints({ place }: RunContext, isCutOff: boolean): Promise<void> {
  const signal = AbortSignal.timeout(isCutOff ? LAST_LOOK_MS : GLANCE_MS);
  return checkpointEnd(place, { signal }).catch(noteCheckpointFailure(place));
}

/** Takes a checkpoint if anything has changed since the last. Nothing if the folder is too large. */
export function checkpoint(
  context: RunContext,
  loopId: string,
  iteration: number,
): Promise<Look | undefined> {
  const { place, guard } = context;
  return guard.watch((signal) =>
    takeCheckpoint(context, loopId, iteration, signal).catch(goOnIfTooLarge(place)),
  );
}

/** The same for an iteration that is cut off. */
export function quickCheckpoint(
  context: RunContext,
  loopId: string,
  iteration: number,
): Promise<Look | undefined> {
  return takeCheckpoint(context, loopId, iteration, AbortSignal.timeout(LAST_LOOK_MS)).catch(() => undefined);
}

async function takeCheckpoint(context: RunContext, loopId: string, iteration: number, signal: AbortSignal) {
  const look = await lookAtWork(context.place, loopId, signal);
  if (look) checkpointMoment(look, 'work', iteration);
  context.lost = look?.lost;
  return look;
}

export function withoutQueueFiles({ assignment }: RunContext, changes: Change[]): Change[] {
  return changes.filter(({ path }) => !assignment?.ownFiles.includes(path));
}

/** Whether nothing in scope differs from the start of the task. */
export function hasChangedNothing(context: RunContext, look: Look | undefined, scope?: string[]): boolean {
  return look !== undefined && inScope(withoutQueueFiles(context, look.work), scope).length === 0;
}

/** Tells a worker which files git could not bring back, and which of them are gone. */
export async function usersWorkNotes({ place, lost }: RunContext): Promise<string[]> {
  const { list, worker } = loadCheckpoints(place);
  const start = list.find(({ job }) => job === worker?.job);
  if (!start?.usersWork) return [];
  const store = await openStore(place);
  const work = loadValue<UsersWork>(store, start.usersWork);
  const files = listUsersWork(store, start.snapshot, work);
  return [
    ...(work.isAll ? [note('users-work-all')] : []),
    ...(!work.isAll && files.length > 0 ? [note('users-work', { files: listSome(files, SHOWN_FILES) })] : []),
    ...lostNote(lost),
  ];
}
