import { adoptLoop } from '../control/adopt.ts';
import type { AWAITS_CHECKS, Trial } from '../control/judge.ts';
import { isLive, isOwnedBy, type Loop, type Owner, pause } from '../loop/loop.ts';
import type { Present } from '../loop/observe.ts';
import { note, type Values } from '../prompt/template.ts';
import type { Desk } from '../store/desk.ts';
import { type Conversation, isOurs } from './conversation.ts';
import type { Payload } from './payload.ts';

/** All that a handler works on. It changes `conversation` in place. */
export interface Scene {
  desk: Desk;
  trial: Trial;
  conversation: Conversation;
  owner: Owner;
  host: Payload['host'];
  /** When Kimi started this hook. Events that it does not await can reach the lock in another order. */
  firedAtMs: number;
}

export type Answer = { kind: 'allow' } | { kind: 'block' | 'inform'; text: string };
export type Reply = Answer | typeof AWAITS_CHECKS;

export const ALLOW = { kind: 'allow' } as const;

export function block(text: string): Answer {
  return { kind: 'block', text };
}

/** A refusal that gives way if the agent, having read it, tries again in the same turn. */
export function refuseOnce(
  { conversation: { turn } }: Scene,
  name: string,
  values?: Values,
): Answer | undefined {
  if (turn.refused?.includes(name)) return undefined;
  turn.refused = [...(turn.refused ?? []), name];
  return block(note(name, values));
}

/** The loop, if it is running in this conversation. */
export function ownLoop({ desk: { sight }, owner }: Scene): Present | undefined {
  return sight.kind === 'present' && isOwnedBy(sight.loop, owner.id) ? sight : undefined;
}

/** The loop that the agent was working on has ended, vanished or gone elsewhere, and the agent has yet to stop. */
export function isHalted(scene: Scene): boolean {
  return scene.conversation.loopId !== undefined && !ownLoop(scene);
}

/** Adopts the loop if it has no owner, and returns it if it is now this conversation's. */
export function takeLoop(scene: Scene): Present | undefined {
  adoptLoop(scene.desk, scene.owner);
  const own = ownLoop(scene);
  if (own) workOn(scene, own.loop);
  return own;
}

export function workOn({ conversation }: Scene, { id }: Loop): void {
  conversation.loopId = id;
  if (conversation.goal.kind === 'open') conversation.goal.loopId = id;
}

/** Puts on record what was done to the file since the hook last looked. */
export function catchUp(scene: Scene): void {
  const { desk, owner } = scene;
  const { sight, record } = desk;
  if (sight.kind === 'absent') {
    if (sight.orphan) desk.remember(sight.orphan);
  } else if (record && isOwnedBy(record, owner.id)) {
    if (isLive(sight.loop)) desk.remember(sight.loop);
    else desk.publish(sight.loop);
  }
}

/** The agent is no longer working on the loop, and Kimi starts no more turns for our goal. */
export function standDown(scene: Scene): void {
  const { conversation } = scene;
  conversation.loopId = undefined;
  conversation.watchedVersion = undefined;
  if (!isOurs(conversation.goal)) return;
  conversation.goal.kind = 'idle';
  conversation.goalStoppedAtMs = scene.firedAtMs;
}

export function pauseLoop(scene: Scene, cause: string): void {
  const own = ownLoop(scene);
  if (own) scene.desk.remember(pause(own.loop, cause));
  scene.conversation.turn.command = undefined;
  standDown(scene);
}
