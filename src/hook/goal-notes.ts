import { oneLine } from '../base/text.ts';
import { readWhatNext } from '../control/project-view.ts';
import { iterationsLeft, type Loop } from '../loop/loop.ts';
import { inWords } from '../loop/plain-words.ts';
import { UNLIMITED } from '../loop/state.ts';
import type { Guidance } from '../prompt/loop-prompts.ts';
import { note } from '../prompt/template.ts';
import { type HookContext, isPrint } from './context.ts';
import type { OurGoal } from './conversation.ts';
import { lostWorkRequest } from './progress.ts';

/** Turns beyond the loop's own limit, for the summary and the close. */
const SPARE_TURNS = 5;
/** Kimi cannot lift a budget, only raise it. */
const ENDLESS_TURNS = 1_000_000;

export function guidanceFor(context: HookContext, loop: Loop): Guidance {
  const { kind } = context.conversation.goal;
  const hasGoal = context.host === 'kimi-code' && kind !== 'declined' && kind !== 'foreign';
  return { carry: carryNote(context, loop), hasGoal };
}

/** What the agent must do for Kimi to start another turn. */
export function carryNote({ host, conversation }: HookContext, loop: Loop): string {
  const { goal, mayHaveUsersGoal } = conversation;
  if (host === 'kimi-cli') return note('wake-up');
  const objective = note('objective');
  switch (goal.kind) {
    case 'declined':
      return '';
    case 'foreign':
      return note('goal-foreign');
    case 'none':
      return `${note('goal-create', { objective })} ${budgetNote(loop)}`.trim();
    case 'open':
      return budgetNote(loop, goal);
    case 'idle': {
      // A goal whose budget is spent blocks again as soon as it is resumed, so the budget comes first.
      const steps =
        goal.loopId === loop.id
          ? [budgetNote(loop, goal), note('goal-reactivate', { objective })]
          : [note('goal-replace', { objective }), budgetNote(loop)];
      return [mayHaveUsersGoal && note('goal-unsure'), ...steps].filter(Boolean).join(' ');
    }
  }
}

/** Asks the agent to close our goal, which a hook cannot do. */
export function closeRequest(context: HookContext): string {
  const { observation } = context.tx;
  const isDone = observation.kind === 'present' && observation.loop.state.stop_reason === 'task_complete';
  const status = isDone ? 'complete' : 'blocked';
  const how = note(losesFinalMessage(context) ? 'close-with-message' : 'close-before-message', { status });
  context.conversation.turn.wasAskedToClose = true;
  if (isDone) return note('close-done', { how });
  const next = readWhatNext(context.tx) ?? '`omk-ralph status` shows how things stand.';
  return [note('close-stopped', { why: whyHalted(context), next, how }), lostWorkRequest(context)]
    .filter(Boolean)
    .join('\n');
}

/** When the summary is to be written, so that the user reads it once, and last. */
export function summaryRequest(context: HookContext): string {
  if (context.conversation.goal.kind !== 'open') return note('summary-now');
  context.conversation.turn.wasAskedToClose = true;
  return note(losesFinalMessage(context) ? 'summary-with-close' : 'summary-after-close');
}

/** Kimi asks for a final message when a goal closes. In a goal's own turn, `kimi -p` exits without it. */
export function losesFinalMessage(context: HookContext): boolean {
  return isPrint(context) && context.conversation.turn.origin.kind === 'goal';
}

export function whyHalted({ tx: { observation } }: HookContext): string {
  if (observation.kind === 'absent') {
    const workflow = observation.foreignWorkflow;
    return `its state file ${workflow ? `now names the workflow "${workflow}"` : 'was removed'}`;
  }
  if (observation.kind === 'queue') return "a queue's run has taken its place";
  const { stage, state } = observation.loop;
  if (stage.kind !== 'ended') return 'it no longer belongs to this conversation';
  if (stage.stopReason !== 'task_blocked') return oneLine(state.reason || inWords(stage.stopReason), 300);
  const reason = state.blocker_reason || state.reason || 'none';
  return oneLine(`the state file says "blocked"; its reason: ${reason}`, 300);
}

export function budgetNote(loop: Loop, goal?: OurGoal): string {
  if (loop.state.max_iterations === (goal?.budgetedLimit ?? UNLIMITED)) return '';
  const turns = (goal?.turns ?? 0) + Math.max(0, iterationsLeft(loop)) + SPARE_TURNS;
  return note('goal-budget', { turns: Math.min(turns, ENDLESS_TURNS) });
}
