import { SETTINGS_PATH } from '../base/paths.ts';
import { listSome } from '../base/text.ts';
import type { Refusal } from '../loop/claim.ts';
import { note } from '../prompt/template.ts';
import { readLoop } from '../store/transaction.ts';
import { git } from '../system/git.ts';
import { takeUpParkedWork } from './parked-work.ts';
import type { ItemRun } from './queue-run.ts';
import { filesBetween, fromTop, snapshot } from './repository.ts';
import { keepInReserve } from './reserve.ts';
import { type Settled, settle, stopIfUpset, type Upset } from './settle.ts';
import { branchName, type Change, pathsOf, readStanding } from './standing.ts';
import { ignoredFiles, likeWork, notLanded, uncommittable } from './uncommittable.ts';
import { leftOutFiles, sparedChanges, workIn, writtenIn } from './work-files.ts';

/** Looks at an item's workspace before and after each work phase, to learn what the work is and whether it can land. */
export function inspector(run: ItemRun) {
  const { ledger, underway, workspace, source, delivery } = run;
  const folder = workspace.place.project;
  const commits = underway.start !== undefined && !delivery.pilesUp;
  let ignoredBefore = new Set<string>();
  /** Files of the work that git ignores, of which the agent has been told. */
  const ignored = new Set<string>();

  const sendBack = async (settled: Settled, { what, remedy }: Upset) => {
    if (!settled.unfinished) return notLanded('git', [`${what}. ${remedy}`]);
    // Git does not say whose merge it is, and aborting it discards files.
    if (workspace.isShared)
      await keepInReserve(run, settled.tip, pathsOf(writtenIn(run, settled)), `The checkout ${what}`);
    return notLanded('unfinished', [settled.unfinished]);
  };
  const tellOfIgnored = async (settled: Settled, work: Change[]) => {
    const fresh = likeWork(
      (await ignoredFiles(folder, settled)).filter((path) => !ignoredBefore.has(path)),
      work,
    );
    for (const path of fresh) ignored.add(path);
    if (fresh.length > 0)
      run.sayOnce(`Git ignores new files of ${underway.item.id}: ${listSome(fresh, 10)}.`);
    return notLanded('ignored', fresh);
  };

  return {
    async beforeWork(): Promise<void> {
      if (!commits)
        return underway.resumes && takeUpParkedWork(run, await readStanding(folder, source.paths));
      const { start, files } = underway;
      // Without `files`, the agent has just been sent back to put the checkout right.
      const standing: Settled =
        start && files ? await settle(run, start.base) : await readStanding(folder, source.paths);
      stopIfUpset(standing);
      workIn(run, standing);
      ignoredBefore = new Set(await ignoredFiles(folder, standing));
      const spared = workspace.isShared ? undefined : (underway.spared ?? standing.ignored);
      ledger.note(underway, { files: undefined, spared });
      await takeUpParkedWork(run, standing);
    },
    /** Returns what the agent must put right before a claim is judged. */
    async afterWork(): Promise<Refusal | undefined> {
      const settled = underway.start && (await settle(run, underway.start.base));
      if (settled?.upset?.mayBeAgents) return sendBack(settled, settled.upset);
      if (settled) stopIfUpset(settled);
      await workspace.guardFiles();
      if (!settled || !commits) return undefined;
      run.handedIn = writtenIn(run, settled);
      underway.files = pathsOf(run.handedIn);
      const work = workIn(run, settled);
      const spared = sparedChanges(run, settled);
      if (spared.length > 0)
        run.sayOnce(`Left out of every commit, as they were there before the work: ${listSome(spared, 10)}.`);
      return (
        notLanded('rewound', settled.wasRewound ? [branchName(run.branch)] : []) ??
        (await uncommittable(folder, work)) ??
        tellOfIgnored(settled, work)
      );
    },
    notes(): string[] {
      const leftOut = leftOutFiles(ledger.read());
      const output = readLoop(workspace.place).loop?.lastFailure?.summary ?? '';
      const named = [...source.paths, SETTINGS_PATH, '.omk/'].find((path) => output.includes(path));
      return [
        ...(underway.resumes?.notes ?? []),
        ...(underway.start?.before ? [note('new-base')] : []),
        ...(leftOut.length > 0 ? [note('left-out', { files: listSome(leftOut, 10) })] : []),
        ...(named ? [note('formatter', { files: named })] : []),
      ];
    },
    async forReview() {
      if (!commits) return { notes: [] };
      const standing = await readStanding(folder, source.paths);
      const { before } = underway.start ?? {};
      const committed = before ? await filesBetween(folder, before, standing.tip) : [];
      const work = new Set([...pathsOf(workIn(run, standing)), ...committed]);
      const stillIgnored = (await ignoredFiles(folder, standing)).filter((path) => ignored.has(path));
      const lacking = [...stillIgnored, ...pathsOf(standing.changes)].filter((path) => !work.has(path));
      // In a package of a larger repository, the commit also holds what was changed outside it.
      const tree = await snapshot(folder, standing.tip, [...work]);
      const own = await fromTop(folder, [...source.paths, '.omk']);
      const paths = [':/', ...own.map((path) => `:(top,literal,exclude)${path}`)];
      const args = ['diff-tree', '-p', '--find-renames', '--submodule=diff', before ?? standing.tip, tree];
      return {
        patch: await git(folder, [...args, '--', ...paths]),
        notes: lacking.length > 0 ? [note('review-left-out', { files: listSome(lacking, 30) })] : [],
      };
    },
  };
}
