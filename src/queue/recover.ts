import { lstatSync } from 'node:fs';
import { join } from 'node:path';
import { RalphError } from '../base/error.ts';
import { haltOf, isAndon } from '../loop/loop.ts';
import type { RunHost } from '../run/context.ts';
import { pullCord } from '../run/cord.ts';
import type { Item, QueueRequest } from '../store/ledger.ts';
import { ledgerFile, loadLedger, refuseOverQueue } from '../store/ledger-file.ts';
import { readLoop } from '../store/transaction.ts';
import { git, splitNul } from '../system/git.ts';
import { trailer } from './commit.ts';
import { lastAliveAtMs } from './liveness.ts';
import { reportBlocked } from './park.ts';
import { checkoutOf, openItem, queueContext } from './queue-run.ts';
import { branchOf, dirtyFiles, gitPath, headOf, removeLocks, topOf } from './repository.ts';
import type { Source } from './source.ts';
import { windUp } from './wind-up.ts';

/**
 * Winds up a run that has died: commits not yet noted, a pulled cord, worktrees, and the guarded files.
 * What was changed before its death is the agent's, and what was changed after it is the user's.
 */
export async function recover(host: RunHost, sourceFor: (request: QueueRequest) => Source): Promise<void> {
  const { place } = host;
  const { project } = place;
  const found = loadLedger(place);
  if (found?.stage.kind !== 'running') return;
  refuseOverQueue(found);
  const diedAtMs = lastAliveAtMs(place);
  const isUsers = (path: string) => (lstatSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0) > diedAtMs;
  const isInGit = (await headOf(project)) !== undefined;
  if (isInGit && (await branchOf(project)) !== found.branch && isUsers(await gitPath(project, 'HEAD'))) {
    const branch = found.branch?.replace('refs/heads/', '') ?? 'a detached HEAD';
    throw new RalphError(
      `A run died on ${branch}. Switch back there and run again, or delete ${ledgerFile(place).path} to forget it.`,
    );
  }
  const context = { ...queueContext(host, sourceFor(found.request), found.request), branch: found.branch };
  const { ledger } = context;
  ledger.change((stored) => Object.assign(stored.stage, { pid: process.pid }));

  if (isInGit) await removeLocks(project);
  for (const underway of found.underway) {
    const { item, stage, start } = underway;
    const commit =
      stage.kind === 'committing' &&
      (await findCommit(project, `${start?.base}..${found.branch ?? 'HEAD'}`, item));
    const itemContext = await openItem(context, underway);
    const { loop } = readLoop(itemContext.workspace.place);
    if (commit) ledger.passed(underway, commit);
    else if (stage.kind !== 'preparing' && loop?.id === stage.loopId && isAndon(loop)) {
      pullCord(host, loop.task, haltOf(loop), item.id);
      reportBlocked(itemContext, loop);
    }
  }
  if (!isInGit) return windUp(context, { kind: 'stopped' });
  const newest = await git(project, ['log', '-1', '--no-show-signature', '--format=%H %ct']);
  const [head = '', committedAtS] = newest.split(' ');
  if (Number(committedAtS) * 1000 > diedAtMs) {
    ledger.change(({ underway }) => {
      for (const { start, worktree } of underway) if (start && !worktree) start.base = head;
    });
  }
  const [top, dirty] = [await topOf(project), await dirtyFiles(checkoutOf(context, project))];
  await windUp(context, { kind: 'stopped', usersFiles: dirty.filter((path) => isUsers(join(top, path))) });
}

async function findCommit(project: string, range: string, item: Item): Promise<string | undefined> {
  const log = await git(project, ['log', '-z', '--no-show-signature', '--format=%H%n%B', range]);
  return splitNul(log)
    .map((entry) => entry.split('\n'))
    .find((lines) => lines.includes(trailer(item)))?.[0];
}
