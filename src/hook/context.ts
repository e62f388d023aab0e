import { durationMs } from '../base/duration.ts';
import { RalphError } from '../base/error.ts';
import { oneLine } from '../base/text.ts';
import { adoptLoop } from '../control/adopt.ts';
import { findSession, remoteOf } from '../kimi/session-files.ts';
import type { ClaimInReview } from '../loop/claim.ts';
import type { Findings } from '../loop/decide.ts';
import { isLive, isOwnedBy, type Loop, type Owner, pause } from '../loop/loop.ts';
import type { Present } from '../loop/observe.ts';
import type { Transaction } from '../store/transaction.ts';
import { type Conversation, endCommand, isOurs } from './conversation.ts';
import type { Payload } from './payload.ts';

/** All that a handler works on. It changes `conversation` in place. */
export interface HookContext {
  tx: Transaction;
  findings: Findings;
  /** When the checks of a claim must be over. */
  deadlineMs: number;
  conversation: Conversation;
  owner: Owner;
  host: Payload['host'];
  isTitled: boolean;
  /** How this stop's last wait for background commands has ended, and which files changed in it. */
  wait?: { ending: 'over' | 'timed_out' | 'probed'; files: string[] };
  /** The claim whose review this hook has waited for. Without an outcome, that is still under way. */
  inReview?: ClaimInReview;
  /** When Kimi started this hook. Events that it does not await can reach the lock in another order. */
  firedAtMs: number;
}

/** The loop, if it is running in this conversation. */
export function ownLoop({ tx: { observation }, owner }: HookContext): Present | undefined {
  return observation.kind === 'present' && isOwnedBy(observation.loop, owner.id) ? observation : undefined;
}

/** The same, or the loop that has been paused in this conversation. */
export function loopKeptHere({ tx: { loop }, owner }: HookContext): Loop | undefined {
  return loop && 'owner' in loop.stage && loop.stage.owner.id === owner.id ? loop : undefined;
}

/** The loop that the agent was working on has ended, vanished or gone elsewhere, and the agent has yet to stop. */
export function isHalted(context: HookContext): boolean {
  return context.conversation.loopId !== undefined && !ownLoop(context);
}

/** Adopts the loop if it has no owner, and returns it if it is now this conversation's. */
export function takeLoop(context: HookContext): Present | undefined {
  if (context.tx.loop?.stage.kind === 'waiting' && !remoteFor(context)) adoptLoop(context.tx, context.owner);
  const own = ownLoop(context);
  if (own) workOn(context, own.loop);
  return own;
}

export function workOn({ conversation }: HookContext, { id }: Loop): void {
  if (conversation.loopId !== id && conversation.background) conversation.background.waitedMs = 0;
  conversation.promptsAway = undefined;
  conversation.lastLoopId = id;
  conversation.loopId = id;
  if (conversation.goal.kind === 'open') conversation.goal.loopId = id;
}

/** Puts on record what was done to the file since the hook last looked. */
export function recordEdits(context: HookContext): void {
  const { tx, owner } = context;
  const { observation, record } = tx;
  if (observation.kind === 'absent') {
    if (observation.orphan) tx.remember(observation.orphan);
  } else if (observation.kind === 'present' && record && isOwnedBy(record, owner.id)) {
    if (isLive(observation.loop)) tx.remember(observation.loop);
    else tx.publish(observation.loop);
  }
}

/** An agent writes only the fields that it has something to say in, and the user must find a `status` to edit. */
export function completeStateFile(context: HookContext): void {
  const { tx } = context;
  const [own, { file }] = [ownLoop(context), tx.stateFile];
  const isPartial = file.kind === 'ours' && !('status' in file.fields && 'task' in file.fields);
  if (own && !own.problem && isPartial && own.loop.state.status === 'active') tx.publish(own.loop);
}

/** The agent is no longer working on the loop, and Kimi starts no more turns for our goal. */
export function standDown(context: HookContext): void {
  const { conversation } = context;
  conversation.loopId = undefined;
  if (conversation.stateWrite) conversation.stateWrite = { kind: 'unwatched' };
  if (!isOurs(conversation.goal)) return;
  conversation.goal.kind = 'idle';
  conversation.goalStoppedAtMs = context.firedAtMs;
}

export function pauseLoop(context: HookContext, cause: string): void {
  const own = ownLoop(context);
  if (own) context.tx.remember(pause(own.loop, cause));
  endCommand(context.conversation);
  standDown(context);
}

export function isPrint({ conversation, isTitled }: HookContext): boolean {
  return conversation.isPrint ?? !isTitled;
}

export function checkTimeMs({ options }: Loop, deadlineMs: number): number {
  const leftMs = Math.max(0, deadlineMs - Date.now());
  return options.check_timeout ? Math.min(leftMs, durationMs(options.check_timeout)) : leftMs;
}

export function sessionOf({ conversation, owner, host }: HookContext): string | undefined {
  if (host === 'kimi-code') conversation.session ??= findSession(owner.id);
  return conversation.session;
}

/** Kimi runs hooks on its own machine, in a folder that is not the one which the agent works in. */
export function assertLocal(context: HookContext): void {
  const remote = remoteFor(context);
  if (remote)
    throw new RalphError(
      `No loop can run in this session: its files are in "${oneLine(remote, 64)}", and Kimi runs hooks on this machine, where they cannot be checked. Install omk-ralph there, and start Kimi there.`,
    );
}

function remoteFor(context: HookContext): string | undefined {
  const session = sessionOf(context);
  return session && remoteOf(session);
}
