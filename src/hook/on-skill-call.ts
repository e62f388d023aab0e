import { RalphError, UsageError } from '../base/error.ts';
import { oneLine } from '../base/text.ts';
import { startLoop } from '../control/commands.ts';
import { checksOf } from '../loop/checks.ts';
import { commandWord, parseInvocation } from '../loop/invocation.ts';
import {
  activate,
  isLimit,
  isLive,
  isOwnedBy,
  isSameTask,
  type Loop,
  reopen,
  withoutRun,
} from '../loop/loop.ts';
import { note } from '../prompt/template.ts';
import { ALLOW, type Answer, block, refuseOnce } from './answer.ts';
import { assertLocal, type HookContext, workOn } from './context.ts';
import { whyHalted } from './goal-notes.ts';
import { LOOP_SKILLS } from './skill-request.ts';
import { mayBeSubagent } from './subagents.ts';

/** The model's own choice of the skill starts a loop only where there is none. */
export function onSkillCall(context: HookContext, skill: string, args: string): Answer {
  const { tx, owner, conversation } = context;
  if (mayBeSubagent(context)) return ALLOW;
  if (commandWord(args)?.isAlone) return block(note('skill-command'));
  const old = tx.loop;
  if (old && isLive(old)) {
    // ultrawork has no review of its own.
    if (skill === 'ultrawork' && isOwnedBy(old, owner.id))
      tx.remember({ ...old, options: { review: true, ...old.options } });
    return ALLOW;
  }
  // Only the user goes on from a limit, and they have not spoken since.
  if (conversation.turn.lateCalls && isLimit(old?.state.stop_reason))
    return block(note('halted', { why: whyHalted(context), close: '' }));

  // "Keep going" after a blocker must not shed the user's checks.
  const unfinished = old?.state.status === 'blocked' ? old : undefined;
  const isGoingOn = unfinished && isSameTask(unfinished, args);
  if (unfinished && checksOf(unfinished).length > 0 && !isGoingOn) {
    const refusal = refuseOnce(context, 'skill-over-blocked', { task: oneLine(unfinished.task, 300) });
    if (refusal) return refusal;
  }
  try {
    assertLocal(context);
    workOn(context, isGoingOn ? goOnWith(context, unfinished) : start());
  } catch (error) {
    if (error instanceof UsageError) return block(note('skill-refused', { problem: error.message }));
    if (error instanceof RalphError) return block(error.message);
    throw error;
  }
  // The prompt of this turn may have been the user's `/goal`.
  if (conversation.turn.origin.kind === 'plain' && conversation.goal.kind === 'none')
    conversation.mayHaveUsersGoal = true;
  conversation.turn.hasStartedLoop = true;
  return ALLOW;

  function start(): Loop {
    const invocation = parseInvocation(args);
    const task = invocation.command === 'start' ? invocation.task : '';
    const sourceSkill = LOOP_SKILLS.get(skill);
    return startLoop(tx, { task, flags: invocation.options, requester: 'agent', owner, sourceSkill });
  }
}

function goOnWith({ tx, owner }: HookContext, blocked: Loop): Loop {
  const reopened = activate(withoutRun(reopen(blocked, tx.nowMs)), 'Reopened by the agent.');
  const loop: Loop = { ...reopened, stage: { kind: 'running', owner } };
  tx.publish(loop);
  return loop;
}
