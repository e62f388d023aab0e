import { milliseconds } from 'date-fns/milliseconds';
import { type SubagentActivity, subagentActivity, whoseTurn } from '../kimi/session-files.ts';
import { withoutReview } from '../loop/loop.ts';
import { pauseMessage } from '../notify/message.ts';
import { type HookContext, loopKeptHere, pauseLoop, sessionOf } from './context.ts';
import { notifyDetached } from './detached.ts';
import type { EventOf } from './payload.ts';

// A subagent's Stop, StopFailure and Interrupt look like the main agent's, so a stop is left alone while
// it may be a subagent's. Kimi's logs say whether one is at work. Where they cannot be read, and for an
// abort, which may come before or after its line in the log, there is only our count of starts and ends.

/** Kimi ends a subagent after two hours, so a count older than this has missed an event. */
const LONGEST_RUN_MS = milliseconds({ hours: 2, minutes: 5 });
const MAX_WAIT_MS = milliseconds({ minutes: 30 });
/** By then the hook has heard of a subagent's end, if it ever will. */
const LONGEST_EVENT_DELAY_MS = milliseconds({ seconds: 10 });

export function mayBeSubagent(context: HookContext): boolean {
  return readLogs(context)?.isInTurn ?? isCounted(context);
}

/** Where a stop comes after its turn, a subagent's log no longer shows that one at work. */
export function isSubagentsStop(context: HookContext, endedTurnId?: number): boolean {
  const hasHadAny = context.conversation.subagents.logsSinceMs !== undefined;
  const session = hasHadAny && endedTurnId !== undefined && sessionOf(context);
  const agent = session && whoseTurn(session, endedTurnId);
  return (Boolean(agent) && agent !== 'main') || mayBeSubagent(context);
}

function readLogs(context: HookContext): SubagentActivity | undefined {
  const { logsSinceMs } = context.conversation.subagents;
  if (logsSinceMs === undefined) return undefined;
  const session = sessionOf(context);
  const sinceMs = Math.max(logsSinceMs, context.firedAtMs - LONGEST_RUN_MS);
  return session ? subagentActivity(session, sinceMs) : undefined;
}

function isCounted({ conversation: { subagents }, firedAtMs }: HookContext): boolean {
  const hasAny = subagents.running > 0 || (subagents.doubts ?? 0) > 0;
  return hasAny && firedAtMs - subagents.lastStartedAtMs < LONGEST_RUN_MS;
}

/** The count runs high: a subagent whose last reply is empty or cut off ends without an event. */
export function correctCount(context: HookContext): void {
  const { subagents } = context.conversation;
  if (subagents.running === 0) return;
  const logs = readLogs(context);
  if (logs && !logs.isInTurn && context.firedAtMs - logs.lastAtMs > LONGEST_EVENT_DELAY_MS)
    subagents.running = 0;
}

/** Turns that only wait for a subagent are not stagnant, within reason. */
export function isWaitingForSubagent({ conversation: { subagents }, firedAtMs }: HookContext): boolean {
  return subagents.running > 0 && firedAtMs - subagents.lastStartedAtMs < MAX_WAIT_MS;
}

export function onSubagentStart(context: HookContext): void {
  const { subagents, turn, goalStoppedAtMs = 0 } = context.conversation;
  subagents.logsSinceMs ??= turn.startedAtMs;
  // It failed at once, and that has overtaken this. The next goal turn lifts the pause that it caused.
  if (context.firedAtMs < goalStoppedAtMs) return;
  subagents.running = isCounted(context) ? subagents.running + 1 : 1;
  subagents.lastStartedAtMs = context.firedAtMs;
  if (context.host === 'kimi-cli') subagents.briefsDue = (subagents.briefsDue ?? 0) + 1;
}

export function onSubagentStop(context: HookContext): void {
  const { subagents } = context.conversation;
  // One more has finished than were thought to be running.
  if (subagents.running === 0) blameMainAgent(context);
  subagents.running = Math.max(0, subagents.running - 1);
  forgetBackground(context);
}

export function onAbort(context: HookContext, { cause, why }: EventOf<'abort'>): void {
  const { conversation } = context;
  const { subagents } = conversation;
  correctCount(context);
  if (subagents.asides) {
    // Esc closes a `/btw` question, and the goal runs on.
    subagents.asides--;
  } else if (subagents.running > 0 && isCounted(context)) {
    // The main agent waits for a foreground subagent, so only beside a background one can it abort alone.
    subagents.running--;
    if (subagents.hasBackground) subagents.doubts = (subagents.doubts ?? 0) + 1;
  } else if (why !== 'step_cap' || conversation.goal.kind !== 'open') {
    if (conversation.turn.origin.kind === 'plain') conversation.mayHaveUsersGoal = true;
    if (why !== 'user') reportPause(context, cause);
    pauseLoop(context, cause);
  }
}

/** `kimi -p` has often exited by now, which has paused the loop for a less useful reason. */
function reportPause(context: HookContext, cause: string): void {
  const { tx, conversation, owner } = context;
  const loop = loopKeptHere(context);
  if (!loop || loop.id !== conversation.loopId) return;
  tx.remember({ ...withoutReview(loop), stage: { kind: 'paused', owner, cause } });
  tx.alsoWrite(() => notifyDetached(pauseMessage(tx.place.project, loop.task, cause)));
}

/** Kimi has told the main agent that a background subagent failed. This can overtake the abort itself. */
export function onSubagentLost(context: HookContext): void {
  const { subagents } = context.conversation;
  if (subagents.running > 0 || subagents.doubts) subagents.doubts = (subagents.doubts ?? 0) - 1;
  forgetBackground(context);
}

/** A goal turn shows that the main agent was not aborted. */
export function blameSubagents(context: HookContext): void {
  context.conversation.subagents.doubts = undefined;
  forgetBackground(context);
}

/** Ends a doubt the other way: the main agent was aborted, and the subagent ran on. */
export function blameMainAgent(context: HookContext): void {
  const { subagents, goal } = context.conversation;
  if ((subagents.doubts ?? 0) > 0) {
    // Without a goal this is only a guess, and a count that is too high would silence every stop.
    if (goal.kind === 'open') subagents.running++;
    pauseLoop(context, 'the turn was interrupted');
  }
  subagents.doubts = undefined;
}

function forgetBackground(context: HookContext): void {
  if (!isCounted(context)) context.conversation.subagents.hasBackground = undefined;
}
