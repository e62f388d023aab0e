import { CHANGING_TOOLS } from '../../hooks/rules.ts';
import { startLoop } from '../control/commands.ts';
import { RalphError } from '../loop/error.ts';
import { parseInvocation } from '../loop/invocation.ts';
import { isLive } from '../loop/loop.ts';
import { note } from '../prompt/template.ts';
import { closeRequest, whyHalted } from './goal-notes.ts';
import { onCreateGoal, onSetBudget, onUpdateGoal, STATE_FILE_NAME } from './on-goal-tool.ts';
import { LOOP_SKILLS } from './on-prompt.ts';
import { holdToLimits, noticeWakeUp } from './on-turn.ts';
import { asText, type EventOf, type ToolInput } from './payload.ts';
import {
  ALLOW,
  type Answer,
  block,
  isHalted,
  type Reply,
  type Scene,
  takeLoop,
  upholdCancel,
  workOn,
} from './scene.ts';
import { mayBeSubagent } from './subagents.ts';

export function onTool(scene: Scene, event: EventOf<'tool'>): Reply {
  const { name, input } = event;
  upholdCancel(scene);
  noticeWakeUp(scene);
  switch (name) {
    case 'UpdateGoal':
      return onUpdateGoal(scene, input.status);
    case 'SetGoalBudget':
      return onSetBudget(scene);
    case 'CreateGoal':
      return refuseWork(scene) ?? onCreateGoal(scene, event);
    case 'Skill':
      return LOOP_SKILLS.has(asText(input.skill)) ? (refuseWork(scene) ?? onSkill(scene, input)) : ALLOW;
    default:
      return new RegExp(CHANGING_TOOLS).test(name) ? (refuseWork(scene) ?? noteChange(scene, input)) : ALLOW;
  }
}

function refuseWork(scene: Scene): Answer | undefined {
  const { conversation } = scene;
  const isMainAgent = !mayBeSubagent(scene);
  if (conversation.turn.command?.kind === 'no_work' && isMainAgent) return block(note('answer-coming'));
  if (conversation.loopId === undefined) return undefined;

  const own = takeLoop(scene);
  if (own) holdToLimits(scene, own, false);
  if (!isHalted(scene)) return undefined;
  if (conversation.goal.kind === 'open' && isMainAgent) return block(closeRequest(scene));
  return block(note('halted', { why: whyHalted(scene) }));
}

function noteChange({ conversation, host }: Scene, input: ToolInput): Answer {
  if (conversation.loopId === undefined) return ALLOW;
  const command = asText(input.command);
  if ((command + asText(input.path)).includes(STATE_FILE_NAME)) conversation.isWritingState = true;
  if (host === 'kimi-cli' && input.run_in_background && /\bsleep\b/i.test(command))
    conversation.turn.hasSetWakeUp = true;
  return ALLOW;
}

/** The model's own choice of the skill starts a loop only where there is none. */
function onSkill(scene: Scene, input: ToolInput): Answer {
  const { desk, owner } = scene;
  const { sight } = desk;
  if (mayBeSubagent(scene) || (sight.kind === 'present' && isLive(sight.loop))) return ALLOW;
  try {
    const invocation = parseInvocation(asText(input.args));
    if (invocation.command !== 'start') throw new RalphError('refused', 'No loop was started.');
    const { task, options: flags } = invocation;
    const sourceSkill = LOOP_SKILLS.get(asText(input.skill));
    workOn(scene, startLoop(desk, { task, flags, requester: 'agent', owner, sourceSkill }));
    return ALLOW;
  } catch (error) {
    if (error instanceof RalphError) return block(note('skill-refused', { problem: error.message }));
    throw error;
  }
}
