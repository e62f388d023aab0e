import { STATE_FILE_NAME } from '../base/paths.ts';
import { isLive } from '../loop/loop.ts';
import type { Present } from '../loop/observe.ts';
import { note } from '../prompt/template.ts';
import { ALLOW, type Answer, block, type Reply, refuseOnce } from './answer.ts';
import { type HookContext, isPrint, standDown, takeLoop } from './context.ts';
import { isForLoop, isOurs, type OurGoal } from './conversation.ts';
import { budgetNote, closeRequest, losesFinalMessage } from './goal-notes.ts';
import { answerAgent } from './on-stop.ts';
import { runGoal } from './on-turn.ts';
import { type EventOf, stringOrEmpty } from './payload.ts';
import { lostWorkRequest } from './progress.ts';
import { blameMainAgent } from './subagents.ts';

export function onCreateGoal(context: HookContext, { input, callId }: EventOf<'tool'>): Answer {
  const { conversation } = context;
  const { turn } = conversation;
  const own = takeLoop(context);
  const before = structuredClone(conversation.goal);
  const namesStateFile = stringOrEmpty(input.objective).includes(STATE_FILE_NAME);
  if (before.kind === 'open' && own && !namesStateFile && input.replace) return block(note('replace-ours'));
  // A goal in the agent's own words would run on past the loop's end, and close without its checks.
  const isMisworded = !namesStateFile && own && (turn.origin.kind !== 'plain' || turn.hasStartedLoop);
  if (isMisworded) return block(note('goal-misworded', { objective: note('objective') }));
  if (namesStateFile && !own && isLoopElsewhere(context)) return block(note('loop-elsewhere'));
  const refusal = namesStateFile && input.replace ? refuseReplace(context) : undefined;
  if (refusal) return refusal;

  conversation.goalCall = { id: callId, before };
  if (namesStateFile) runGoal(context, { kind: 'open', turns: 0 });
  else conversation.goal = { kind: 'foreign' };
  return ALLOW;
}

/** A declined goal is reported twice, in either order. */
export function onGoalNotCreated({ conversation }: HookContext, event: EventOf<'goal_not_created'>): void {
  const { callId, why } = event;
  const { goalCall } = conversation;
  if (!goalCall || (callId && goalCall.id && callId !== goalCall.id) || conversation.goal.kind === 'declined')
    return;
  const { before } = goalCall;
  if (why === 'declined') conversation.goal = before.kind === 'open' ? before : { kind: 'declined' };
  else conversation.goal = why === 'exists' && !isOurs(before) ? { kind: 'foreign' } : before;
}

export function onSetBudget(context: HookContext): Answer {
  const own = takeLoop(context);
  const { goal } = context.conversation;
  if (own && isOurs(goal)) goal.budgetedLimit = own.loop.state.max_iterations;
  return ALLOW;
}

export function onUpdateGoal(context: HookContext, status: unknown): Reply {
  const { conversation } = context;
  if (status === 'active') blameMainAgent(context);
  const own = takeLoop(context);
  const { goal, turn } = conversation;
  if (status === 'active' && goal.kind === 'idle') return reactivate(context, goal);
  if (status !== 'complete' && status !== 'blocked') return ALLOW;
  // After `resume`, our goal may be running without our knowing.
  const isGated = goal.kind === 'open' || (goal.kind === 'idle' && own && isForLoop(turn));
  if (!isGated) {
    if (status === 'complete' && goal.kind === 'foreign') conversation.goal = { kind: 'none' };
    if (status === 'blocked' && goal.kind === 'none') conversation.mayHaveUsersGoal = true;
    return ALLOW;
  }

  const refusal = own ? judgeClose(context, own, status) : askForFinalMessage(context);
  if (refusal) return refusal;
  standDown(context);
  if (status === 'complete') conversation.goal = { kind: 'none' };
  conversation.mayHaveUsersGoal = undefined;
  return ALLOW;
}

/** Nothing if the goal may close. */
function judgeClose(context: HookContext, own: Present, asked: 'complete' | 'blocked'): Reply | undefined {
  const { turn } = context.conversation;
  // The first try in a turn is a slip. An agent that insists is stopping, and that is counted.
  const { status, completion_promise: promise } = own.loop.state;
  const slip = status === 'active' && !own.problem && refuseOnce(context, 'still-active', { promise });
  if (slip) return slip;
  // Kimi shows a refusal as an error. Where a stop is still to come, that can bring end.md instead.
  const canCloseFirst = asked === 'complete' && !turn.isBlockSpent && !isPrint(context);
  const reply = answerAgent(context, own, true, canCloseFirst);
  if (turn.endPrompt) return undefined;
  // The loop has ended this instant, perhaps over a failed check, and the user must hear why.
  return reply.kind === 'allow' ? block(closeRequest(context)) : reply;
}

function askForFinalMessage(context: HookContext): Answer | undefined {
  if (context.conversation.turn.wasAskedToClose) return undefined;
  const wouldEndInSilence = losesFinalMessage(context) || lostWorkRequest(context);
  return wouldEndInSilence ? block(closeRequest(context)) : undefined;
}

function reactivate(context: HookContext, goal: OurGoal): Answer {
  const { conversation, tx } = context;
  const { turn } = conversation;
  const wasAsked = isForLoop(turn) || turn.isGoalInQuestion;
  if (conversation.mayHaveUsersGoal && !wasAsked) return ALLOW;
  const isBlocked = tx.loop?.state.status === 'blocked';
  const refusal = isBlocked && refuseOnce(context, 'reopen-first');
  if (refusal) return refusal;
  // A goal whose budget is spent would block again at once.
  const budget =
    turn.origin.kind === 'resume' && tx.loop && goal.budgetedLimit !== undefined && budgetNote(tx.loop, goal);
  const early = budget && refuseOnce(context, 'budget-first', { budget });
  if (early) return early;
  conversation.mayHaveUsersGoal = undefined;
  runGoal(context, goal);
  return ALLOW;
}

function isLoopElsewhere({ tx: { loop }, owner }: HookContext): boolean {
  if (!loop || !isLive(loop)) return false;
  const { stage } = loop;
  return stage.kind !== 'paused' || stage.owner.id !== owner.id;
}

function refuseReplace({ conversation }: HookContext): Answer | undefined {
  const { goal, mayHaveUsersGoal } = conversation;
  if (goal.kind === 'foreign' || (mayHaveUsersGoal && !isOurs(goal))) return block(note('replace-refused'));
  if (!mayHaveUsersGoal) return undefined;
  conversation.mayHaveUsersGoal = undefined;
  return block(note('replace-unsure'));
}
