import { AWAITS_CHECKS, judge } from '../control/judge.ts';
import type { Present } from '../loop/observe.ts';
import { briefing, continuePrompt, endPrompt, repairPrompt } from '../prompt/loop-prompts.ts';
import { note } from '../prompt/template.ts';
import { carryNote, closeRequest } from './goal-notes.ts';
import { noticeWakeUp } from './on-turn.ts';
import { forgetWrite, upholdEnding } from './pending-write.ts';
import { ALLOW, block, type Reply, type Scene, takeLoop } from './scene.ts';
import { mayBeSubagent } from './subagents.ts';

export function onStop(scene: Scene): Reply {
  const { conversation } = scene;
  upholdEnding(scene);
  if (conversation.subagents.asides) {
    conversation.subagents.asides--;
    return ALLOW;
  }
  if (mayBeSubagent(scene)) return ALLOW;
  forgetWrite(scene);
  noticeWakeUp(scene);

  const { command, origin } = conversation.turn;
  conversation.turn.command = undefined;
  if (command || origin === 'builtin') conversation.countedAtMs = scene.firedAtMs;
  if (command?.kind === 'no_work')
    return command.answer ? block(note('answer', { text: command.answer })) : ALLOW;
  if (origin === 'builtin') {
    conversation.turn.origin = 'plain';
    return ALLOW;
  }

  const own = takeLoop(scene);
  if (own && command?.kind === 'resume' && own.loop.state.status === 'active' && !own.problem) {
    return block(briefing('resumed', own.loop, carryNote(scene, own.loop)));
  }
  const reply = own ? answerAgent(scene, own, origin === 'goal' || origin === 'wake') : ALLOW;
  return reply.kind === 'allow' ? letGo(scene) : reply;
}

/** Judges the agent's attempt to stop, and puts the verdict into words. */
export function answerAgent(scene: Scene, own: Present, unprompted: boolean): Reply {
  const { desk, conversation } = scene;
  const verdict = judge(desk, own, scene.trial, unprompted);
  const loop = desk.sight.kind === 'present' ? desk.sight.loop : own.loop;
  switch (verdict.kind) {
    case 'allow':
      return ALLOW;
    case 'run_checks':
      return AWAITS_CHECKS;
    case 'repair':
      return block(repairPrompt(verdict, carryNote(scene, loop)));
    case 'continue':
      conversation.countedAtMs = scene.firedAtMs;
      return block(continuePrompt(loop, verdict, carryNote(scene, loop), desk.nowMs));
    case 'end': {
      const isGoalOpen = conversation.goal.kind === 'open';
      if (!isGoalOpen) conversation.loopId = undefined;
      return block(endPrompt(loop, verdict, isGoalOpen));
    }
  }
}

/** No loop holds the agent, but our goal would. */
function letGo(scene: Scene): Reply {
  const { conversation } = scene;
  const { goal } = conversation;
  conversation.loopId = goal.kind === 'open' ? goal.loopId : undefined;
  if (conversation.loopId) return block(closeRequest(scene));
  // It names the state file, and yet no loop came of it: it is about something else.
  if (goal.kind === 'open') conversation.goal = { kind: 'foreign' };
  return ALLOW;
}
