import { listSome } from '../../base/text.ts';
import type { Repository } from '../../git/repository.ts';
import { findSecrets } from '../../git/secret-scan.ts';
import type { WorkTree } from '../../git/work-tree.ts';
import type { CheckRun } from '../../loop/check-run.ts';
import type { Refusal } from '../../loop/claim.ts';
import { note } from '../../prompt/template.ts';
import type { Item, Underway } from '../../store/ledger.ts';
import { git } from '../../system/git.ts';
import { pathsOf, readWork } from '../changes.ts';
import { runEach } from '../checks.ts';
import type { Delivery, ItemRun } from '../context.ts';
import { newIgnoredWork, notLanded, uncommittable } from './uncommittable.ts';

/** A tree that stands on the commit `base`, and has passed the checks' `runs`. */
export type Checked = { base: string; tree: string; runs: CheckRun[] };

type Deliver = (run: ItemRun, checked: Checked, signal: AbortSignal) => Promise<Refusal | undefined>;

/** A delivery that makes a commit of the work. `deliver` gets one item at a time, scanned and checked as it stands. */
export function committing(deliver: Deliver): Delivery {
  const toldOfIgnored = new Set<string>();
  const toldOfLeftOut = new Set<string>();
  const untold = (told: Set<string>, paths: string[]) =>
    paths.filter((path) => !told.has(path) && told.add(path));
  return {
    async objection(run) {
      const { work, ignored } = await readWork(run);
      const refusal = await uncommittable(run, work);
      const hidden = refusal ? [] : untold(toldOfIgnored, newIgnoredWork(run, ignored, work));
      if (hidden.length > 0)
        run.sayOnce(`Git ignores new files of ${run.underway.item.id}: ${listSome(hidden, 10)}.`);
      return refusal ?? notLanded('ignored', hidden);
    },
    async forReview(run) {
      const { work, rest, ignored } = await readWork(run);
      const { files, base } = inGit(run);
      const lacking = [...newIgnoredWork(run, ignored, work), ...pathsOf(rest)];
      const diff = [
        'diff-tree',
        '-p',
        '--find-renames',
        '--submodule=diff',
        base,
        await files.treeWith(pathsOf(work)),
      ];
      return {
        patch: await git(run.place.project, diff),
        notes: lacking.length > 0 ? [note('review-left-out', { files: listSome(lacking, 30) })] : [],
      };
    },
    async deliver(run, runs, signal) {
      const { work, rest } = await readWork(run);
      const { files, base } = inGit(run);
      const leftOut = untold(toldOfLeftOut, pathsOf(rest));
      if (leftOut.length > 0)
        run.sayOnce(
          `Left out of every commit, as no part of a story's work: ${listSome(leftOut, 10)}. If a check builds them, add them to .gitignore.`,
        );
      // A check may clear away a file, but not the whole work.
      const refusal =
        notLanded('undone', work.length > 0 ? [] : [...run.workStamps.keys()]) ??
        (await uncommittable(run, work));
      if (refusal) return refusal;

      const tree = await files.treeWith(pathsOf(work), signal);
      const { secrets, tooLarge } = await findSecrets(
        (run.repository as Repository).root,
        files.root,
        base,
        tree,
        signal,
      );
      if (secrets.length > 0) return notLanded('secrets', secrets);
      if (tooLarge.length > 0) run.sayOnce(`Too large to scan for secrets: ${listSome(tooLarge, 10)}.`);
      run.underway.work = { files: pathsOf(work) };
      // A formatter among the checks may have rewritten the work.
      const present = new Set(pathsOf([...work, ...rest]));
      const isAsChecked =
        [...run.workStamps.keys()].every((path) => present.has(path)) &&
        work.every(({ path, stamp }) => (run.workStamps.get(path) ?? stamp) === stamp);
      const checked = isAsChecked ? { tree, runs } : await checkAgain(run, tree, signal);
      return 'kind' in checked ? checked : run.inTurn(() => deliver(run, { ...checked, base }, signal));
    },
  };
}

/** A run that commits is always in a repository. */
export function inGit({ workspace, underway }: ItemRun): { files: WorkTree; base: string } {
  return { files: workspace.files as WorkTree, base: (underway.start as Required<Underway>['start']).base };
}

/** Runs the item's checks, and those of `others`, on a `tree` that is not the one that passed them. */
export async function checkAgain(run: ItemRun, tree: string, signal: AbortSignal, others: Item[] = []) {
  const { underway, workspace } = run;
  const own = [underway.item, ...others].flatMap(({ verify }) => verify);
  const commands = [...(run.options.verify ?? []), ...own, ...(underway.account?.checks ?? [])];
  const { failure, runs } = await runEach(run, workspace.place, commands, signal, underway.account?.excused);
  return failure ?? { tree, runs };
}
