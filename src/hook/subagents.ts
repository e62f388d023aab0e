import { milliseconds } from 'date-fns/milliseconds';
import { pauseMessage } from '../notify/message.ts';
import { type HookContext, pauseLoop } from './context.ts';
import type { Subagents } from './conversation.ts';
import { leaveMessage } from './leave-process.ts';
import type { EventOf } from './payload.ts';

// A subagent's Stop, StopFailure and Interrupt look like the main agent's. All that can be done
// is to count subagents, and to leave a stop alone while it may be one of theirs.

/** Kimi ends a subagent after two hours, so a count older than this has missed an event. */
const LONGEST_RUN_MS = milliseconds({ hours: 2, minutes: 5 });
const PATIENCE_MS = milliseconds({ minutes: 30 });

export function mayBeSubagent({ conversation: { subagents }, firedAtMs }: HookContext): boolean {
  const isCounted = subagents.running > 0 || (subagents.doubts ?? 0) > 0;
  return isCounted && firedAtMs - subagents.lastStartedAtMs < LONGEST_RUN_MS;
}

/** Turns that only wait for a subagent are not stagnant, within reason. */
export function isWaitingForSubagent({ conversation: { subagents }, firedAtMs }: HookContext): boolean {
  return subagents.running > 0 && firedAtMs - subagents.lastStartedAtMs < PATIENCE_MS;
}

export function onSubagentStart(context: HookContext, event: EventOf<'subagent_start'>): void {
  const { subagents, goalStoppedAtMs = 0 } = context.conversation;
  if (event.mayBeFollowUp && mayBeSubagent(context)) return;
  if (event.toldBy && !isNewStart(subagents, event.toldBy)) return;
  // It failed at once, and that has overtaken this. The next goal turn lifts the pause that it caused.
  if (context.firedAtMs < goalStoppedAtMs) return;
  subagents.running = mayBeSubagent(context) ? subagents.running + 1 : 1;
  subagents.lastStartedAtMs = context.firedAtMs;
  if (context.host === 'kimi-cli') subagents.briefsDue = (subagents.briefsDue ?? 0) + 1;
}

/** Rules from an earlier install tell of each start twice, by its turn and by SubagentStart, in either order. */
function isNewStart(subagents: Subagents, toldBy: 'turn' | 'start'): boolean {
  subagents.starts ??= { turn: 0, start: 0 };
  const known = Math.max(subagents.starts.turn, subagents.starts.start);
  subagents.starts[toldBy]++;
  return subagents.starts[toldBy] > known;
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
  if (subagents.running > 0 && mayBeSubagent(context)) {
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
function reportPause({ tx, conversation, owner }: HookContext, cause: string): void {
  const { loop, place } = tx;
  if (
    !loop ||
    loop.id !== conversation.loopId ||
    !('owner' in loop.stage) ||
    loop.stage.owner.id !== owner.id
  )
    return;
  tx.remember({ ...loop, stage: { kind: 'paused', owner, cause } });
  tx.alsoWrite(() => leaveMessage(pauseMessage(place.project, loop.task, cause)));
}

/** Kimi has told the main agent that a background subagent failed. This can overtake the abort itself. */
export function onSubagentLost(context: HookContext): void {
  const { subagents } = context.conversation;
  if (subagents.running > 0 || subagents.doubts) subagents.doubts = (subagents.doubts ?? 0) - 1;
  forgetBackground(context);
}

/** A goal turn shows that the main agent was not aborted, and that no foreground subagent is left. */
export function blameSubagents(context: HookContext): void {
  const { subagents } = context.conversation;
  if (!subagents.hasBackground && subagents.lastStartedAtMs <= context.firedAtMs) subagents.running = 0;
  subagents.doubts = undefined;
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
  if (!mayBeSubagent(context)) context.conversation.subagents.hasBackground = undefined;
}
