import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { ResumableError } from '../base/error.ts';
import { inert, listSome } from '../base/text.ts';
import type { Refusal } from '../loop/claim.ts';
import { git, runGit } from '../system/git.ts';
import { commitMessage, findCommit } from './commit-message.ts';
import { gitWithHooks } from './git-hooks.ts';
import { writeFiles } from './guarded-files.ts';
import { commandTimeoutMs, type ItemRun } from './queue-run.ts';
import { blend, filesBetween, fromTop, removeLocks, unstage } from './repository.ts';
import { findSecrets } from './secret-scan.ts';
import { readStanding } from './standing.ts';
import { notLanded } from './uncommittable.ts';

const CANNOT_SIGN = /failed to sign|failed to write commit object|user\.signingkey/;

/** Returns the commit of `tree` and the tick on `base`, unless one of the user's git hooks refused it. */
export async function commitItem(
  run: ItemRun,
  tree: string,
  base: string,
  signal: AbortSignal,
): Promise<Refusal | string> {
  const { ledger, source, underway, workspace } = run;
  const folder = workspace.place.project;
  const { item, stage } = underway;
  // On any other commit, this tree would undo what that one did.
  const question = ['rev-parse', 'HEAD', '--symbolic-full-name', 'HEAD', '--git-path', 'hooks'];
  const [head, branch, hooks] = (await git(folder, question)).split('\n');
  if (head !== base || branch !== (workspace.branch ?? 'HEAD'))
    return { kind: 'not_landed', cause: 'undone', detail: 'the branch' };
  if (stage.kind === 'working') ledger.note(underway, { stage: { ...stage, kind: 'committing' } });
  writeFiles(folder, ledger.filesIfPassed(item));
  await git(folder, ['read-tree', '--reset', tree]);
  // Git adds the others, and says no, if it ignores one of them.
  const own = filesInCommit(run).filter((path) => existsSync(join(folder, path)));
  const added =
    own.length > 0 ? await runGit(folder, ['--literal-pathspecs', 'add', '--', ...own]) : undefined;
  if (added?.kind === 'failed') throw added.error;

  const { pr, github } = run.request.queue;
  const message = commitMessage(underway, run.options.commit_message, pr || github ? inert : String);
  const args = ['commit', '--quiet', '--allow-empty', '--cleanup=whitespace', '--message', message];
  const failure = await gitWithHooks(folder, args, { timeMs: commandTimeoutMs(run), signal, hooks });
  if (failure?.wasEnded) await removeLocks(folder);
  // It may have been ended in a hook that runs after the commit.
  const commit = failure
    ? await findCommit(folder, base, 'HEAD', item)
    : (await readStanding(folder, source.paths)).tip;
  const result = commit && (await withoutHooksAdditions(run, { base, tree, commit }));
  if (typeof result === 'string') return result;

  ledger.note(underway, { stage });
  writeFiles(folder, ledger.files());
  await unstage(folder, source.paths);
  const detail = failure?.said || 'Git and its hooks gave no reason.';
  if (!CANNOT_SIGN.test(detail)) return result ?? { kind: 'not_landed', cause: 'commit', detail };
  throw new ResumableError(`Git cannot sign a commit: ${detail}`, 'Unlock or set up your key');
}

function filesInCommit({ delivery, source }: ItemRun): string[] {
  return delivery.goesElsewhere ? [] : source.paths;
}

/** A hook may format the work. Any other file that it has staged, as `git add .` does, is taken out of the commit again. */
async function withoutHooksAdditions(
  run: ItemRun,
  { base, tree, commit }: Record<'base' | 'tree' | 'commit', string>,
) {
  const folder = run.workspace.place.project;
  const own = await fromTop(folder, filesInCommit(run));
  const changed = (await filesBetween(folder, tree, commit)).filter((path) => !own.includes(path));
  if (changed.length === 0 || (await git(folder, ['rev-parse', 'HEAD', 'HEAD~'])) !== `${commit}\n${base}\n`)
    return commit;

  const work = new Set([...(await filesBetween(folder, base, tree)), ...own]);
  const added = changed.filter((path) => !work.has(path));
  const kept = await blend(folder, tree, commit, (path) => work.has(path));
  await git(folder, ['read-tree', '--reset', kept]);
  const secrets = notLanded('secrets', (await findSecrets(folder, tree, kept)).secrets);
  if (secrets) return git(folder, ['reset', '--quiet', '--soft', base]).then(() => secrets);
  if (added.length === 0) return commit;
  run.sayOnce(
    `One of your git hooks staged files that were taken out of the commit again: ${listSome(added, 10)}.`,
  );
  const noHooks = ['-c', 'core.hooksPath=/dev/null'];
  await git(folder, [
    ...noHooks,
    'commit',
    '--quiet',
    '--amend',
    '--no-edit',
    '--allow-empty',
    '--cleanup=verbatim',
  ]);
  return (await readStanding(folder, run.source.paths)).tip;
}
