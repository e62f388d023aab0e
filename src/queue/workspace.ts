import type { Underway } from '../store/ledger.ts';
import type { Place } from '../store/place.ts';
import { git } from '../system/git.ts';
import type { QueueContext, QueueRun } from './queue-run.ts';
import { moveFiles, rewind } from './repository.ts';
import { inWorktree } from './worktree.ts';

/** Where one item is worked on. */
export interface Workspace {
  /** The project's folder there, with the item's loop. */
  place: Place;
  /** Whether it is still there after the run, so that unfinished work can stay in it. */
  outlivesRun: boolean;
  /** Makes it ready for an agent, at the commit `base`. */
  prepare(run: QueueRun, base: string | undefined, signal: AbortSignal): Promise<void>;
  /** Whether what is in it can be an item's work. */
  holdsWork(underway: Underway): boolean;
  /** Undoes the agent's commits and changes of branch. What they held stays, as uncommitted work. */
  rewind(base: string): Promise<void>;
  /** The commit that work which stands on `base` must land on. */
  branchTip(base: string): Promise<string>;
  /** Puts a commit that was made here on the project's branch. */
  advanceBranch(commit: string): Promise<void>;
  /** Ends its use. With `undo`, the work in it has been saved, and must not reach the next item. */
  release(undo?: { tree: string; startTree: string }): Promise<void>;
}

export async function workspaceOf(context: QueueContext, worktree: string | undefined): Promise<Workspace> {
  return worktree ? inWorktree(context, worktree) : inCheckout(context);
}

/** The user's own checkout, which is on the branch already. */
function inCheckout({ place, branch }: QueueContext): Workspace {
  return {
    place,
    outlivesRun: true,
    prepare: async () => {},
    holdsWork: () => true,
    rewind: (base) => rewind(place.project, branch, base),
    branchTip: async (base) => base,
    advanceBranch: async () => {},
    async release(undo) {
      if (!undo) return;
      await moveFiles(place.project, undo.tree, undo.startTree);
      await git(place.project, ['reset', '--quiet']);
    },
  };
}
