import { minutesToMilliseconds } from 'date-fns/minutesToMilliseconds';
import { noteSignOfLife, openWorker } from '../checkpoint/checkpoints-file.ts';
import { goOnWithout } from '../checkpoint/notices.ts';
import { checkpointEnd, checkpointStart, workerOf } from '../checkpoint/record.ts';
import { readFileReport } from '../checkpoint/work.ts';
import type { Loop } from '../loop/loop.ts';
import { lostWorkText } from '../loop/lost-work.ts';
import { bullets, note } from '../prompt/template.ts';
import { GLANCE_MS } from '../snapshot/digest.ts';
import type { Place } from '../store/place.ts';
import { type Answer, block } from './answer.ts';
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
  await checkpointStart(place, worker, options).catch(goOnWithout(place, worker));
}

/**
 * For an event of a conversation that has, or has just had, a loop. Once its agent has left that loop,
 * this takes the last checkpoint, and adds what was lost to a text that the agent is about to get.
 */
export async function followWorker(
  place: Place,
  ownerId: string,
  event: HookEvent,
  own: Loop | undefined,
  answer: Answer,
) {
  if (openWorker(place)?.owner !== ownerId) return answer;
  // Only these come straight from the agent's work. Before any other, the user may have edited for hours.
  const isAtOnce =
    event.kind === 'stop' || event.kind === 'abort' || (event.kind === 'tool' && event.name === 'UpdateGoal');
  const hasLeft =
    !own && (isAtOnce || ['prompt', 'skill_turn', 'session_start', 'session_end'].includes(event.kind));
  if (!hasLeft) {
    noteSignOfLife(place);
    return answer;
  }
  const signal = AbortSignal.timeout(GLANCE_MS);
  await checkpointEnd(place, { isLate: !isAtOnce, signal }).catch(goOnWithout(place));
  if (answer.kind !== 'block' || answer.knowsLostWork) return answer;
  const items = lostWorkText((await readFileReport(place, signal)).lost_work);
  return items.length > 0 ? block(`${answer.text}\n\n${note('start', { items: bullets(items) })}`) : answer;
}
