import skillFile from '../../skills/omk-ralph/SKILL.md';
import { cancelLoop, resumeLoop, startLoop } from '../control/commands.ts';
import { readStatus } from '../control/status.ts';
import { statusText } from '../control/status-text.ts';
import { RalphError } from '../loop/error.ts';
import { commandWord, parseInvocation } from '../loop/invocation.ts';
import { isLive, type Loop } from '../loop/loop.ts';
import { briefing } from '../prompt/loop-prompts.ts';
import { note, paragraphs } from '../prompt/template.ts';
import { isTurnCounted } from './conversation.ts';
import { carryNote } from './goal-notes.ts';
import { runGoal } from './on-turn.ts';
import type { EventOf } from './payload.ts';
import { forgetWrite } from './pending-write.ts';
import { ALLOW, type Answer, isHalted, ownLoop, pauseLoop, type Scene, standDown, workOn } from './scene.ts';
import { blameMainAgent } from './subagents.ts';

/** The skills that start a loop, and the `source_skill` that each gives it. */
export const LOOP_SKILLS = new Map([
  ['omk-ralph', undefined],
  ['ultrawork', 'ultrawork'],
]);
const GOAL_RESUME_PROMPT = 'Resume the active goal.';

type Outcome = { kind: 'started' | 'resumed'; loop: Loop } | { kind: 'answer'; text: string };

export function onPrompt(scene: Scene, { parts }: EventOf<'prompt'>): Answer {
  const { conversation, host } = scene;
  const text = parts.join('\n').trim();
  if (host === 'kimi-cli' && !isUsersPrompt(scene, text)) return ALLOW;
  // Where a prompt names several skills, Kimi puts their bodies first, as parts of their own.
  const typed = parts.find(
    (part) => part && !/^User activated the skill "[^\n]*\n\n<skill-loaded /.test(part),
  );
  const [, skill = '', args = ''] = /^\s*\/skill:(\S+)(.*)$/s.exec(typed ?? '') ?? [];

  beginTurn(scene, text === GOAL_RESUME_PROMPT);
  if (text === GOAL_RESUME_PROMPT) return onGoalResume(scene);
  if (host === 'kimi-cli' && !skill && /^\/[\w-]+(\s|$)/.test(text)) conversation.turn.origin = 'builtin';
  if (!LOOP_SKILLS.has(skill)) return ALLOW;

  const outcome = runCommand(scene, skill, args);
  if (host === 'kimi-cli') return answerAtStop(scene, outcome);
  if (outcome.kind === 'answer') {
    conversation.turn.command = { kind: 'no_work' };
    return { kind: 'inform', text: note('answer', { text: outcome.text }) };
  }
  // `kimi -p` does not load the skill.
  const instructions = paragraphs([
    skillFile.replace(/^---\n.*?\n---\n/s, '').trim(),
    briefing(outcome.kind, outcome.loop, carryNote(scene, outcome.loop)),
    LOOP_SKILLS.get(skill) && note('load-skill', { skill }),
  ]);
  return { kind: 'inform', text: instructions };
}

/** In the terminal and in editors, a slash command shows only as the start of a turn, which takes no answer. */
export function onSkillTurn(scene: Scene, { skill, args }: EventOf<'skill_turn'>): Answer {
  beginTurn(scene, false);
  return LOOP_SKILLS.has(skill) ? answerAtStop(scene, runCommand(scene, skill, args)) : ALLOW;
}

function onGoalResume(scene: Scene): Answer {
  const { conversation, desk } = scene;
  if (conversation.goal.kind !== 'idle') return ALLOW;
  if (!conversation.mayHaveUsersGoal) {
    runGoal(scene, conversation.goal);
    return ALLOW;
  }
  // Only the agent can see whose goal this is.
  if (desk.sight.kind === 'absent' || !isLive(desk.sight.loop)) return ALLOW;
  conversation.turn.isGoalInQuestion = true;
  return { kind: 'inform', text: note('goal-whose') };
}

function beginTurn(scene: Scene, isGoalResume: boolean): void {
  const { conversation, desk } = scene;
  blameMainAgent(scene);
  if (isHalted(scene)) standDown(scene);
  const loop = ownLoop(scene)?.loop;
  if (loop?.state.status === 'done' && !isGoalResume) desk.remember({ ...loop, summaryWaived: true });
  conversation.turn = { origin: 'plain', startedAtMs: scene.firedAtMs };
  forgetWrite(scene);
}

/** kimi-cli also submits subagents' briefs and its own reminders, and says nothing of Esc. */
function isUsersPrompt(scene: Scene, text: string): boolean {
  const { conversation } = scene;
  const { subagents, turn } = conversation;
  if (subagents.briefsDue) {
    subagents.briefsDue--;
    return false;
  }
  if (text.startsWith('<system-reminder>')) return false;
  subagents.running = 0;
  const wasCutShort = !isTurnCounted(conversation) && !turn.hasSetWakeUp && !turn.command;
  if (wasCutShort) pauseLoop(scene, 'the turn was interrupted');
  return true;
}

function runCommand(scene: Scene, skill: string, args: string): Outcome {
  const { desk, owner, conversation } = scene;
  conversation.turn.origin = 'ours';
  try {
    const invocation = parseInvocation(args);
    const flags = invocation.options;
    switch (invocation.command) {
      case 'status':
        return { kind: 'answer', text: statusText(readStatus(desk)) };
      case 'cancel':
        return { kind: 'answer', text: cancelLoop(desk) };
      case 'resume':
        return setTo(scene, 'resumed', resumeLoop(desk, flags, owner));
      case 'start': {
        refuseMistakenCommand(scene, invocation.task);
        const request = { task: invocation.task, flags, owner, sourceSkill: LOOP_SKILLS.get(skill) };
        return setTo(scene, 'started', startLoop(desk, { ...request, requester: 'user' }));
      }
    }
  } catch (error) {
    if (error instanceof RalphError) return { kind: 'answer', text: error.message };
    throw error;
  }
}

/** "resume, the key is in .env" is a task by the rules, and would replace the very loop that it means. */
function refuseMistakenCommand({ desk: { sight } }: Scene, task: string): void {
  const word = commandWord(task)?.word;
  if (!word || sight.kind === 'absent' || sight.loop.state.status === 'done') return;
  throw new RalphError(
    'usage',
    `Nothing was changed: there is an unfinished loop, and "${word}" takes no other words. Type \`/skill:omk-ralph ${word}\` alone, or begin a new task with another word.`,
  );
}

function setTo(scene: Scene, kind: 'started' | 'resumed', loop: Loop): Outcome {
  const { conversation } = scene;
  const { goal } = conversation;
  // The user may have changed their mind, or dropped their own goal, which no hook is told of.
  if (goal.kind === 'declined' || goal.kind === 'foreign') {
    conversation.mayHaveUsersGoal ||= goal.kind === 'foreign';
    conversation.goal = { kind: 'none' };
  }
  // Kimi blocks a goal at its turn budget without telling any hook, and resuming a running one is harmless.
  if (kind === 'resumed' && goal.kind === 'open') goal.kind = 'idle';
  workOn(scene, loop);
  return { kind, loop };
}

function answerAtStop({ conversation }: Scene, outcome: Outcome): Answer {
  if (outcome.kind === 'answer') conversation.turn.command = { kind: 'no_work', answer: outcome.text };
  if (outcome.kind === 'resumed') conversation.turn.command = { kind: 'resume' };
  return ALLOW;
}
