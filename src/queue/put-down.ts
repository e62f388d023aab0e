import { mustGit } from '../checks/git.ts';
import type { Underway } from '../store/ledger.ts';
import { filesBetween, moveFiles, park, rewind, snapshot } from './repository.ts';
import type { Shift } from './shift.ts';
import { isWorktree, placeIn, removeWorktree } from './worktrees.ts';

/** Moves an item's work to a branch, and clears its place. Returns the branch, unless there was no work. */
export function parkWork(
  shift: Pick<Shift, 'place' | 'source' | 'branch'>,
  underway: Underway,
  reason: string,
): string | null {
  const { item, base, startTree, worktree } = underway;
  const folder = worktree ? placeIn(shift.place, worktree).project : shift.place.project;
  let branch: string | null = null;
  // A worktree whose loop never began holds no work, and may be only half checked out.
  if (base && startTree && (!worktree || (underway.loopId && isWorktree(worktree)))) {
    rewind(folder, worktree ? undefined : shift.branch, base);
    const tree = snapshot({ folder, ownFiles: shift.source.paths });
    if (filesBetween(folder, startTree, tree).length > 0) {
      branch = park(folder, tree, base, item.id, `Parked ${item.id}: ${item.title}\n\n${reason}\n`);
    }
    if (!worktree) {
      moveFiles(folder, tree, startTree);
      mustGit(folder, ['reset', '--quiet']);
    }
  }
  if (worktree) removeWorktree(shift.place, worktree);
  return branch;
}
