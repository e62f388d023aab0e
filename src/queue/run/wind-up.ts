import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { changeParked } from '../../control/parked.ts';
import { isAncestor, type Repository, stageFrom } from '../../git/repository.ts';
import { openWorkTree } from '../../git/work-tree.ts';
import type { Halt } from '../../loop/halt.ts';
import type { Loop } from '../../loop/loop.ts';
import { guardedFiles, type Underway } from '../../store/ledger.ts';
import { openPlace } from '../../store/origin.ts';
import { indexFile, type Place } from '../../store/place.ts';
import { readLoop } from '../../store/transaction.ts';
import { attempt } from '../../system/files.ts';
import { runGit } from '../../system/git.ts';
import { leaveOutAll, leaveOutRest, lookAtChanges, pathsOf, workAmong } from '../changes.ts';
import { assertCheckoutUsable, CheckoutProblem } from '../checkout.ts';
import type { QueueContext } from '../context.ts';
import { findCommit } from '../delivery/commit-message.ts';
import { claimIn } from '../item/account.ts';
import { reportSavedWork, type SavedWork, saveWork } from '../parking/saved-work.ts';
import { writeFiles } from '../source-files.ts';
import { filesOfCheckout } from '../workspace/checkout-workspace.ts';
import { undoEdits } from '../workspace/guard.ts';
import { keepIgnored } from '../workspace/installs.ts';
import { withUsersPaths } from '../workspace/redirects.ts';
import { removeWorkspaces } from '../workspace/workspaces.ts';

/** `finished`: nothing was left that the run could do. `died`: it was killed, and the next run is tidying up. */
interface Ending {
  kind: 'finished' | 'stopped' | 'died';
  outcome?: Halt;
  provenTree?: string;
}

/** Leaves the project so that the user can look at it, and the next run can go on. */
export async function windUp(context: QueueContext, { kind, ...ending }: Ending): Promise<void> {
  const { place, ledger, repository } = context;
  if (kind !== 'died') await context.sourceFiles.restoreIfRemoved();
  for (const underway of ledger.read().underway) {
    const commit = await settleCommit(context, underway);
    if (commit || underway.stage.kind === 'pushed') await ledger.markPassed(underway, commit ?? null);
    else if (underway.workspace && repository) await saveFromCopy(context, repository, underway);
    else if (underway.stage.kind !== 'saved') await leaveInCheckout(context, underway, kind === 'died');
  }
  const { workspaces } = ledger.read();
  // What the last checks have built in the checkout must not hold up the next run.
  if (!workspaces && repository && kind === 'finished')
    await leaveOutAll(context, filesOfCheckout(context, repository));
  const stage = {
    ...ending,
    kind: kind === 'died' ? 'stopped' : kind,
    lastLoopId: readLoop(place).record?.id,
  };
  ledger.change((stored) => Object.assign(stored, { stage }));
  if (workspaces) await removeWorkspaces(workspaces, kind !== 'finished');
}

/** An item whose work has been saved goes on from there in a later run, unless that work led to the cord. */
export function markSaved(context: QueueContext, underway: Underway, saved: SavedWork | undefined): void {
  const { place, source, ledger } = context;
  const { item, stage, resumes, learnings, account, crashes, lookalikes } = underway;
  const loop = loopOf(context, underway);
  if (saved) reportSavedWork(context, underway, saved.branch);
  const goesOnFrom = saved
    ? { branch: saved.branch, commit: saved.commit }
    : resumes?.notes
      ? undefined
      : resumes;
  if (saved && resumes?.notes)
    changeParked(place, source.name, (items) =>
      items.map((it) => (it.id === item.id ? { ...it, ...goesOnFrom } : it)),
    );
  if (stage.kind === 'andon') return void ledger.forget(underway);
  const carried = underway.carried ?? (loop && { messages: loop.messages, claim: claimIn(loop) });
  const kept = { item, lookalikes, learnings, account, crashes, carried, resumes: goesOnFrom };
  ledger.note({ ...kept, stage: { kind: 'saved' }, work: { files: [] } });
}

/** Returns the commit of an item that has landed. One that was cut off may have left its tick in the index or the files. */
async function settleCommit(context: QueueContext, underway: Underway): Promise<string | undefined> {
  const { place, source, ledger } = context;
  const { stage, start } = underway;
  if (stage.kind !== 'committing' || !start) return undefined;
  const { branch = 'HEAD' } = ledger.read();
  const commit = stage.commit
    ? (await isAncestor(place.project, stage.commit, branch)) && stage.commit
    : await findCommit(place.project, start.base, branch, underway);
  if (commit) {
    // The tick is still to be written there.
    await assertCheckoutUsable(context);
    return commit;
  }
  if (await isCheckoutUsable(context)) {
    await stageFrom(place.project, 'HEAD', source.paths).catch(() => {});
    const guarded = Object.entries(guardedFiles(ledger.read())).filter(([path]) =>
      source.paths.includes(path),
    );
    writeFiles(place.project, Object.fromEntries(guarded));
  }
  ledger.advance(underway, 'working');
  return undefined;
}

async function saveFromCopy(
  context: QueueContext,
  repository: Repository,
  underway: Underway,
): Promise<void> {
  const { start, workspace } = underway;
  const isThere = start && workspace && existsSync(workspace.root);
  const files = isThere
    ? withUsersPaths(
        openWorkTree(repository, workspace.root, indexFile(placeOfItem(context, underway))),
        workspace.home,
      )
    : undefined;
  if (start) await files?.compareWith(start.tree);
  if (files) await keepIgnored(context, underway, files, underway.stage.kind !== 'andon');
  markSaved(context, underway, await saveWork(context, underway, files, 'The run was stopped.'));
}

/** After a crash, nobody can say whose a change is, so the work phase stays open. */
async function leaveInCheckout(context: QueueContext, underway: Underway, hasDied: boolean): Promise<void> {
  const { repository, ledger } = context;
  const isUsable = !repository || (await isCheckoutUsable(context));
  if (isUsable || (await hasRunsSourceFiles(context))) undoEdits(context, { onlyTicks: hasDied });
  if (hasDied || !isUsable || !repository || !underway.start) return;
  const files = filesOfCheckout(context, repository);
  await files.compareWith(underway.start.tree);
  const { changes } = await lookAtChanges(context, files);
  const work = workAmong(context, underway, changes);
  leaveOutRest(context, changes, work);
  ledger.note(underway, { work: { files: pathsOf(work) } });
}

/** Whether the source's files came along to wherever the checkout has gone, so that git has changed none of them. */
async function hasRunsSourceFiles({ place, ledger, sourceFiles }: QueueContext): Promise<boolean> {
  const { branch = 'HEAD' } = ledger.read();
  const question = ['--literal-pathspecs', 'diff', '--cached', '--quiet', branch, '--', ...sourceFiles.paths];
  return (await runGit(place.project, question)).kind === 'ok';
}

function isCheckoutUsable(context: QueueContext): Promise<unknown> {
  return assertCheckoutUsable(context).catch((error) =>
    error instanceof CheckoutProblem ? false : Promise.reject(error),
  );
}

function placeOfItem({ place, repository }: QueueContext, { workspace }: Underway): Place {
  return workspace ? openPlace(join(workspace.root, repository?.prefix ?? ''), workspace.home) : place;
}

export function loopOf(context: QueueContext, underway: Underway): Loop | undefined {
  const loop = attempt(() => readLoop(placeOfItem(context, underway)).loop);
  return 'loopId' in underway.stage && loop?.id === underway.stage.loopId ? loop : undefined;
}
