import { minutesToMilliseconds } from 'date-fns/minutesToMilliseconds';
import { loadCheckpoints, noteSignOfLife, openWorker } from '../checkpoint/checkpoints-file.ts';
import { noteCheckpointFailure } from '../checkpoint/notices.ts';
import { checkpointEnd, checkpointStart, workerOf } from '../checkpoint/record.ts';
import type { Loop } from '../loop/loop.ts';
import { GLANCE_MS } from '../snapshot/digest.ts';
import type { Place } from '../store/place.ts';
import { attempt } from '../system/files.ts';
import type { HookEvent } from './payload.ts';

/** The hook hears when a tool call begins, and not when it ends. */
const QUIET_MS = minutesToMilliseconds(15);
/** A first checkpoint may read every file. */
const FIRST_MS = minutesToMilliseconds(3);

/** Whether the conversation's loop has yet to be given the files. */
export function lacksCheckpoint(place: Place, own: Loop | undefined): boolean {
  if (!own) return false;
  const open = openWorker(place);
  return open?.loop !== own.id || open.owner !== workerOf(own, QUIET_MS).owner;
}

export async function checkpointBeforeWork(place: Place, loop: Loop): Promise<void> {
  const options = { scope: loop.options.progress_scope, signal: AbortSignal.timeout(FIRST_MS) };
  const worker = workerOf(loop, QUIET_MS);
  await checkpointStart(place, worker, options).catch(noteCheckpointFailure(place, worker));
}

/**
 * Takes the last checkpoint once the conversation's agent has left its loop.
 * `workedOn` is the loop that it was working on before this event, and `own` the one that it has now.
 */
export async function followWorker(
  place: Place,
  ownerId: string,
  event: HookEvent,
  workedOn: string | undefined,
  own: Loop | undefined,
): Promise<void> {
  const { worker, isOpen } = attempt(() => loadCheckpoints(place)) ?? {};
  if (worker?.owner !== ownerId) return;
  // Only these come straight from the agent's work. Before any other, the user may have edited for hours.
  const isAtOnce =
    event.kind === 'stop' || event.kind === 'abort' || (event.kind === 'tool' && event.name === 'UpdateGoal');
  const isLate = ['prompt', 'skill_turn', 'session_start', 'session_end'].includes(event.kind);
  if (!own && (isAtOnce || isLate) && (isOpen || workedOn === worker.loop))
    await checkpointEnd(place, { isLate, signal: AbortSignal.timeout(GLANCE_MS) }).catch(
      noteCheckpointFailure(place),
    );
  else if (isOpen) noteSignOfLife(place);
}
