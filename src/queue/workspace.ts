import type { Underway } from '../store/ledger.ts';
import type { Place } from '../store/place.ts';
import { inCheckout } from './checkout.ts';
import type { QueueContext, QueueRun } from './queue-run.ts';
import { inWorktree } from './worktree.ts';

/** Where one item is worked on. */
export interface Workspace {
  /** The project's folder there, with the item's loop. */
  place: Place;
  /** The ref that HEAD belongs on. Nothing for a detached one. */
  branch?: string;
  /** Whether it is the user's too. Unfinished work can then stay in it after the run. */
  isShared: boolean;
  /** Makes it ready for an agent, at the commit `base`. */
  prepare(run: QueueRun, base: string | undefined, signal: AbortSignal): Promise<void>;
  /** Whether what is in it can be an item's work. */
  holdsWork(underway: Underway): boolean;
  /** Undoes the agent's edits to the source's files and the settings. */
  guardFiles(): Promise<void>;
  /** The commit that work which stands on `base` must land on. */
  branchTip(base: string, signal: AbortSignal): Promise<string>;
  /** Puts the item's commit, which was made here, on the project's branch, unless that has left the item's base. */
  advanceBranch(underway: Underway, commit: string, signal: AbortSignal): Promise<boolean>;
  /** Ends its use. With `undo`, the work in it has been saved, and must not reach the next item. */
  release(undo?: { tree: string; startTree: string }): Promise<void>;
}

export async function workspaceOf(context: QueueContext, worktree: string | undefined): Promise<Workspace> {
  return worktree ? inWorktree(context, worktree) : inCheckout(context);
}
