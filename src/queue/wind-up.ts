import { dirname, join } from 'node:path';
import type { Halt } from '../loop/loop.ts';
import { readLoop } from '../store/transaction.ts';
import { listIfPresent } from '../system/files.ts';
import { putAway } from './park.ts';
import { checkoutOf, openItem, type QueueContext } from './queue-run.ts';
import { dirtyFiles, headOf, snapshot } from './repository.ts';
import { inWorktree, worktreePath } from './worktree.ts';

/** `usersFiles` are not the run's work. */
type Ending = { kind: 'finished' | 'stopped'; outcome?: Halt; provenTree?: string; usersFiles?: string[] };

/** Leaves the project so that the user can look at it, and the next run can go on. */
export async function windUp(context: QueueContext, { usersFiles = [], ...ending }: Ending): Promise<void> {
  const { place, ledger, delivery } = context;
  const { project } = place;
  for (const underway of ledger.read().underway) {
    const item = await openItem(context, underway);
    if (!item.workspace.outlivesRun) await putAway(item, 'The run was stopped.');
    else if (underway.start) await item.workspace.rewind(underway.start.base);
  }
  const worktrees = dirname(worktreePath(place, ''));
  for (const name of listIfPresent(worktrees))
    await (await inWorktree(context, join(worktrees, name))).release();
  await ledger.guard();

  const isUnfinished = ending.kind === 'stopped' && (ledger.read().underway.length > 0 || delivery.pilesUp);
  const runsOwn = async () =>
    (await dirtyFiles(checkoutOf(context, project))).filter((path) => !usersFiles.includes(path));
  const leftTree =
    isUnfinished && (await headOf(project)) ? await snapshot(project, await runsOwn()) : undefined;

  const stage = { ...ending, leftTree, lastLoopId: readLoop(place).record?.id };
  ledger.change((stored) => Object.assign(stored, { stage }));
}
