import { BLOCKED_PATH } from '../base/paths.ts';
import { listSome, shellWord } from '../base/text.ts';
import type { FailedCheck } from './assurance.ts';
import type { Halt, StopReason } from './halt.ts';
import { haltOf, isLimit, type Loop } from './loop.ts';
import { unheardOf } from './messages.ts';

// The one step that a person is given when work has stopped. The terminal, RALPH-BLOCKED.md and the report all ask here.

export type NextStep =
  | { kind: 'start_task' | 'release_cord' }
  | { kind: 'run_backlog'; command: string }
  | { kind: 'adopt_in_kimi'; project: string }
  | { kind: 'look_over'; what: keyof typeof LOOK_OVER }
  | Required<Halt>['sequel']
  | Resume;

/** What is known of work that has stopped short of its end. */
export interface Resume {
  kind: 'resume';
  /** Nothing after an interrupt or a pause. */
  stopReason?: StopReason;
  isRun: boolean;
  /** The worker has asked for something. */
  hasBlocker?: boolean;
  failure?: FailedCheck;
  /** The user has said something that the agent has yet to get. */
  hasMessage?: boolean;
  /** What to do about the error that a run has ended with. */
  afterError?: string;
  /** The option that names a queue, where `--resume` alone would go on with something else. */
  source?: string;
  /** In a queue: the parked items that nobody has answered. */
  unanswered?: { id: string; isTicket?: boolean; needsPerson?: boolean; failure?: FailedCheck }[];
}

export const AFTER_ERROR = 'Put right what has failed, then run `omk-ralph run --resume`.';
const LOOK_OVER = {
  changes: 'Look over the changes, and commit what you want to keep.',
  undone: 'Its work has been undone. `omk-ralph undo --list` shows the way back to it.',
  undone_commits:
    'Its work has been undone in the files, and is still in the last commit. Commit the undo, or see `omk-ralph undo --list` for the way back.',
  commits: 'Look over the commits.',
  pulls: 'Review the pull requests. The next run with --pr acts on your reviews.',
};

export function nextStepText(step: NextStep): string {
  switch (step.kind) {
    case 'start_task':
      return 'Type `/skill:omk-ralph TASK` in Kimi, or run `omk-ralph run TASK`.';
    case 'release_cord':
      return 'Look at what happened. When it is safe, run `omk-ralph resume`.';
    case 'run_backlog':
      return `Run \`${step.command}\`.`;
    case 'adopt_in_kimi':
      return `In a Kimi that is open in ${step.project}, type \`/skill:omk-ralph resume\`.`;
    case 'look_over':
      return LOOK_OVER[step.what];
    case 'more_is_ready':
      return 'To go on with what is ready, run `omk-ralph run --resume`.';
    case 'none_is_ready':
      return 'See what holds the open stories with `omk-ralph story list`.';
    case 'run_after':
      return `Run \`${step.command}\` yourself.`;
    case 'resume':
      return resumeText(step);
  }
}

function resumeText(stop: Resume): string {
  if (stop.afterError && !stop.stopReason) return stop.afterError;
  const { failure, unanswered = [] } = stop;
  const hasOldFailures = [failure, ...unanswered.map((it) => it.failure)].some((it) => it?.only_old_failures);
  const rider = ` To accept the work in spite of tests that failed before it, make that \`${resumeCommand(stop.isRun, stop.source)} --allow-old-failures\`.`;
  return stepFor(stop) + (hasOldFailures ? rider : '');
}

export function resumeCommand(isRun: boolean, source?: string): string {
  return isRun ? `omk-ralph run --resume${source ? ` ${source}` : ''}` : '/skill:omk-ralph resume';
}

export function resumeOf(loop: Loop): Resume {
  return {
    kind: 'resume',
    stopReason: haltOf(loop)?.stopReason,
    isRun: loop.run !== undefined,
    hasBlocker: Boolean(loop.state.blocker_reason),
    hasMessage: unheardOf(loop).length > 0,
    failure: loop.lastFailure,
  };
}

function stepFor(stop: Resume): string {
  const { stopReason, isRun, hasBlocker, hasMessage, unanswered = [] } = stop;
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
    if (unanswered.every(({ needsPerson }) => needsPerson))
      return `Put right what has refused the push, run \`omk-ralph story retry ${id}\`, then ${resume}.`;
    const [whom, how] = unanswered.length > 1 ? [`each of ${ids}`, ', as with'] : [ids, ' with'];
    return `Give ${whom} an answer or a hint${how} \`omk-ralph story answer ${id} "…"\`, then ${resume}.`;
  }
  if (stopReason === 'task_blocked' && hasBlocker && !hasMessage)
    return `Provide what is needed${isRun ? `, or write your answer in ${BLOCKED_PATH}` : ''}, then ${resume}.`;
  if (stopReason === 'max_stagnant_iterations_reached' && !hasMessage)
    return `Give the agent a hint with \`omk-ralph steer "…"\`, then ${resume}.`;
  if (stopReason === 'max_consecutive_failures_reached') return AFTER_ERROR;
  return isLimit(stopReason) ? `To go on with the limit renewed, ${resume}.` : `To go on, ${resume}.`;
}
