import { listSome } from '../base/text.ts';
import { goOnIfTooLarge } from '../checkpoint/notices.ts';
import { checkpointStart, workerOf } from '../checkpoint/record.ts';
import { pinToProject } from '../control/terms.ts';
import type { CheckRun } from '../loop/check-run.ts';
import { checksOf } from '../loop/checks.ts';
import type { Refusal } from '../loop/claim.ts';
import { moveBaseline } from '../proof/baseline.ts';
import { QUIET_MS } from '../run/checkpoints.ts';
import type { Item } from '../store/ledger.ts';
import { readLoop, transact } from '../store/transaction.ts';
import { git, runGit, splitNul } from '../system/git.ts';
import { trailer } from './commit-message.ts';
import { keepOnBranch, tellOfUnfinished } from './park.ts';
import { type ItemRun, runEach } from './queue-run.ts';
import { commitTree, filesBetween, moveFiles } from './repository.ts';
import { reserve } from './reserve.ts';

/** `work` is a tree that stands on the commit `base`, from which the branch has moved on to `tip`. */
type Fork = Record<'work' | 'base' | 'tip', string>;

/** Puts the work on the branch's tip, and checks it there. The `tree` is as it was before the checks. */
export async function catchUp(
  run: ItemRun,
  fork: Fork,
  signal: AbortSignal,
): Promise<Refusal | { tree: string; runs: CheckRun[] }> {
  const { work, base, tip } = fork;
  const { underway } = run;
  const { place } = run.workspace;
  const folder = place.project;
  const commit = await commitTree(folder, work, base, `Work on ${underway.item.id}`);
  const kept = await reserve(folder, commit);
  try {
    await moveFiles(folder, work, base);
    await git(folder, ['reset', '--quiet', '--hard', tip]);
    run.ledger.note(underway, { start: { base: tip, tree: tip }, files: undefined });
    // What other items have changed is neither this one's work, nor a breach of its protections.
    await transact(place, (tx) => tx.loop && pinToProject(tx, tx.loop.options));
    const { loop } = readLoop(place);
    if (loop)
      await checkpointStart(place, workerOf(loop, QUIET_MS, run.job), {
        isAfresh: true,
        scope: loop.options.progress_scope,
      }).catch(goOnIfTooLarge(place));
    const newer = run.latest.head === tip ? await Promise.all(run.latest.runs.values()) : [];
    if (loop && checksOf(loop).length > 0) await moveBaseline(place, loop, newer);
    const picked = await runGit(folder, ['cherry-pick', '--no-commit', commit]);
    if (picked.kind !== 'ok') {
      const files = splitNul(await git(folder, ['diff', '-z', '--name-only', '--diff-filter=U']));
      if (picked.kind !== 'no' || files.length === 0) throw picked.error;
      await git(folder, ['reset', '--quiet', '--hard', tip]);
      const detail = `${listSome(files, 10)}; \`git show ${commit}\` has your attempt`;
      return { kind: 'not_landed', cause: 'conflict', detail };
    }
  } catch (error) {
    // The work is in no folder now.
    tellOfUnfinished(run, await keepOnBranch(run, commit));
    throw error;
  }

  const tree = (await git(folder, ['write-tree'])).trim();
  await git(folder, ['update-ref', '-d', kept]);
  const merged = (await git(folder, ['log', '--format=%B', `${base}..${tip}`])).split('\n');
  run.handedIn = undefined;
  run.ledger.note(underway, { files: await filesBetween(folder, tip, tree) });
  const others = run.ledger.read().passed.filter((item) => merged.includes(trailer(item)));
  return checkAgain(run, tree, signal, others);
}

/** Runs the item's checks, and those of `others`, on a `tree` that is not the one that passed them. */
export async function checkAgain(run: ItemRun, tree: string, signal: AbortSignal, others: Item[] = []) {
  const { underway, workspace } = run;
  const own = [underway.item, ...others].flatMap(({ verify }) => verify);
  const commands = [...(run.options.verify ?? []), ...own, ...(underway.account?.checks ?? [])];
  const { failure, runs } = await runEach(run, workspace.place, commands, signal, underway.account?.excused);
  return failure ?? { tree, runs };
}
