import { milliseconds } from 'date-fns/milliseconds';
import type { EventOf } from './payload.ts';
import { pauseLoop, type Scene } from './scene.ts';

// A subagent's Stop, StopFailure and Interrupt look like the main agent's. All that can be done
// is to count subagents, and to leave a stop alone while it may be one of theirs.

/** Kimi ends a subagent after two hours, so a count older than this has missed an event. */
const LONGEST_RUN_MS = milliseconds({ hours: 2, minutes: 5 });
const PATIENCE_MS = milliseconds({ minutes: 30 });

export function mayBeSubagent({ conversation: { subagents }, firedAtMs }: Scene): boolean {
  const isCounted = subagents.running > 0 || (subagents.doubts ?? 0) > 0;
  return isCounted && firedAtMs - subagents.lastStartedAtMs < LONGEST_RUN_MS;
}

/** Turns that only wait for a subagent are not stagnant, within reason. */
export function isWaitingForSubagent({ conversation: { subagents }, firedAtMs }: Scene): boolean {
  return subagents.running > 0 && firedAtMs - subagents.lastStartedAtMs < PATIENCE_MS;
}

export function onSubagentStart(scene: Scene): void {
  const { subagents, goalStoppedAtMs = 0 } = scene.conversation;
  // It failed at once, and that has overtaken this. The next goal turn lifts the pause that it caused.
  if (scene.firedAtMs < goalStoppedAtMs) return;
  subagents.running = mayBeSubagent(scene) ? subagents.running + 1 : 1;
  subagents.lastStartedAtMs = scene.firedAtMs;
  if (scene.host === 'kimi-cli') subagents.briefsDue = (subagents.briefsDue ?? 0) + 1;
}

export function onSubagentStop(scene: Scene): void {
  const { subagents } = scene.conversation;
  // One more has finished than were thought to be running.
  if (subagents.running === 0) blameMainAgent(scene);
  subagents.running = Math.max(0, subagents.running - 1);
  forgetBackground(scene);
}

export function onAbort(scene: Scene, { cause, isStepCap }: EventOf<'abort'>): void {
  const { conversation } = scene;
  const { subagents } = conversation;
  if (subagents.running > 0 && mayBeSubagent(scene)) {
    // The main agent waits for a foreground subagent, so only beside a background one can it abort alone.
    subagents.running--;
    if (subagents.hasBackground) subagents.doubts = (subagents.doubts ?? 0) + 1;
  } else if (!isStepCap || conversation.goal.kind !== 'open') {
    if (conversation.turn.origin === 'plain') conversation.mayHaveUsersGoal = true;
    pauseLoop(scene, cause);
  }
}

/** Kimi has told the main agent that a background subagent failed. This can overtake the abort itself. */
export function onSubagentLost(scene: Scene): void {
  const { subagents } = scene.conversation;
  if (subagents.running > 0 || subagents.doubts) subagents.doubts = (subagents.doubts ?? 0) - 1;
  forgetBackground(scene);
}

/** A goal turn shows that the main agent was not aborted. */
export function blameSubagents(scene: Scene): void {
  scene.conversation.subagents.doubts = undefined;
  forgetBackground(scene);
}

/** Settles a doubt the other way: the main agent was aborted, and the subagent ran on. */
export function blameMainAgent(scene: Scene): void {
  const { subagents, goal } = scene.conversation;
  if ((subagents.doubts ?? 0) > 0) {
    // Without a goal this is only a guess, and a count that is too high would silence every stop.
    if (goal.kind === 'open') subagents.running++;
    pauseLoop(scene, 'the turn was interrupted');
  }
  subagents.doubts = undefined;
}

function forgetBackground(scene: Scene): void {
  if (!mayBeSubagent(scene)) scene.conversation.subagents.hasBackground = undefined;
}
