import { clip, firstLine } from '../base/text.ts';
import type { StopReason } from '../loop/halt.ts';
import type { Ending } from '../loop/history.ts';
import { isLimit } from '../loop/loop.ts';
import { type LostWork, lostWorkText } from '../loop/lost-work.ts';
import { nextStepText } from '../loop/next-step.ts';
import { proofSentences, storedAssurance } from '../loop/proof.ts';

/** How the hook hands a message to notify.cjs. Arguments would show in every user's `ps`. */
export const MESSAGE_VARIABLE = 'OMK_RALPH_MESSAGE';

/** What a person is told. The plain webhook gets it as it is. */
export interface Message {
  event:
    | 'done'
    | 'blocked'
    | 'limit'
    | 'paused'
    | 'waiting'
    | 'breach'
    | 'andon'
    | 'escalated'
    | 'error'
    | 'summary';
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

export function endingMessage(project: string, ending: Ending, lost?: LostWork): Message | undefined {
  const event = ending.andon ? 'andon' : eventOf(ending.stop_reason);
  const assurance = storedAssurance(ending.checks, ending);
  const { failure } = ending;
  const more =
    event === 'done'
      ? [...proofSentences(assurance), ending.reviewed ? 'Reviewed.' : 'Unreviewed.']
      : failure && !ending.text.includes(failure.summary)
        ? [failure.summary]
        : [];
  // A message is cut at its end, and the proof must not be what goes.
  const text = [clip(ending.text, more.length > 2 ? 400 : 1000), ...lostWorkText(lost), ...more].join('\n');
  return event && { event, project, task: ending.task, story: null, text };
}

export function pauseMessage(project: string, task: string, cause: string): Message {
  const text = `${cause}. ${nextStepText({ kind: 'resume', isRun: false })}`;
  return { event: 'paused', project, task: firstLine(task), story: null, text };
}
