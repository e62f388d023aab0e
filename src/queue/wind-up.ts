import { join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import type { Halt } from '../loop/loop.ts';
import type { Underway } from '../store/ledger.ts';
import { readLoop } from '../store/transaction.ts';
import { readIfPresent } from '../system/files.ts';
import { runGit } from '../system/git.ts';
import { undoLanding } from './advance.ts';
import { adoptFiles, whyAway } from './checkout.ts';
import { findCommit } from './commit-message.ts';
import { readFiles, writeFiles } from './guarded-files.ts';
import { keepCopy, putAway } from './park.ts';
import { openItem, type QueueContext } from './queue-run.ts';
import { blend, filesAt, snapshot, unstage } from './repository.ts';
import { settle } from './settle.ts';
import { pathsOf, readStanding } from './standing.ts';
import { countedChanges, workIn } from './work-files.ts';
import { inWorktree } from './worktree.ts';
import { listWorktrees, removeSurroundings } from './worktree-folder.ts';

interface Ending {
  kind: 'finished' | 'stopped';
  outcome?: Halt;
  provenTree?: string;
  /** Only for a run that has died: the working tree at that moment, if it is known. What differs is the user's. */
  death?: { tree?: string };
}

/** Leaves the project so that the user can look at it, and the next run can go on. */
export async function windUp(context: QueueContext, { death, ...ending }: Ending): Promise<void> {
  const { place, ledger, isInGit } = context;
  if (isInGit) await windUpGit(context, death);
  else if (death) ledger.adopt();
  else ledger.guard();
  const holdsWork =
    context.delivery.pilesUp || (ending.kind === 'stopped' && ledger.read().underway.length > 0);
  const leftTree = holdsWork && isInGit ? await treeOfWork(context, death) : undefined;
  const stage = { ...ending, leftTree, lastLoopId: readLoop(place).record?.id };
  ledger.change((stored) => Object.assign(stored, { stage }));
}

async function windUpGit(context: QueueContext, death: Ending['death']): Promise<void> {
  const { place, source, ledger, branch } = context;
  const landed = new Map<string, string>();
  for (const underway of ledger.read().underway) {
    const { item, stage, start, worktree } = underway;
    const commit =
      stage.kind === 'committing' &&
      !context.delivery.goesElsewhere &&
      start &&
      (await findCommit(place.project, start.base, branch ?? 'HEAD', item));
    if (commit) landed.set(item.id, commit);
    else if (start && !worktree) {
      const itemContext = await openItem(context, underway);
      const settled = await settle(itemContext, start.base);
      // In the middle of a merge or on another branch, tracked files may differ through no doing of ours.
      const changes = settled.changes.filter(({ kind }) => !settled.upset || kind === 'untracked');
      workIn(itemContext, { ...settled, changes });
      if (settled.upset) await keepCopy(itemContext, settled);
    }
  }

  const standing = await readStanding(place.project, source.paths);
  if (whyAway(branch, standing) && !(await hasOurFiles(context))) ledger.letGo();
  else {
    for (const underway of ledger.read().underway) {
      const hasLanded = landed.has(underway.item.id);
      if (!hasLanded) await undoLanding(context, underway, standing);
      // The agent, or a commit that was cut off, may have staged a tick.
      if (hasLanded || !underway.worktree) await unstage(place.project, source.paths);
      endCommitting(context, underway, hasLanded);
    }
    if (death) ledger.concede(await changedSince(context, death.tree));
    if (context.isInPlace) ledger.guard();
    await adoptFiles(context, standing.branch === branch ? standing.tip : (branch ?? standing.tip));
  }

  for (const underway of ledger.read().underway) {
    const commit = landed.get(underway.item.id);
    if (commit || underway.isPushed) ledger.passed(underway, commit ?? null);
    else if (underway.worktree)
      await putAway(await openItem(context, underway), 'The run was stopped.', true);
  }
  for (const worktree of await listWorktrees(place)) await (await inWorktree(context, worktree)).release();
  removeSurroundings(place);
}

/** Whether the guarded files came along to wherever the checkout has gone, so that git has changed none of them. */
async function hasOurFiles({ place, ledger, branch, isInPlace }: QueueContext): Promise<boolean> {
  if (!isInPlace || !branch) return false;
  const question = [
    '--literal-pathspecs',
    'diff',
    '--cached',
    '--quiet',
    branch,
    '--',
    ...Object.keys(ledger.files()),
  ];
  return (await runGit(place.project, question)).kind === 'ok';
}

/** A commit that was cut off may have left its tick in the files, or be ahead of the ledger. */
function endCommitting({ place, source, ledger }: QueueContext, underway: Underway, hasLanded: boolean) {
  const { item, stage, worktree } = underway;
  if (stage.kind !== 'committing') return;
  if (hasLanded) return ledger.concede(source.paths);
  const [backlog] = source.paths;
  const isAsWritten =
    backlog &&
    readIfPresent(join(place.project, backlog))?.equals(ledger.filesIfPassed(item)[backlog] as Buffer);
  if (isAsWritten && !worktree)
    writeFiles(place.project, Object.fromEntries(source.paths.map((path) => [path, ledger.files()[path]])));
  ledger.note(underway, { stage: { ...stage, kind: 'working' } });
}

/** The guarded files that are not as they were in `tree`. Without one, any of them may be the user's. */
async function changedSince({ place, ledger }: QueueContext, tree: string | undefined): Promise<string[]> {
  const paths = Object.keys(ledger.files());
  if (!tree) return paths;
  const [before, now] = [await filesAt(place.project, tree, paths), readFiles(place.project, paths)];
  return paths.filter((path) => !isDeepStrictEqual(before[path], now[path]));
}

/** The last commit, with what is uncommitted and known to be the run's own. */
async function treeOfWork({ place, source, ledger }: QueueContext, death: Ending['death']): Promise<string> {
  const { tip, changes } = await readStanding(place.project, source.paths);
  const paths = pathsOf(countedChanges(changes, ledger.read()));
  if (!death) return snapshot(place.project, tip, paths);
  const dirty = new Set(paths);
  return blend(place.project, tip, death.tree ?? ledger.read().underway[0]?.start?.tree ?? tip, (path) =>
    dirty.has(path),
  );
}
