import { existsSync } from 'node:fs';
import { join, posix } from 'node:path';
import { SETTINGS_PATH } from '../base/paths.ts';
import { listSome } from '../base/text.ts';
import type { LandingFault, Refusal } from '../loop/claim.ts';
import { note } from '../prompt/template.ts';
import { readLoop } from '../store/transaction.ts';
import { listIfPresent } from '../system/files.ts';
import { askGit, splitNul } from '../system/git.ts';
import { isRepository } from '../system/project-files.ts';
import { stoppedBy } from './checkout.ts';
import type { ItemContext, ItemRun } from './queue-run.ts';
import { layoutOf } from './repository.ts';
import { type Settled, settle } from './settle.ts';
import { branchName, type Change, pathsOf, readStanding } from './standing.ts';
import { ignoredWork, leftOutFiles, sparedChanges, workIn } from './work-files.ts';

export function notLanded(cause: LandingFault, details: string[]): Refusal | undefined {
  return details.length > 0 ? { kind: 'not_landed', cause, detail: listSome(details, 10) } : undefined;
}

/** Settles the item's workspace, at a time when its agent cannot have upset it. Nothing outside git. */
export async function requireSettled(context: ItemContext): Promise<Settled | undefined> {
  const { start } = context.underway;
  const settled = start && (await settle(context, start.base));
  if (settled) stopIfUpset(settled);
  return settled;
}

/** An agent that hides its commits from us could pass for the user, so new terms wait for the user's word. */
export function stopIfUpset({ upset, newTerms = [], tip }: Settled): void {
  if (upset) throw stoppedBy(upset.what, upset.remedy);
  if (newTerms.length === 0) return;
  throw stoppedBy(
    `has moved to ${tip.slice(0, 7)}, which changes ${newTerms.join(' and ')}`,
    'See that this is as you want it',
  );
}

/** Looks at an item's workspace before and after each work phase, to learn what the work is and whether it can land. */
export function inspector(run: ItemRun) {
  const { ledger, underway, workspace, source, delivery } = run;
  const folder = workspace.place.project;
  const commits = underway.start !== undefined && !delivery.pilesUp;
  let ignoredBefore: string[] = [];
  /** Files of the work that git ignores, of which the agent has been told. */
  const ignored = new Set<string>();

  const ignoredRefusal = async (settled: Settled, work: Change[]) => {
    const fresh = await ignoredWork(folder, ignoredBefore, settled, work);
    for (const path of fresh) ignored.add(path);
    if (fresh.length > 0)
      run.emit({
        type: 'notice',
        text: `Git ignores new files of ${underway.item.id}: ${listSome(fresh, 10)}.`,
      });
    return notLanded('ignored', fresh);
  };

  return {
    async beforeWork(): Promise<void> {
      if (!commits) return;
      const standing = await readStanding(folder, source.paths);
      // On another branch, the changes are measured from another commit.
      if (standing.tip === underway.start?.base) workIn(run, standing);
      ignoredBefore = standing.ignored;
      const spared = workspace.isShared ? undefined : (underway.spared ?? standing.ignored);
      ledger.note(underway, { files: undefined, spared });
    },
    /** Returns what the agent must put right before a claim is judged. */
    async afterWork(): Promise<Refusal | undefined> {
      const settled = underway.start && (await settle(run, underway.start.base));
      if (settled?.upset?.mayBeAgents)
        return notLanded('git', [`${settled.upset.what}. ${settled.upset.remedy}`]);
      if (settled) stopIfUpset(settled);
      await workspace.guardFiles();
      if (!settled || !commits) return undefined;
      const work = workIn(run, settled);
      const spared = sparedChanges(run, settled);
      if (spared.length > 0)
        run.sayOnce(
          `Left out of every commit, as git ignored them before the work: ${listSome(spared, 10)}.`,
        );
      run.handedIn = work;
      underway.files = pathsOf(work);
      return (
        notLanded('rewound', settled.wasRewound ? [branchName(run.branch)] : []) ??
        (await uncommittable(folder, work)) ??
        ignoredRefusal(settled, work)
      );
    },
    notes(): string[] {
      const leftOut = leftOutFiles(ledger.read());
      const output = readLoop(workspace.place).loop?.lastFailure?.summary ?? '';
      const named = [...source.paths, SETTINGS_PATH, '.omk/'].find((path) => output.includes(path));
      return [
        ...(underway.hasNewBase ? [note('new-base')] : []),
        ...(leftOut.length > 0 ? [note('left-out', { files: listSome(leftOut, 10) })] : []),
        ...(named ? [note('formatter', { files: named })] : []),
      ];
    },
    async forReview(changed: string[] | undefined) {
      if (!commits) return { files: changed, notes: [] };
      const { prefix } = await layoutOf(folder);
      const standing = await readStanding(folder, source.paths);
      const work = new Set(pathsOf(workIn(run, standing)));
      const stillIgnored = [...ignored].filter((path) => standing.ignored.some((it) => path.startsWith(it)));
      const lacking = [...stillIgnored, ...pathsOf(standing.changes).filter((path) => !work.has(path))];
      // In a package of a larger repository, the commit also holds what was changed outside it.
      const files = [...work].map((path) => posix.relative(`/${prefix}`, `/${path}`));
      return {
        files,
        notes: lacking.length > 0 ? [note('review-left-out', { files: listSome(lacking, 30) })] : [],
      };
    },
  };
}

/** What of the work no commit can hold. */
export async function uncommittable(folder: string, work: Change[]): Promise<Refusal | undefined> {
  const misnamed = work.filter(({ path, stamp }) => path.includes('\ufffd') && stamp === 'gone');
  return notLanded('nested', await nestedWork(folder, work)) ?? notLanded('names', pathsOf(misnamed));
}

/** Other repositories with work in them, and submodules that are not checked out, where git sees no file at all. */
export async function nestedWork(folder: string, work: Change[]): Promise<string[]> {
  const { top } = await layoutOf(folder);
  const question = ['config', '-z', '--file', '.gitmodules', '--get-regexp', '^submodule\\..*\\.path$'];
  const entries = existsSync(join(top, '.gitmodules')) ? splitNul(await askGit(top, question)) : [];
  const unseen = entries
    .map((entry) => entry.slice(entry.indexOf('\n') + 1))
    .filter((path) => !isRepository(join(top, path)) && listIfPresent(join(top, path)).length > 0);
  return [...pathsOf(work.filter(({ isNested }) => isNested)), ...unseen];
}
