import { RalphError, UsageError } from '../base/error.ts';
import { cancelLoop, resumeLoop, startLoop } from '../control/commands.ts';
import { readWhatNext } from '../control/project-view.ts';
import { readStatus } from '../control/status.ts';
import { statusText } from '../control/status-text.ts';
import { steerLoop } from '../control/steer.ts';
import { trustIfUsed, unenforceableBudgetText } from '../control/terms.ts';
import { commandWord, type Invocation, withoutOptions } from '../loop/invocation.ts';
import { isLive, isUnfinished, type Loop } from '../loop/loop.ts';
import { withoutEarlierClaim } from '../loop/messages.ts';
import { hasBudget } from '../loop/usage.ts';
import { resumePrompt, startPrompt } from '../prompt/loop-prompts.ts';
import { note } from '../prompt/template.ts';
import { ALLOW, type Answer } from './answer.ts';
import {
  assertLocal,
  type HookContext,
  isHalted,
  loopKeptHere,
  ownLoop,
  pauseLoop,
  sessionOf,
  standDown,
  workOn,
} from './context.ts';
import { isCommand, isTurnCounted } from './conversation.ts';
import { guidanceFor } from './goal-notes.ts';
import { markTold, recordUserMessage } from './messages.ts';
import { runGoal } from './on-turn.ts';
import type { EventOf } from './payload.ts';
import { forgetWrite } from './pending-write.ts';
import {
  invocationOf,
  LOOP_SKILLS,
  requestFor,
  requestIn,
  type SkillRequest,
  typedIn,
} from './skill-request.ts';
import { blameMainAgent } from './subagents.ts';

const GOAL_RESUME_PROMPT = 'Resume the active goal.';

type LoopResult = { kind: 'started' | 'resumed'; loop: Loop };
type CommandResult = LoopResult | { kind: 'answer'; text: string };

export function onPrompt(context: HookContext, { parts }: EventOf<'prompt'>): Answer {
  const { conversation, host } = context;
  const text = parts.join('\n').trim();
  if (host === 'kimi-cli' && !isUsersPrompt(context, text)) return ALLOW;
  beginTurn(context, text === GOAL_RESUME_PROMPT);
  if (text === GOAL_RESUME_PROMPT) return onGoalResume(context);
  if (host === 'kimi-cli' && /^\/[\w-]+(\s|$)/.test(text)) {
    conversation.turn.origin = { kind: 'builtin' };
    return ALLOW;
  }
  const request = requestIn(parts, context.tx.place.home);
  if (!request) {
    recordUserMessage(context, typedIn(parts));
    return ALLOW;
  }

  const outcome = runCommand(context, request);
  if (host === 'kimi-cli') return answerAtStop(context, outcome);
  if (outcome.kind === 'answer') return answerCommand(context, true, outcome.text);
  return { kind: 'inform', text: instructionsFor(context, request, outcome) };
}

/** The user reads these too, below the loop's announcement. */
function instructionsFor(
  context: HookContext,
  { skill, form }: SkillRequest,
  { kind, loop }: LoopResult,
): string {
  const guidance = guidanceFor(context, loop);
  if (kind === 'resumed') {
    markTold(context, loop);
    return resumePrompt(loop, guidance);
  }
  if (form === 'loaded')
    return note('started-by-skill', {
      carry: context.conversation.goal.kind === 'none' ? '' : guidance.carry,
    });
  return [startPrompt(loop, guidance), LOOP_SKILLS.get(skill) && note('load-skill', { skill })]
    .filter(Boolean)
    .join('\n');
}

/** In the terminal and in editors, a slash command shows only as the start of a turn, which takes no answer. */
export function onSkillTurn(context: HookContext, { skill, args, turnId }: EventOf<'skill_turn'>): Answer {
  context.conversation.lastTurnId = turnId;
  beginTurn(context, false);
  const request = requestFor(skill, args, 'loaded');
  return request ? answerAtStop(context, runCommand(context, request)) : ALLOW;
}

/** Only Kimi Code's prompt takes an answer. Otherwise it waits for the stop. */
export function answerCommand(context: HookContext, isPrompt: boolean, text: string): Answer {
  if (!isPrompt || context.host === 'kimi-cli') return answerAtStop(context, { kind: 'answer', text });
  context.conversation.turn.origin = { kind: 'answer' };
  return { kind: 'inform', text: note('answer', { text }) };
}

function onGoalResume(context: HookContext): Answer {
  const { conversation, tx } = context;
  if (conversation.goal.kind !== 'idle') return ALLOW;
  if (!conversation.mayHaveUsersGoal) {
    runGoal(context, conversation.goal);
    return ALLOW;
  }
  // Only the agent can see whose goal this is.
  if (!tx.loop || !isLive(tx.loop)) return ALLOW;
  conversation.turn.isGoalInQuestion = true;
  return { kind: 'inform', text: note('goal-whose') };
}

function beginTurn(context: HookContext, isGoalResume: boolean): void {
  const { conversation, tx } = context;
  blameMainAgent(context);
  if (isHalted(context)) standDown(context);
  const loop = ownLoop(context)?.loop;
  if (loop?.state.status === 'done' && !isGoalResume) tx.remember({ ...loop, summaryWaived: true });
  conversation.turn = { origin: { kind: 'plain' }, startedAtMs: context.firedAtMs };
  conversation.spin = undefined;
  if (loopKeptHere(context)?.stage.kind !== 'paused') conversation.footer = undefined;
  forgetWrite(context);
}

/** kimi-cli also submits subagents' briefs and its own reminders, and says nothing of Esc. */
function isUsersPrompt(context: HookContext, text: string): boolean {
  const { conversation } = context;
  const { subagents, turn } = conversation;
  if (subagents.briefsDue) {
    subagents.briefsDue--;
    return false;
  }
  if (text.startsWith('<system-reminder>')) return false;
  subagents.running = 0;
  const wasCutShort = !isTurnCounted(conversation) && !turn.hasSetWakeUp && !isCommand(turn);
  if (wasCutShort) pauseLoop(context, 'the turn was interrupted');
  return true;
}

function runCommand(context: HookContext, request: SkillRequest): CommandResult {
  const { tx, owner, conversation } = context;
  conversation.turn.origin = { kind: 'ours' };
  if (request.form !== 'prefix') conversation.isPrint = request.form === 'raw';
  try {
    assertLocal(context);
    const invocation = disambiguate(context, invocationOf(request), request);
    const flags = invocation.options;
    const isWork = invocation.command !== 'status' && invocation.command !== 'cancel';
    if (isWork && hasBudget(flags) && !sessionOf(context))
      throw new UsageError(unenforceableBudgetText('This Kimi'));
    switch (invocation.command) {
      case 'status':
        return { kind: 'answer', text: statusText(readStatus(tx)) };
      case 'cancel':
        return { kind: 'answer', text: cancelLoop(tx) };
      case 'resume':
        return beginWork(context, 'resumed', resumeLoop(tx, flags, owner), invocation.text);
      case 'steer':
        return {
          kind: 'answer',
          text: [steerLoop(tx, invocation.text), readWhatNext(tx)].filter(Boolean).join(' '),
        };
      case 'start': {
        const sourceSkill = LOOP_SKILLS.get(request.skill);
        const loop = startLoop(tx, { task: invocation.task, flags, owner, sourceSkill, requester: 'user' });
        tx.alsoWrite(() => trustIfUsed(tx.place, flags));
        return beginWork(context, 'started', loop);
      }
    }
  } catch (error) {
    if (error instanceof RalphError) return { kind: 'answer', text: error.message };
    throw error;
  }
}

/** "resume, the key is in .env" is a task by the rules, and would replace the very loop that it means. */
function disambiguate(context: HookContext, invocation: Invocation, { parts }: SkillRequest): Invocation {
  const { loop } = context.tx;
  // The user has pressed Esc only to be able to type it.
  if (invocation.command === 'steer' && invocation.text && loopKeptHere(context))
    return { ...invocation, command: 'resume' };
  const mayBeSlip = invocation.command === 'start' && loop && loop.state.status !== 'done';
  const word = mayBeSlip && [invocation.task, ...parts].map(commandWord).find(Boolean)?.word;
  if (invocation.command === 'resume' || (word === 'resume' && loop && isUnfinished(loop))) {
    const words = parts.map(withoutOptions).map((part) => commandWord(part)?.rest ?? part);
    return { command: 'resume', text: words.join(' ').trim(), options: invocation.options };
  }
  if (!word) return invocation;
  throw new UsageError(
    `Nothing was changed: there is an unfinished loop, and "${word}" takes no other words. Type \`/skill:omk-ralph ${word}\` alone, or begin a new task with another word.`,
  );
}

function beginWork(
  context: HookContext,
  kind: 'started' | 'resumed',
  loop: Loop,
  message = '',
): CommandResult {
  const { conversation } = context;
  const { goal } = conversation;
  // The user may have changed their mind, or dropped their own goal, which no hook is told of.
  if (goal.kind === 'declined' || goal.kind === 'foreign') {
    conversation.mayHaveUsersGoal ||= goal.kind === 'foreign';
    conversation.goal = { kind: 'none' };
  }
  // Kimi blocks a goal at its turn budget without telling any hook, and resuming a running one is harmless.
  if (kind === 'resumed' && goal.kind === 'open') goal.kind = 'idle';
  workOn(context, loop);
  if (message) context.tx.publish(withoutEarlierClaim(loop));
  recordUserMessage(context, message);
  return { kind, loop: context.tx.loop ?? loop };
}

function answerAtStop({ conversation }: HookContext, outcome: CommandResult): Answer {
  if (outcome.kind === 'answer') conversation.turn.origin = { kind: 'answer', text: outcome.text };
  if (outcome.kind === 'resumed') conversation.turn.origin = { kind: 'resume' };
  return ALLOW;
}
