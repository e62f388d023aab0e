import { startLoop } from '../control/commands.ts';
import { RalphError } from '../loop/error.ts';
import { commandWord, parseInvocation } from '../loop/invocation.ts';
import { activate, isLive, isSameTask, type Loop, reopen } from '../loop/loop.ts';
import { oneLine } from '../loop/text.ts';
import { note } from '../prompt/template.ts';
import { LOOP_SKILLS } from './on-prompt.ts';
import { ALLOW, type Answer, block, refuseOnce, type Scene, workOn } from './scene.ts';
import { mayBeSubagent } from './subagents.ts';

/** The model's own choice of the skill starts a loop only where there is none. */
export function onSkillCall(scene: Scene, skill: string, args: string): Answer {
  const { desk, owner, conversation } = scene;
  if (mayBeSubagent(scene)) return ALLOW;
  if (commandWord(args)?.isAlone) return block(note('skill-command'));
  const old = desk.sight.kind === 'present' ? desk.sight.loop : undefined;
  if (old && isLive(old)) return ALLOW;

  // "Keep going" after a blocker must not shed the user's checks.
  const unfinished = old?.state.status === 'blocked' ? old : undefined;
  const isGoingOn = unfinished && isSameTask(unfinished, args);
  if (unfinished?.options.verify?.length && !isGoingOn) {
    const refusal = refuseOnce(scene, 'skill-over-blocked', { task: oneLine(unfinished.task, 300) });
    if (refusal) return refusal;
  }
  try {
    workOn(scene, isGoingOn ? goOnWith(scene, unfinished) : start());
  } catch (error) {
    if (error instanceof RalphError) return block(note('skill-refused', { problem: error.message }));
    throw error;
  }
  // The prompt of this turn may have been the user's `/goal`.
  if (conversation.turn.origin === 'plain' && conversation.goal.kind === 'none')
    conversation.mayHaveUsersGoal = true;
  conversation.turn.hasStartedLoop = true;
  return ALLOW;

  function start(): Loop {
    const invocation = parseInvocation(args);
    const task = invocation.command === 'start' ? invocation.task : '';
    const sourceSkill = LOOP_SKILLS.get(skill);
    return startLoop(desk, { task, flags: invocation.options, requester: 'agent', owner, sourceSkill });
  }
}

function goOnWith({ desk, owner }: Scene, blocked: Loop): Loop {
  const reopened = activate(reopen(blocked, desk.nowMs), 'Reopened by the agent.');
  const loop: Loop = { ...reopened, phase: { kind: 'running', owner } };
  desk.publish(loop);
  return loop;
}
