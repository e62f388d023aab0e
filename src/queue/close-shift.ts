import { dirname, join } from 'node:path';
import { loadRecord } from '../store/record-file.ts';
import { listIfPresent } from '../system/files.ts';
import { dirtyFiles, headOf, rewind, snapshot } from '../system/repository.ts';
import { putAway } from './put-down.ts';
import { checkoutOf, type Shift } from './shift.ts';
import { removeWorktree, worktreePath } from './worktrees.ts';

/** Leaves the project so that the user can look at it, and the next run can go on. */
export function closeShift(
  shift: Pick<Shift, 'place' | 'source' | 'books' | 'emit' | 'branch'>,
  how: 'finished' | 'stopped',
  usersFiles: string[] = [],
): void {
  const { place, books } = shift;
  const { project } = place;
  for (const underway of books.read().underway) {
    const { worktree, base } = underway;
    if (worktree) putAway(shift, underway, 'The run was stopped.');
    else if (base) rewind(project, shift.branch, base);
  }
  const worktrees = dirname(worktreePath(place, ''));
  for (const name of listIfPresent(worktrees)) removeWorktree(place, join(worktrees, name));
  books.guard();
  const checkout = checkoutOf(shift, project);
  const runsOwn = () => dirtyFiles(checkout).filter((path) => !usersFiles.includes(path));
  const leftTree = how === 'stopped' && headOf(project) ? snapshot(checkout, runsOwn()) : undefined;
  books.change((ledger) => {
    const hasOwnWork = ledger.underway.length > 0 || !ledger.request.queue.commit;
    Object.assign(ledger, {
      pid: undefined,
      files: undefined,
      lastLoopId: loadRecord(place)?.id,
      isFinished: how === 'finished',
      leftTree: hasOwnWork ? leftTree : undefined,
    });
  });
}
