import type { EditedJson, Fields } from '../base/edited-json.ts';
import type { Halt } from './halt.ts';
import { blockedAs } from './loop.ts';
import { asText, newState, type State } from './state.ts';

// A queue's run is no loop, but while no item's loop is in the project's state file, that file shows the run.
// So a person stops it as they would a loop, and no conversation can take it for a task.

export interface QueueView {
  kind: 'queue';
  /** The name of its source. */
  name: string;
  iterations: number;
  updatedAt?: string;
  halt?: Halt;
  /** Why an edit of the file cannot be read. */
  problem?: string;
}

export function queueTask(name: string): string {
  return `Work through ${name}`;
}

export function queueState({ name, iterations, halt }: Omit<QueueView, 'kind'>): State {
  const state = { ...newState(queueTask(name)), queue: name, iteration: iterations };
  if (!halt) return state;
  const status = halt.stopReason === 'task_complete' ? 'done' : 'blocked';
  const { stopReason: stop_reason, reason, isAndon } = halt;
  return { ...state, status, stop_reason, reason, andon: isAndon || undefined, end_prompt_sent: true };
}

/** A skill that writes its own task into the file may leave `queue` there, so the two must agree. */
export function readQueueView({ fields, problem }: EditedJson): QueueView | undefined {
  const { queue: name, task, iteration, updated_at } = fields;
  if (typeof name !== 'string' || task !== queueTask(name)) return undefined;
  const iterations = typeof iteration === 'number' ? iteration : 0;
  const shown = { name, iterations, updatedAt: updated_at as string | undefined };
  return { kind: 'queue', ...shown, halt: haltIn(fields), problem };
}

/** How the fields say that the run has ended. The cord counts whatever the status says. */
export function haltIn({ status, andon, stop_reason, blocker_reason, reason }: Fields): Halt | undefined {
  const said = { reason: asText((blocker_reason || reason) ?? ''), isAndon: andon === true };
  if (status === 'blocked' || said.isAndon) return { ...said, stopReason: blockedAs(stop_reason) };
  return status === 'done' ? { ...said, stopReason: 'task_complete' } : undefined;
}
