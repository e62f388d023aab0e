import { BLOCKED_PATH } from '../base/paths.ts';
import { listSome, shellWord } from '../base/text.ts';
import { haltOf, isAndon, isLimit, type Loop, type StopReason } from './loop.ts';
import { unheardOf } from './messages.ts';
import type { FailedCheck } from './proof.ts';

// The one step that a person is given when work has stopped. The terminal, RALPH-BLOCKED.md and the report all ask here.

/** What is known of work that has stopped short of its end. */
export interface Stop {
  /** Nothing after an interrupt or a pause. */
  stopReason?: StopReason;
  isRun: boolean;
  isAndon?: boolean;
  /** The worker has asked for something. */
  hasBlocker?: boolean;
  failure?: FailedCheck;
  /** The user has said something that the agent has yet to get. */
  hasMessage?: boolean;
  /** What to do where a resume would change nothing. */
  remedy?: string;
  /** What to do about the error that a run has ended with. */
  afterError?: string;
  /** The option that names a queue, where `--resume` alone would go on with something else. */
  source?: string;
  /** In a queue: the parked items that nobody has answered. */
  unanswered?: { id: string; isTicket?: boolean; failure?: FailedCheck }[];
}

export const AFTER_ANDON = 'Look at what happened. When it is safe, run `omk-ralph resume`.';
export const AFTER_ERROR = 'Put right what has failed, then run `omk-ralph run --resume`.';
export const MORE_IS_READY = 'To go on with what is ready, run `omk-ralph run --resume`.';
export const NONE_IS_READY = 'See what holds the open stories with `omk-ralph story list`.';
export const AFTER_DONE = {
  changes: 'Look over the changes, and commit what you want to keep.',
  commits: 'Look over the commits.',
  pulls: 'Review the pull requests. The next run with --pr acts on your reviews.',
};

export function whatNext(stop: Stop): string {
  if (stop.isAndon) return AFTER_ANDON;
  if (stop.afterError && !stop.stopReason) return stop.afterError;
  const { failure, unanswered = [] } = stop;
  const hasOldFailures = [failure, ...unanswered.map((it) => it.failure)].some((it) => it?.only_old_failures);
  const rider = ` To accept the work in spite of tests that failed before it, make that \`${resumeCommand(stop.isRun, stop.source)} --allow-old-failures\`.`;
  return stepFor(stop) + (hasOldFailures ? rider : '');
}

export function resumeCommand(isRun: boolean, source?: string): string {
  return isRun ? `omk-ralph run --resume${source ? ` ${source}` : ''}` : '/skill:omk-ralph resume';
}

export function stopOf(loop: Loop): Stop {
  return {
    stopReason: haltOf(loop)?.stopReason,
    isRun: loop.run !== undefined,
    isAndon: isAndon(loop),
    hasBlocker: Boolean(loop.state.blocker_reason),
    hasMessage: unheardOf(loop).length > 0,
    failure: loop.lastFailure,
  };
}

function stepFor(stop: Stop): string {
  const { stopReason, isRun, hasBlocker, hasMessage, remedy, unanswered = [] } = stop;
  const command = resumeCommand(isRun, stop.source);
  const resume = isRun ? `run \`${command}\`` : `type \`${command}\` in Kimi`;
  const [first] = unanswered;
  const ids = listSome(
    unanswered.map(({ id }) => id),
    5,
  );
  if (first?.isTicket) return `Answer ${ids} in the tracker, as our comment there says, then ${resume}.`;
  if (first) {
    const id = /^[\w.-]+$/.test(first.id) ? first.id : shellWord(first.id);
    const [whom, how] = unanswered.length > 1 ? [`each of ${ids}`, ', as with'] : [ids, ' with'];
    return `Give ${whom} an answer or a hint${how} \`omk-ralph story answer ${id} "…"\`, then ${resume}.`;
  }
  if (remedy) return remedy;
  if (stopReason === 'task_blocked' && hasBlocker && !hasMessage)
    return `Provide what is needed${isRun ? `, or write your answer in ${BLOCKED_PATH}` : ''}, then ${resume}.`;
  if (stopReason === 'max_stagnant_iterations_reached' && !hasMessage)
    return `Give the agent a hint with \`omk-ralph steer "…"\`, then ${resume}.`;
  if (stopReason === 'max_consecutive_failures_reached') return AFTER_ERROR;
  return isLimit(stopReason) ? `To go on with the limit renewed, ${resume}.` : `To go on, ${resume}.`;
}
