import { haltOf, isAndon } from '../../loop/loop.ts';
import type { RunHost } from '../../run/context.ts';
import { pullCord } from '../../run/cord.ts';
import { loadLedger, refuseOverQueue } from '../../store/ledger-file.ts';
import { removeReleasedWorktrees } from '../../store/migrations/worktrees.ts';
import { thisProcess } from '../../system/process.ts';
import type { QueueLaunch } from '../context.ts';
import { openAccount, reportBlocked } from '../item/account.ts';
import { openQueue } from './open-queue.ts';
import { loopOf, windUp } from './wind-up.ts';

/** Winds up a run that has died. */
export async function recover(host: RunHost, sourceFor: QueueLaunch['sourceFor']): Promise<void> {
  const found = loadLedger(host.place);
  if (found?.stage.kind !== 'running') return;
  refuseOverQueue(found);
  const context = await openQueue(host, sourceFor(found.request));
  context.ledger.change((stored) => Object.assign(stored.stage, thisProcess()));
  for (const underway of found.underway) {
    const loop = loopOf(context, underway);
    if (!loop || !isAndon(loop)) continue;
    pullCord(host, loop.task, haltOf(loop), underway.item.id);
    reportBlocked(context, underway, { loop, account: openAccount(underway)(loop) });
  }
  await windUp(context, { kind: 'died' });
  await removeReleasedWorktrees(host.place);
}
