import { STATE_FILE_NAME } from '../base/paths.ts';
import { claimInReview } from '../loop/claim.ts';
import { isLimit, isLive } from '../loop/loop.ts';
import { budgetHalt } from '../loop/usage.ts';
import { note } from '../prompt/template.ts';
import { ALLOW, type Answer, block, type Reply, refuseOnce } from './answer.ts';
import { completeStateFile, type HookContext, isHalted, ownLoop, takeLoop } from './context.ts';
import { closeRequest, whyHalted } from './goal-notes.ts';
import { noteTool } from './iteration-log.ts';
import { deliverMessages, refuseRestOfReply } from './messages.ts';
import { onCreateGoal, onSetBudget, onUpdateGoal } from './on-goal-tool.ts';
import { onSkillCall } from './on-skill-call.ts';
import { enforceLimits, noticeWakeUp } from './on-turn.ts';
import { type EventOf, skillName, stringOrEmpty, type ToolInput } from './payload.ts';
import { expectWrite, keepLoopEnded } from './pending-write.ts';
import { LOOP_SKILLS } from './skill-request.ts';
import { LATE_CALLS, watchForSpinning } from './spinning.ts';
import { mayBeSubagent } from './subagents.ts';

export function onTool(context: HookContext, event: EventOf<'tool'>): Reply {
  const { name, input } = event;
  keepLoopEnded(context);
  noticeWakeUp(context);
  completeStateFile(context);
  const warning = watchForSpinning(context, event);
  if (warning) return warning;
  switch (name) {
    case 'UpdateGoal':
      return onUpdateGoal(context, input.status);
    case 'SetGoalBudget':
      return onSetBudget(context);
    case 'CreateGoal':
      return refuseWork(context) ?? onCreateGoal(context, event);
    case 'Skill': {
      const skill = skillName(input.skill);
      return LOOP_SKILLS.has(skill)
        ? (refuseWork(context) ?? onSkillCall(context, skill, stringOrEmpty(input.args)))
        : ALLOW;
    }
    default:
      return (
        refuseWork(context) ??
        deliverMessages(context) ??
        refuseRestOfReply(context) ??
        noteChange(context, name, input)
      );
  }
}

/** Reading changes nothing, but it costs. */
export function onLook(context: HookContext, event: EventOf<'look'>): Answer | undefined {
  completeStateFile(context);
  const warning = watchForSpinning(context, event);
  const { loop } = context.tx;
  const { origin, lateCalls = 0 } = context.conversation.turn;
  const isAtLimit =
    loop && (isLive(loop) ? budgetHalt(loop.options, loop.spentOfBudget) : isLimit(loop.state.stop_reason));
  // After a refused start, the state file holds another conversation's announcement.
  const isIdle = isAtLimit || origin.kind === 'answer' || lateCalls >= LATE_CALLS;
  return warning ?? (isIdle ? refuseWork(context) : undefined) ?? deliverMessages(context);
}

function refuseWork(context: HookContext): Answer | undefined {
  const { conversation } = context;
  // Asked last in each case, since it reads Kimi's logs and most calls need no answer.
  const isMainAgent = () => !mayBeSubagent(context);
  if (conversation.turn.origin.kind === 'answer' && isMainAgent()) return block(note('answer-coming'));
  if (conversation.loopId === undefined) return undefined;

  const own = takeLoop(context);
  if (own) enforceLimits(context, own);
  if (isHalted(context)) {
    const isGoalOpen = conversation.goal.kind === 'open';
    if (isGoalOpen && isMainAgent()) return block(closeRequest(context));
    return block(note('halted', { why: whyHalted(context), close: isGoalOpen ? note('halted-close') : '' }));
  }
  // It may be a hand edit with a typo, which the agent's next write would wipe out unread.
  const problem = own?.loop.repairs === 0 && own.problem;
  return problem && isMainAgent() ? refuseOnce(context, 'read-state-first', { problem }) : undefined;
}

function noteChange(context: HookContext, name: string, input: ToolInput): Answer {
  const { conversation, host } = context;
  if (conversation.loopId === undefined) return ALLOW;
  const command = stringOrEmpty(input.command);
  const isWakeUp = host === 'kimi-cli' && input.run_in_background && /\bsleep\b/i.test(command);
  // The verdict must be about the files as they are.
  if (claimInReview(ownLoop(context)?.loop) && !isWakeUp)
    return block(note('review-under-way', { carry: '' }));
  noteTool(context, name, stringOrEmpty(input.path), command);
  if ((command + stringOrEmpty(input.path)).includes(STATE_FILE_NAME)) expectWrite(context);
  else if (conversation.background) conversation.background.isLastAct = false;
  if (isWakeUp) conversation.turn.hasSetWakeUp = true;
  return ALLOW;
}
