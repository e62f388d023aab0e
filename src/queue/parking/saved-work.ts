import { lstatSync } from 'node:fs';
import { join } from 'node:path';
import { listSome } from '../../base/text.ts';
import { filesBetween, keepAsCommit } from '../../git/repository.ts';
import type { WorkTree } from '../../git/work-tree.ts';
import { note } from '../../prompt/template.ts';
import type { Underway } from '../../store/ledger.ts';
import { attempt, copyTree, fileStamp, removeTree } from '../../system/files.ts';
import { askGit, git, objectId, runGit, splitNul } from '../../system/git.ts';
import { publishable } from '../../system/leaks.ts';
import { isBuildProduct, lookAtChanges, pathsOf, workAmong } from '../changes.ts';
import type { ItemRun, QueueContext } from '../context.ts';
import { nestedWork } from '../delivery/uncommittable.ts';

// Work that cannot be delivered now is kept on a branch `ralph-parked/ID`, from which its item can go on.

export interface SavedWork {
  branch: string;
  commit: string;
  /** The files of the workspace, with the work. */
  tree?: string;
}

/** Nothing if there is no work. The files stay as they are. */
export async function saveWork(
  context: QueueContext,
  underway: Underway,
  files: WorkTree | undefined,
  reason: string,
): Promise<SavedWork | undefined> {
  const { item, start } = underway;
  if (underway.attempt) return keepOnBranch(context, underway, underway.attempt);
  if (!files || !start) return undefined;
  const { leftOut } = context.ledger.read();
  const work = workAmong(context, underway, (await lookAtChanges(context, files)).changes);
  const nested = await nestedWork(context, files, work);
  for (const path of nested) moveNested(context, files, path);
  const paths = pathsOf(work).filter(
    (path) => !nested.includes(path) && !(path in leftOut && isBuildProduct(path)),
  );
  if (paths.length === 0) return undefined;

  const tree = await files.treeWith(paths);
  let ownTree = tree;
  // The uncommitted files beneath the work are no part of it.
  if (start.tree !== start.base) {
    await files.compareWith(start.base);
    ownTree = await files.treeWith(paths);
  }
  const message = publishable(`Parked ${item.id}: ${item.title}\n\n${reason}\n`);
  const commit = await keepAsCommit(context.place.project, ownTree, start.base, message);
  return { ...(await keepOnBranch(context, underway, commit)), tree };
}

export function reportSavedWork({ emit }: QueueContext, { item }: Underway, branch: string): void {
  emit({ type: 'notice', text: `The unfinished work on ${item.id} is on the branch ${branch}.` });
}

/**
 * Puts the work that an item `resumes` into its workspace, on today's tip. That is after the baseline, so it counts
 * as work. Returns whether all of it fits.
 */
export async function restoreSavedWork(run: ItemRun): Promise<boolean> {
  const { underway, ledger, emit, place, workspace } = run;
  const { resumes, item, start } = underway;
  const { files } = workspace;
  if (!resumes || resumes.notes || !files || !start) return false;
  const { branch } = resumes;
  const saved = await objectId(place.project, `refs/heads/${branch}`);
  if (!saved) {
    emit({ type: 'notice', text: `The branch ${branch} is gone, so ${item.id} begins afresh.` });
    ledger.note(underway, { resumes: undefined });
    return false;
  }
  // The user may have added commits to it, or rewritten the history beneath.
  const fork = saved !== resumes.commit && (await askGit(place.project, ['merge-base', start.base, saved]));
  const from = fork || `${saved}^`;
  const dirty = new Set(pathsOf((await files.look()).changes));
  const tracked = new Set(
    splitNul(await git(place.project, ['ls-tree', '-r', '-z', '--full-tree', '--name-only', start.tree])),
  );
  // Such as an ignored file of the user's, which git would write over.
  const fits = (path: string) =>
    !dirty.has(path) && (tracked.has(path) || !attempt(() => lstatSync(join(files.root, path))));
  const { tree, clashing } = await files.merge(from, saved, start.tree, fits);
  await files.moveFiles(start.tree, tree);

  const lost = listSome(clashing, 20);
  const notes = [
    note('parked-work'),
    ...(lost ? [note('parked-clash', { files: lost, base: from, branch: saved })] : []),
  ];
  ledger.note(underway, {
    work: { files: await filesBetween(place.project, start.tree, tree) },
    // A branch that holds more than the workspace does must stay.
    resumes: { branch, commit: lost ? undefined : resumes.commit, notes },
  });
  emit({
    type: 'notice',
    text: `${item.id} goes on from ${branch}${lost ? `, but for ${lost}, which no longer fit` : ''}.`,
  });
  return !lost;
}

/** The branch whose work is all in the workspace, if it holds nothing but our own commit. */
export async function usedUpBranch(
  { place }: QueueContext,
  { resumes }: Underway,
): Promise<string | undefined> {
  const tip = resumes?.notes && (await objectId(place.project, `refs/heads/${resumes.branch}`));
  return tip && tip === resumes.commit ? resumes.branch : undefined;
}

/** Finds a branch for the commit, unless one holds a commit just like it. */
function keepOnBranch(context: QueueContext, underway: Underway, commit: string): Promise<SavedWork> {
  const { project } = context.place;
  const stem = `ralph-parked/${underway.item.id.replace(/[^\p{L}\p{N}_-]+/gu, '-')}`;
  // With another parent, the same tree may be the user's commits.
  const shapeOf = (id: string) => git(project, ['log', '-1', '--no-show-signature', '--format=%T %P', id]);
  return context.inRepository(async () => {
    const used = await usedUpBranch(context, underway);
    if (used && (await runGit(project, ['branch', '--force', used, commit])).kind === 'ok')
      return { branch: used, commit };
    for (let count = 1; ; count++) {
      const branch = count === 1 ? stem : `${stem}-${count}`;
      const taken = await objectId(project, `refs/heads/${branch}`);
      if (!taken) await git(project, ['branch', branch, commit]);
      if (!taken || (await shapeOf(taken)) === (await shapeOf(commit)))
        return { branch, commit: taken ?? commit };
    }
  });
}

/** No branch can hold another repository's work, so it is moved to the state folder. A submodule of the user's stays. */
function moveNested({ place, repository, emit }: QueueContext, { root }: WorkTree, path: string): void {
  if (root === repository?.root && !path.endsWith('/'))
    return void emit({ type: 'notice', text: `Uncommitted work stays in the submodule ${path}.` });
  const kept = join(place.stateFolder, 'parked', fileStamp(Date.now()), path);
  // A workspace may be on another disk than the project.
  copyTree(join(root, path), kept);
  removeTree(join(root, path));
  emit({ type: 'notice', text: `The repository ${path} was moved to ${kept}.` });
}
