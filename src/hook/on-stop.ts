import { judge } from '../control/judge.ts';
import { awaitsJudgement } from '../loop/decide.ts';
import type { Loop } from '../loop/loop.ts';
import type { Present } from '../loop/observe.ts';
import { continuePrompt, endPrompt, repairPrompt, resumePrompt } from '../prompt/loop-prompts.ts';
import { note } from '../prompt/template.ts';
import { takeAnnouncement } from './announce.ts';
import { ALLOW, block, type Reply } from './answer.ts';
import { holdForBackground, resetWaitBudget } from './background.ts';
import { checkTimeMs, type HookContext, takeLoop } from './context.ts';
import { endCommand } from './conversation.ts';
import { carryNote, closeRequest, guidanceFor, summaryRequest } from './goal-notes.ts';
import { markTold } from './messages.ts';
import { overBudget } from './meter.ts';
import { noticeWakeUp } from './on-turn.ts';
import type { EventOf } from './payload.ts';
import { forgetWrite, keepLoopEnded } from './pending-write.ts';
import { checkProgress, lookAtFiles, lostWorkRequest } from './progress.ts';
import { isSubagentsStop } from './subagents.ts';

const NO_TIME_FOR_REVIEW = 'it took longer than Kimi lets a hook wait, and there was no goal to wait with.';

export function onStop(context: HookContext, { endedTurnId }: EventOf<'stop'>): Reply {
  const reply = answerStop(context, endedTurnId);
  if (reply.kind === 'block') context.conversation.turn.isBlockSpent = true;
  // Kimi does not wait for a late stop, so the agent may close the goal before it has read this.
  if (endedTurnId !== undefined) context.conversation.turn.wasAskedToClose = undefined;
  return reply;
}

function answerStop(context: HookContext, endedTurnId?: number): Reply {
  const { conversation } = context;
  keepLoopEnded(context);
  if (conversation.subagents.asides) {
    conversation.subagents.asides--;
    return ALLOW;
  }
  if (isSubagentsStop(context, endedTurnId)) return ALLOW;
  forgetWrite(context);
  noticeWakeUp(context);

  const { origin, endPrompt: deferred } = conversation.turn;
  conversation.turn.endPrompt = undefined;
  if (deferred) return block(deferred);
  endCommand(conversation);
  if (['answer', 'resume', 'builtin'].includes(origin.kind)) conversation.countedAtMs = context.firedAtMs;
  if (origin.kind === 'answer') return origin.text ? block(note('answer', { text: origin.text })) : ALLOW;
  if (origin.kind === 'builtin') {
    conversation.turn.origin = { kind: 'plain' };
    return ALLOW;
  }

  const own = takeLoop(context);
  if (own && origin.kind === 'resume' && own.loop.state.status === 'active' && !own.problem) {
    markTold(context, own.loop);
    return block(resumePrompt(own.loop, fullGuidance(context, own.loop)));
  }
  // The goal's next turn has overtaken this stop, and has used the iteration.
  const isOvertaken = origin.kind === 'goal' && (endedTurnId ?? Infinity) < (conversation.lastTurnId ?? 0);
  if (own && isOvertaken && !own.problem && !awaitsJudgement(own)) {
    // If it has waited for a claim's checks or review, another stop has told the agent what came of them.
    const hasWaited = Object.keys(context.findings).length > 0;
    return hasWaited ? ALLOW : askToContinue(context, own.loop);
  }
  const unprompted = origin.kind === 'goal' || origin.kind === 'wake';
  const held = own && holdForBackground(context, own, unprompted);
  if (held) return held;
  const reply = own ? answerAgent(context, own, unprompted) : ALLOW;
  return reply.kind === 'allow' ? answerWithoutLoop(context) : reply;
}

/** Judges the agent's attempt to stop, and puts the verdict into words. With `defersEnd`, end.md waits for the next stop. */
export function answerAgent(
  context: HookContext,
  own: Present,
  unprompted: boolean,
  defersEnd = false,
): Reply {
  const { tx, conversation, findings } = context;
  // A claim uses an iteration only if its checks fail, or the reviewer sends it back.
  const isRefused =
    (findings.checks && findings.checks.kind !== 'passed') || findings.review?.decision === 'REVISE';
  const mayGoOn = awaitsJudgement(own) ? isRefused : !own.problem;
  const progress = mayGoOn ? checkProgress(context, own.loop, unprompted) : undefined;
  const halt = overBudget(context, own.loop);
  const isLate = context.inReview && !findings.review && !findings.whyUnreviewed;
  // Without a goal, no later stop would come for the verdict.
  const givesUp = isLate && conversation.goal.kind === 'declined' && { whyUnreviewed: NO_TIME_FOR_REVIEW };
  const verdict = judge(
    tx,
    own,
    { ...findings, ...givesUp, progress, halt },
    checkTimeMs(own.loop, context.deadlineMs),
  );
  const { loop } = verdict;
  switch (verdict.kind) {
    case 'allow':
      return ALLOW;
    case 'ask':
      if (verdict.about !== 'review' || !isLate) return verdict;
      // The turns that wait come on top of the goal's budget.
      if (conversation.goal.kind === 'open') conversation.goal.budgetedLimit = undefined;
      return block(note('review-under-way', { carry: carryNote(context, loop) }));
    case 'repair':
      return block(repairPrompt(verdict.problem, carryNote(context, loop)));
    case 'continue':
      conversation.countedAtMs = context.firedAtMs;
      resetWaitBudget(context, own.loop, loop);
      return askToContinue(context, loop);
    case 'end': {
      const lost = lookAtFiles(context, loop)?.lost;
      if (conversation.goal.kind !== 'open') conversation.loopId = undefined;
      if (!defersEnd) return block(endPrompt(loop, summaryRequest(context), lost));
      conversation.turn.endPrompt = endPrompt(loop, note('summary-given'), lost);
      return ALLOW;
    }
  }
}

function askToContinue(context: HookContext, loop: Loop): Reply {
  context.conversation.toldLoopId = loop.id;
  const guidance = { ...fullGuidance(context, loop), lost: lookAtFiles(context, loop)?.lost };
  return block(continuePrompt(loop, guidance, context.tx.nowMs));
}

function fullGuidance(context: HookContext, loop: Loop) {
  return { ...guidanceFor(context, loop), announcement: takeAnnouncement(context, loop) };
}

/** No loop holds the agent, but our goal would. */
function answerWithoutLoop(context: HookContext): Reply {
  const { conversation } = context;
  const { goal } = conversation;
  const lost = lostWorkRequest(context);
  conversation.loopId = goal.kind === 'open' ? goal.loopId : undefined;
  if (conversation.loopId) return block(closeRequest(context));
  // It names the state file, and yet no loop came of it: it is about something else.
  if (goal.kind === 'open') conversation.goal = { kind: 'foreign' };
  return lost ? block(lost) : ALLOW;
}
