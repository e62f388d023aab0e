import { judge } from '../control/judge.ts';
import { awaitsJudgement } from '../loop/decide.ts';
import type { Present } from '../loop/observe.ts';
import { briefing, continuePrompt, endPrompt, repairPrompt } from '../prompt/loop-prompts.ts';
import { note } from '../prompt/template.ts';
import { ALLOW, block, type Reply } from './answer.ts';
import { checkProgress, checkTimeMs, type HookContext, takeLoop } from './context.ts';
import { endCommand } from './conversation.ts';
import { carryNote, closeRequest } from './goal-notes.ts';
import { noticeWakeUp } from './on-turn.ts';
import { forgetWrite, upholdEnding } from './pending-write.ts';
import { mayBeSubagent } from './subagents.ts';

export function onStop(context: HookContext): Reply {
  const { conversation } = context;
  upholdEnding(context);
  if (conversation.subagents.asides) {
    conversation.subagents.asides--;
    return ALLOW;
  }
  if (mayBeSubagent(context)) return ALLOW;
  forgetWrite(context);
  noticeWakeUp(context);

  const { origin } = conversation.turn;
  endCommand(conversation);
  if (['answer', 'resume', 'builtin'].includes(origin.kind)) conversation.countedAtMs = context.firedAtMs;
  if (origin.kind === 'answer') return origin.text ? block(note('answer', { text: origin.text })) : ALLOW;
  if (origin.kind === 'builtin') {
    conversation.turn.origin = { kind: 'plain' };
    return ALLOW;
  }

  const own = takeLoop(context);
  if (own && origin.kind === 'resume' && own.loop.state.status === 'active' && !own.problem) {
    return block(briefing('resumed', own.loop, carryNote(context, own.loop)));
  }
  const reply = own ? answerAgent(context, own, origin.kind === 'goal' || origin.kind === 'wake') : ALLOW;
  return reply.kind === 'allow' ? letGo(context) : reply;
}

/** Judges the agent's attempt to stop, and puts the verdict into words. */
export function answerAgent(context: HookContext, own: Present, unprompted: boolean): Reply {
  const { tx, conversation, findings } = context;
  // A claim uses an iteration only if its checks fail.
  const mayGoOn = awaitsJudgement(own) ? findings.checks && findings.checks.kind !== 'passed' : !own.problem;
  const progress = mayGoOn ? checkProgress(context, own.loop, unprompted) : undefined;
  const verdict = judge(tx, own, { ...findings, progress }, checkTimeMs(own.loop, context.deadlineMs));
  const { loop } = verdict;
  switch (verdict.kind) {
    case 'allow':
      return ALLOW;
    case 'ask':
      return verdict;
    case 'repair':
      return block(repairPrompt(verdict.problem, carryNote(context, loop)));
    case 'continue':
      conversation.countedAtMs = context.firedAtMs;
      return block(continuePrompt(loop, verdict.steering, carryNote(context, loop), tx.nowMs));
    case 'end': {
      const isGoalOpen = conversation.goal.kind === 'open';
      if (!isGoalOpen) conversation.loopId = undefined;
      return block(endPrompt(loop, verdict.steering, isGoalOpen));
    }
  }
}

/** No loop holds the agent, but our goal would. */
function letGo(context: HookContext): Reply {
  const { conversation } = context;
  const { goal } = conversation;
  conversation.loopId = goal.kind === 'open' ? goal.loopId : undefined;
  if (conversation.loopId) return block(closeRequest(context));
  // It names the state file, and yet no loop came of it: it is about something else.
  if (goal.kind === 'open') conversation.goal = { kind: 'foreign' };
  return ALLOW;
}
