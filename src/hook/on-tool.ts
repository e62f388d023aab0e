import { CHANGING_TOOLS } from '../../hooks/rules.ts';
import { note } from '../prompt/template.ts';
import { closeRequest, whyHalted } from './goal-notes.ts';
import { noteTool } from './iteration-log.ts';
import { onCreateGoal, onSetBudget, onUpdateGoal, STATE_FILE_NAME } from './on-goal-tool.ts';
import { LOOP_SKILLS } from './on-prompt.ts';
import { onSkillCall } from './on-skill-call.ts';
import { holdToLimits, noticeWakeUp } from './on-turn.ts';
import { asText, type EventOf, type ToolInput } from './payload.ts';
import { expectWrite, upholdEnding } from './pending-write.ts';
import {
  ALLOW,
  type Answer,
  block,
  isHalted,
  type Reply,
  refuseOnce,
  type Scene,
  takeLoop,
} from './scene.ts';
import { mayBeSubagent } from './subagents.ts';

export function onTool(scene: Scene, event: EventOf<'tool'>): Reply {
  const { name, input } = event;
  upholdEnding(scene);
  noticeWakeUp(scene);
  switch (name) {
    case 'UpdateGoal':
      return onUpdateGoal(scene, input.status);
    case 'SetGoalBudget':
      return onSetBudget(scene);
    case 'CreateGoal':
      return refuseWork(scene) ?? onCreateGoal(scene, event);
    case 'Skill': {
      const skill = asText(input.skill);
      return LOOP_SKILLS.has(skill)
        ? (refuseWork(scene) ?? onSkillCall(scene, skill, asText(input.args)))
        : ALLOW;
    }
    default:
      return new RegExp(CHANGING_TOOLS).test(name)
        ? (refuseWork(scene) ?? noteChange(scene, name, input))
        : ALLOW;
  }
}

function refuseWork(scene: Scene): Answer | undefined {
  const { conversation } = scene;
  const isMainAgent = !mayBeSubagent(scene);
  if (conversation.turn.command?.kind === 'no_work' && isMainAgent) return block(note('answer-coming'));
  if (conversation.loopId === undefined) return undefined;

  const own = takeLoop(scene);
  if (own) holdToLimits(scene, own);
  if (isHalted(scene)) {
    const isGoalOpen = conversation.goal.kind === 'open';
    if (isGoalOpen && isMainAgent) return block(closeRequest(scene));
    return block(note('halted', { why: whyHalted(scene), close: isGoalOpen ? note('halted-close') : '' }));
  }
  // It may be a hand edit with a typo, which the agent's next write would wipe out unread.
  const problem = isMainAgent && own?.loop.repairs === 0 && own.problem;
  return problem ? refuseOnce(scene, 'read-state-first', { problem }) : undefined;
}

function noteChange(scene: Scene, name: string, input: ToolInput): Answer {
  const { conversation, host } = scene;
  if (conversation.loopId === undefined) return ALLOW;
  noteTool(scene, name, asText(input.path));
  const command = asText(input.command);
  if ((command + asText(input.path)).includes(STATE_FILE_NAME)) expectWrite(scene);
  const isWakeUp = host === 'kimi-cli' && input.run_in_background && /\bsleep\b/i.test(command);
  if (isWakeUp) conversation.turn.hasSetWakeUp = true;
  return ALLOW;
}
