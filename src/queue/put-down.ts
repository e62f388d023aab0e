import { mkdirSync, renameSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { oneLine } from '../base/text.ts';
import { isAndon, type Loop, reasonOf } from '../loop/loop.ts';
import type { Account, Underway } from '../store/ledger.ts';
import { fileStamp } from '../system/files.ts';
import { mustGit } from '../system/git.ts';
import { filesBetween, moveFiles, nestedWork, park, rewind, snapshot, topOf } from '../system/repository.ts';
import { checkoutOf, type Shift } from './shift.ts';
import { isWorktree, placeIn, removeWorktree } from './worktrees.ts';

/** Moves an item's work to a branch, and clears its place. Returns the branch, unless there was no work. */
export function parkWork(
  shift: Pick<Shift, 'place' | 'source' | 'books' | 'branch' | 'emit'>,
  underway: Underway,
  reason: string,
): string | null {
  const { item, base, startTree, worktree } = underway;
  const folder = worktree ? placeIn(shift.place, worktree).project : shift.place.project;
  let branch: string | null = null;
  // A worktree whose loop never began holds no work, and may be only half checked out.
  if (base && startTree && (!worktree || (underway.loopId && isWorktree(worktree)))) {
    rewind(folder, worktree ? undefined : shift.branch, base);
    const checkout = checkoutOf(shift, folder);
    for (const path of nestedWork(checkout)) setAside(shift, join(topOf(folder), path), path);
    const tree = snapshot(checkoutOf(shift, folder));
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

/** Parks an item's work, and lets it be taken up afresh. */
export function putAway(shift: Parameters<typeof parkWork>[0], underway: Underway, reason: string): void {
  const { item } = underway;
  const branch = parkWork(shift, underway, reason);
  shift.books.putDown(item);
  if (branch)
    shift.emit({ type: 'notice', text: `The unfinished work on ${item.id} is on the branch ${branch}.` });
}

/** Tells a service that its item needs a person. */
export function noteBlocked(
  { source, books }: Pick<Shift, 'source' | 'books'>,
  underway: Underway,
  loop: Loop,
  account: Account,
  branch: string | null,
): void {
  const kind = isAndon(loop) ? 'andon' : 'blocked';
  if (kind === 'andon') books.note({ ...underway, hasPulledCord: true });
  source.remote?.owe(underway.item, { ...account, kind, reason: oneLine(reasonOf(loop), 1000), branch });
}

/** No branch can hold another repository's work: a new one is moved away, and a submodule is left as it is. */
function setAside(
  { place, books, emit }: Pick<Shift, 'place' | 'books' | 'emit'>,
  folder: string,
  path: string,
): void {
  if (!path.endsWith('/') && !folder.startsWith(place.stateFolder)) {
    books.change(({ spared }) => spared.push(path));
    emit({ type: 'notice', text: `Uncommitted work stays in the submodule ${path}.` });
    return;
  }
  const kept = join(place.stateFolder, 'parked', fileStamp(Date.now()), path);
  mkdirSync(dirname(kept), { recursive: true });
  renameSync(folder, kept);
  emit({ type: 'notice', text: `The repository ${path} was moved to ${kept}.` });
}
