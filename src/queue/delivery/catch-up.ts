import { listSome } from '../../base/text.ts';
import { goOnIfTooLarge } from '../../checkpoint/notices.ts';
import { checkpointStart, workerOf } from '../../checkpoint/record.ts';
import { pinToProject } from '../../control/terms.ts';
import { filesBetween, keepAsCommit } from '../../git/repository.ts';
import { checksOf } from '../../loop/checks.ts';
import type { Refusal } from '../../loop/claim.ts';
import { moveBaseline } from '../../proof/baseline.ts';
import { QUIET_MS } from '../../run/checkpoints.ts';
import { readLoop, transact } from '../../store/transaction.ts';
import { git } from '../../system/git.ts';
import type { ItemRun } from '../context.ts';
import { trailer } from './commit-message.ts';
import { type Checked, checkAgain, inGit } from './gather.ts';

/** Puts the work on `tip`, to which its branch has moved on, and checks it there. */
export async function catchUp(
  run: ItemRun,
  { tree: work, base }: Checked,
  tip: string,
  signal: AbortSignal,
): Promise<Refusal | Checked> {
  const { underway, workspace, ledger } = run;
  const { project } = run.place;
  const { files } = inGit(run);
  const attempt = await keepAsCommit(project, work, base, `Work on ${underway.item.id}`);
  const { tree, clashing } = await files.merge(base, work, tip);
  ledger.note(underway, { attempt });
  await workspace.moveTo(underway, tip);
  await restartLoopOn(run, tip);
  await files.moveFiles(tip, tree);
  run.workStamps = new Map();
  const moved = { start: { base: tip, tree: tip }, work: { files: await filesBetween(project, tip, tree) } };
  ledger.note(underway, { ...moved, attempt: undefined });

  if (clashing.length > 0) {
    // No list of branches shows this ref, which keeps the commit from being pruned.
    await git(project, ['update-ref', `refs/omk-ralph/${attempt.slice(0, 12)}`, attempt]);
    const detail = `${listSome(clashing, 10)}; \`git show ${attempt}\` has your attempt`;
    return { kind: 'not_landed', cause: 'conflict', detail };
  }
  const lines = (await git(project, ['log', '--no-show-signature', '--format=%B', `${base}..${tip}`])).split(
    '\n',
  );
  const others = ledger.read().passed.filter((item) => lines.includes(trailer(item)));
  const checked = await checkAgain(run, tree, signal, others);
  return 'kind' in checked ? checked : { ...checked, base: tip };
}

/** What others have changed is neither this item's work, nor a breach of its protections. */
async function restartLoopOn({ workspace: { place }, job, latest }: ItemRun, tip: string): Promise<void> {
  await transact(place, (tx) => tx.loop && pinToProject(tx, tx.loop.options));
  const { loop } = readLoop(place);
  if (!loop) return;
  const options = { isAfresh: true, scope: loop.options.progress_scope };
  await checkpointStart(place, workerOf(loop, QUIET_MS, job), options).catch(goOnIfTooLarge(place));
  const newer = latest.head === tip ? await Promise.all(latest.runs.values()) : [];
  if (checksOf(loop).length > 0) await moveBaseline(place, loop, newer);
}
