import { haltOf, isAndon } from '../loop/loop.ts';
import type { RunHost } from '../run/context.ts';
import { pullCord } from '../run/cord.ts';
import type { QueueRequest } from '../store/ledger.ts';
import { loadLedger, refuseOverQueue } from '../store/ledger-file.ts';
import { readLoop } from '../store/transaction.ts';
import { runGit } from '../system/git.ts';
import { reportBlocked } from './park.ts';
import { openItem, queueContext } from './queue-run.ts';
import { removeLocks } from './repository.ts';
import type { Source } from './source.ts';
import { windUp } from './wind-up.ts';
import { forgetDeath, treeAtDeath } from './witness.ts';

/** Winds up a run that has died: commits not yet noted, a pulled cord, worktrees, and the guarded files. */
export async function recover(host: RunHost, sourceFor: (request: QueueRequest) => Source): Promise<void> {
  const { place } = host;
  const found = loadLedger(place);
  if (found?.stage.kind !== 'running') return forgetDeath(place);
  refuseOverQueue(found);
  const context = {
    ...(await queueContext(host, sourceFor(found.request), found.request)),
    branch: found.branch,
  };
  context.ledger.change((stored) => Object.assign(stored.stage, { pid: process.pid }));

  // With worktrees, a lock in the project's checkout is the user's.
  if (context.isInGit && context.isInPlace) await removeLocks(place.project);
  for (const underway of found.underway) {
    const { item, stage, worktree } = underway;
    // The project may have moved.
    if (worktree) await runGit(place.project, ['worktree', 'repair', worktree]);
    const itemContext = await openItem(context, underway);
    const { loop } = readLoop(itemContext.workspace.place);
    if (stage.kind === 'preparing' || loop?.id !== stage.loopId || !isAndon(loop)) continue;
    pullCord(host, loop.task, haltOf(loop), item.id);
    reportBlocked(itemContext, loop);
  }
  await windUp(context, { kind: 'stopped', death: { tree: treeAtDeath(place) } });
  forgetDeath(place);
}
