import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { filterAsync } from '../base/async.ts';
import { timerMs } from '../base/duration.ts';
import { RalphError } from '../base/error.ts';
import { listSome, oneLine, plainText } from '../base/text.ts';
import { pinToProject } from '../control/terms.ts';
import type { Refusal } from '../loop/claim.ts';
import { markStart } from '../run/begin.ts';
import type { Item, Underway } from '../store/ledger.ts';
import type { Place } from '../store/place.ts';
import { transact } from '../store/transaction.ts';
import { git, isIgnored, runGit, splitNul } from '../system/git.ts';
import { collectOutput, tailOf } from '../system/output.ts';
import { runInGroup } from '../system/process-group.ts';
import { isRepository } from '../system/project-files.ts';
import type { Delivery } from './delivery.ts';
import { writeFiles } from './guarded-files.ts';
import { keepOnBranch, tellOfUnfinished } from './park.ts';
import { checkoutOf, commandTimeoutMs, firstFailure, type QueueRun } from './queue-run.ts';
import {
  commitTree,
  dirtyFiles,
  headOf,
  moveFiles,
  nestedWork,
  removeLocks,
  snapshot,
} from './repository.ts';
import { findSecrets } from './secret-scan.ts';

/** One commit for each item, with its tick, on the project's branch. */
export const asCommit: Delivery = {
  pilesUp: false,
  async check(project) {
    if (!(await headOf(project))) {
      const step = isRepository(project) ? 'Make a first commit' : 'Run `git init` and make a first commit';
      throw new RalphError(
        'refused',
        `There is no git commit here to build on. ${step}, or use --no-commit.`,
      );
    }
    const identity = await runGit(project, ['var', 'GIT_COMMITTER_IDENT']);
    if (identity.kind === 'ok') return;
    if (!/identity unknown|ident name/.test(identity.error.message)) throw identity.error;
    throw new RalphError(
      'refused',
      'Git has no name to commit under. Set user.name and user.email with `git config`.',
    );
  },

  async deliver(run, workspace, underway, signal) {
    const folder = workspace.place.project;
    const base = underway.start?.base ?? 'HEAD';
    await workspace.rewind(base);
    const dirty = await dirtyFiles(checkoutOf(run, folder));
    const nested = await nestedWork(folder, dirty);
    if (nested.length > 0) return { kind: 'not_landed', cause: 'nested', detail: listSome(nested, 10) };
    const work = await snapshot(folder, dirty);
    const secrets = await findSecrets(folder, base, work, signal);
    if (secrets.length > 0) return { kind: 'not_landed', cause: 'secrets', detail: listSome(secrets, 10) };

    return run.inTurn(async () => {
      signal.throwIfAborted();
      const tip = await workspace.branchTip(base);
      const tree =
        tip === base ? work : await catchUp(run, workspace.place, underway, { work, base, tip }, signal);
      const commit = typeof tree === 'string' ? await commitItem(run, folder, underway, tree, signal) : tree;
      if (typeof commit !== 'string') return commit;
      await run.inRepository(async () => {
        await workspace.advanceBranch(commit);
        run.ledger.passed(underway, commit);
      });
      return undefined;
    });
  },
};

export function trailer({ id }: Item): string {
  return `Ralph-Story: ${id}`;
}

/** Puts the work on the branch's tip, and checks it there. Returns the tree as it was before the checks. */
async function catchUp(
  run: QueueRun,
  place: Place,
  underway: Underway,
  { work, base, tip }: Record<'work' | 'base' | 'tip', string>,
  signal: AbortSignal,
): Promise<Refusal | string> {
  const folder = place.project;
  const commit = await commitTree(folder, work, base, `Work on ${underway.item.id}`);
  try {
    await moveFiles(folder, work, base);
    await git(folder, ['reset', '--quiet', '--hard', tip]);
    run.ledger.note(underway, { start: { base: tip, tree: tip } });
    // What other items have changed is neither this one's work, nor a breach of its protections.
    await transact(place, (tx) => {
      if (!tx.loop) return;
      pinToProject(tx, tx.loop.options);
      markStart(tx, tx.loop);
    });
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
    tellOfUnfinished(run, underway.item, await keepOnBranch(run, underway.item, commit));
    throw error;
  }

  const tree = (await git(folder, ['write-tree'])).trim();
  const merged = (await git(folder, ['log', '--format=%B', `${base}..${tip}`])).split('\n');
  const others = run.ledger.read().passed.filter((item) => merged.includes(trailer(item)));
  const commands = [
    ...(run.options.verify ?? []),
    ...[underway.item, ...others].flatMap(({ verify }) => verify),
  ];
  return (await firstFailure(run, place, commands, signal)) ?? tree;
}

/** Returns the commit, unless one of the user's git hooks refused it. */
async function commitItem(
  run: QueueRun,
  folder: string,
  underway: Underway,
  tree: string,
  signal: AbortSignal,
): Promise<Refusal | string> {
  const { ledger, source } = run;
  const { item, stage } = underway;
  if (stage.kind === 'working') ledger.note(underway, { stage: { ...stage, kind: 'committing' } });
  writeFiles(folder, ledger.filesIfPassed(item));
  await git(folder, ['read-tree', '--reset', tree]);
  const isCommittable = async (path: string) =>
    existsSync(join(folder, path)) && !(await isIgnored(folder, path));
  await git(folder, [
    '--literal-pathspecs',
    'add',
    '--',
    ...(await filterAsync(source.paths, isCommittable)),
  ]);

  const output = collectOutput(4096);
  const message = `${oneLine(plainText(`${item.id}: ${item.title}`), 200)}\n\n${trailer(item)}`;
  const exit = await runInGroup(
    ['git', 'commit', '--quiet', '--allow-empty', '--cleanup=whitespace', '--message', message],
    {
      cwd: folder,
      // The user's hooks may take as long as any check.
      signal: AbortSignal.any([signal, AbortSignal.timeout(timerMs(commandTimeoutMs(run)))]),
      onOutput: output.add,
    },
  );
  if (exit.code === null) await removeLocks(folder);
  const head = await headOf(folder);
  if (head && head !== underway.start?.base) return head;
  ledger.note(underway, { stage });
  writeFiles(folder, ledger.files());
  await git(folder, ['reset', '--quiet']);
  return { kind: 'not_landed', cause: 'commit', detail: tailOf(plainText(output.text())) };
}
