import type { Ending } from '../loop/history.ts';
import { isLimit, type StopReason } from '../loop/loop.ts';

/** How the hook hands a message to notify.cjs. Arguments would show in every user's `ps`. */
export const MESSAGE_VARIABLE = 'OMK_RALPH_MESSAGE';

/** What a person is told. The plain webhook gets it as it is. */
export interface Message {
  event: 'done' | 'blocked' | 'limit' | 'andon' | 'escalated' | 'error' | 'summary';
  project: string;
  task: string;
  /** The story or ticket, in a queue. */
  story: string | null;
  text: string;
}

/** Nothing for a stop that the user made. */
function eventOf(stopReason: StopReason): 'done' | 'blocked' | 'limit' | undefined {
  if (isLimit(stopReason)) return 'limit';
  if (stopReason === 'task_complete') return 'done';
  return stopReason === 'task_blocked' ? 'blocked' : undefined;
}

export function endingMessage(project: string, ending: Ending): Message | undefined {
  const event = ending.andon ? 'andon' : eventOf(ending.stop_reason);
  const proof = ending.checks.length > 0 ? 'Checks passed.' : 'No checks were run.';
  const text = event === 'done' ? `${ending.text}\n${proof}` : ending.text;
  return event && { event, project, task: ending.task, story: null, text };
}
