import { awaitsJudgement } from '../loop/decide.ts';
import { enforceTime, spendIteration } from '../loop/limits.ts';
import { end, isLive } from '../loop/loop.ts';
import type { Present } from '../loop/observe.ts';
import { type HookContext, loopKeptHere, takeLoop } from './context.ts';
import { isOurs, isTurnCounted, type OurGoal } from './conversation.ts';
import { retractUserMessage } from './messages.ts';
import { overBudget } from './meter.ts';
import type { EventOf } from './payload.ts';
import { forgetWrite, keepLoopEnded } from './pending-write.ts';
import { checkProgress } from './progress.ts';
import { blameSubagents, correctCount, isWaitingForSubagent, mayBeSubagent } from './subagents.ts';

export function onGoalTurn(context: HookContext, { turnId }: EventOf<'goal_turn'>): void {
  const { conversation, firedAtMs } = context;
  const { goal, turn } = conversation;
  // The end of this very turn has overtaken its start.
  if (firedAtMs < (conversation.goalStoppedAtMs ?? 0)) return;
  keepLoopEnded(context);
  forgetWrite(context);
  correctCount(context);
  blameSubagents(context);
  const wasUncounted = goal.kind === 'open' && !isTurnCounted(conversation);
  conversation.lastTurnId = turnId;
  // Turns that repeat each other are for the limit on stagnation.
  if (conversation.spin) conversation.spin.repeats = 0;

  // Ours is resumed by a call or a prompt that we know. After any other prompt, this is the user's `/goal`.
  if (!isOurs(goal) || (goal.kind === 'idle' && turn.origin.kind === 'plain')) {
    conversation.goal = { kind: 'foreign' };
    conversation.turn = { origin: { kind: 'plain' }, startedAtMs: firedAtMs };
    return;
  }
  const own = runGoal(context, goal);
  conversation.turn = { origin: { kind: 'goal' }, startedAtMs: firedAtMs };
  conversation.loopId = goal.loopId;
  const unprompted = turn.origin.kind === 'goal' && !isWaitingForSubagent(context);
  if (own) enforceLimits(context, own, wasUncounted ? { unprompted } : undefined);
}

/** A `/btw` question is answered by an agent of its own, which numbers its turns from 0. */
export function onUserTurn(context: HookContext, { turnId }: EventOf<'user_turn'>): void {
  const { conversation } = context;
  const isAside = turnId !== undefined && turnId <= (conversation.lastTurnId ?? -1);
  if (isAside) retractUserMessage(context);
  else conversation.lastTurnId = turnId;
  if (isAside && conversation.goal.kind === 'open') {
    conversation.subagents.asides = (conversation.subagents.asides ?? 0) + 1;
    // Its prompt was taken for the start of a turn of the user's.
    if (conversation.turn.origin.kind === 'plain') conversation.turn.origin = { kind: 'ours' };
  }
}

/** The present turn belongs to our goal, which unpauses the loop. */
export function runGoal(context: HookContext, goal: OurGoal): Present | undefined {
  const { tx, conversation, owner } = context;
  goal.kind = 'open';
  goal.turns++;
  conversation.goal = goal;
  if (conversation.turn.origin.kind === 'plain') conversation.turn.origin = { kind: 'ours' };
  const loop = loopKeptHere(context);
  if (loop?.stage.kind === 'paused') tx.remember({ ...loop, stage: { kind: 'running', owner } });
  return takeLoop(context);
}

/** Ends the loop if a limit has passed, after using an iteration for an `uncounted` turn. */
export function enforceLimits(context: HookContext, own: Present, uncounted?: { unprompted: boolean }): void {
  const { tx } = context;
  // Beside a subagent, no stop may come to judge the claim for hours.
  if (awaitsJudgement(own) && !mayBeSubagent(context)) return;
  const halt = overBudget(context, own.loop);
  if (halt) return void tx.publish(end(own.loop, halt.stopReason, halt.reason));
  const loop = uncounted
    ? spendIteration(own.loop, tx.nowMs, checkProgress(context, own.loop, uncounted.unprompted))
    : enforceTime(own.loop, tx.nowMs);
  if (loop === own.loop) return;
  if (own.problem && isLive(loop)) tx.remember(loop);
  else tx.publish(loop);
}

/** kimi-cli does not announce the turn that a background command starts: whatever comes next is in it. */
export function noticeWakeUp({ conversation, firedAtMs }: HookContext): void {
  if (conversation.turn.hasSetWakeUp)
    conversation.turn = { origin: { kind: 'wake' }, startedAtMs: firedAtMs };
}
