import { lstatSync } from 'node:fs';
import { join } from 'node:path';
import { RalphError } from '../base/error.ts';
import { isAndon } from '../loop/loop.ts';
import { pullCord } from '../run/cord.ts';
import type { Emit } from '../run/events.ts';
import {
  type Ledger,
  lastAliveAtMs,
  ledgerFile,
  loadLedger,
  type QueueRequest,
  refuseOverQueue,
  updateLedger,
} from '../store/ledger.ts';
import type { Place } from '../store/place.ts';
import { preview } from '../store/transaction.ts';
import { git, splitNul } from '../system/git.ts';
import { branchOf, dirtyFiles, gitPath, headOf, removeLocks, topOf } from '../system/repository.ts';
import { openAccount } from './account.ts';
import { keepBooks } from './books.ts';
import { closeShift } from './close-shift.ts';
import { trailer } from './land.ts';
import { noteBlocked } from './put-down.ts';
import { checkoutOf } from './shift.ts';
import type { Source } from './source.ts';
import { placeIn } from './worktrees.ts';

/**
 * Settles what a run left unsettled when it died: commits not yet noted, a pulled cord, worktrees, and the guarded files.
 * What was changed before its death is the agent's, and what was changed after it is the user's.
 */
export function recover(place: Place, sourceFor: (request: QueueRequest) => Source, emit: Emit): void {
  const { project } = place;
  const found = loadLedger(place);
  if (!found?.pid) return;
  refuseOverQueue(found);
  const diedAtMs = lastAliveAtMs(place);
  const isUsers = (path: string) => (lstatSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0) > diedAtMs;
  const isGit = headOf(project) !== undefined;
  if (isGit && branchOf(project) !== found.branch && isUsers(gitPath(project, 'HEAD'))) {
    const branch = found.branch?.replace('refs/heads/', '') ?? 'a detached HEAD';
    throw new RalphError(
      'refused',
      `A run died on ${branch}. Switch back there and run again, or delete ${ledgerFile(place)} to forget it.`,
    );
  }
  updateLedger(place, (stored) => {
    refuseOverQueue(stored);
    return { ...(stored as Ledger), pid: process.pid };
  });

  const source = sourceFor(found.request);
  const shift = { place, source, emit, books: keepBooks(place, source, emit), branch: found.branch };
  if (isGit) removeLocks(project);
  for (const { item, base } of found.underway.filter(({ isCommitting }) => isCommitting)) {
    const log = git(project, ['log', '-z', '--format=%H%n%B', `${base}..${found.branch ?? 'HEAD'}`]);
    const commits = splitNul(log ?? '').map((entry) => entry.split('\n'));
    const [commit] = commits.find((lines) => lines.includes(trailer(item))) ?? [];
    if (commit) shift.books.passed(item, commit);
  }
  for (const underway of shift.books.read().underway) {
    const { observation } = preview(
      underway.worktree ? placeIn(place, underway.worktree) : place,
      (tx) => tx,
    );
    if (
      observation.kind === 'absent' ||
      observation.loop.id !== underway.loopId ||
      !isAndon(observation.loop)
    )
      continue;
    pullCord(place, observation.loop, emit, underway.item.id);
    noteBlocked(shift, underway, observation.loop, openAccount(underway.account)(observation.loop), null);
  }
  const hasUsersCommit = Number(git(project, ['log', '-1', '--format=%ct'])) * 1000 > diedAtMs;
  if (hasUsersCommit) {
    shift.books.change(({ underway }) => {
      for (const it of underway.filter(({ worktree }) => !worktree)) it.base = headOf(project);
    });
  }
  const dirty = isGit ? dirtyFiles(checkoutOf(shift, project)) : [];
  closeShift(
    shift,
    'stopped',
    dirty.filter((path) => isUsers(join(topOf(project), path))),
  );
}
