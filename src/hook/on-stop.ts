import { AWAITS_CHECKS, judge } from '../control/judge.ts';
import type { Present } from '../loop/observe.ts';
import { briefing, continuePrompt, endPrompt, repairPrompt } from '../prompt/loop-prompts.ts';
import { note } from '../prompt/template.ts';
import { ALLOW, block, type HookContext, type Reply, takeLoop } from './context.ts';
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

  const { command, origin } = conversation.turn;
  conversation.turn.command = undefined;
  if (command || origin === 'builtin') conversation.countedAtMs = context.firedAtMs;
  if (command?.kind === 'no_work')
    return command.answer ? block(note('answer', { text: command.answer })) : ALLOW;
  if (origin === 'builtin') {
    conversation.turn.origin = 'plain';
    return ALLOW;
  }

  const own = takeLoop(context);
  if (own && command?.kind === 'resume' && own.loop.state.status === 'active' && !own.problem) {
    return block(briefing('resumed', own.loop, carryNote(context, own.loop)));
  }
  const reply = own ? answerAgent(context, own, origin === 'goal' || origin === 'wake') : ALLOW;
  return reply.kind === 'allow' ? letGo(context) : reply;
}

/** Judges the agent's attempt to stop, and puts the verdict into words. */
export function answerAgent(context: HookContext, own: Present, unprompted: boolean): Reply {
  const { tx, conversation } = context;
  const verdict = judge(tx, own, context.trial, unprompted);
  const loop = tx.observation.kind === 'present' ? tx.observation.loop : own.loop;
  switch (verdict.kind) {
    case 'allow':
      return ALLOW;
    case 'run_checks':
      return AWAITS_CHECKS;
    case 'repair':
      return block(repairPrompt(verdict, carryNote(context, loop)));
    case 'continue':
      conversation.countedAtMs = context.firedAtMs;
      return block(continuePrompt(loop, verdict, carryNote(context, loop), tx.nowMs));
    case 'end': {
      const isGoalOpen = conversation.goal.kind === 'open';
      if (!isGoalOpen) conversation.loopId = undefined;
      return block(endPrompt(loop, verdict, isGoalOpen));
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
