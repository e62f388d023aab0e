import { readFileSync } from 'node:fs';
import { join, relative } from 'node:path';
import { filterAsync } from '../../base/async.ts';
import { ResumableError } from '../../base/error.ts';
import { gitWithHooks, hooksFolder } from '../../git/hooks.ts';
import { filesBetween, type Repository } from '../../git/repository.ts';
import { findSecrets } from '../../git/secret-scan.ts';
import type { WorkTree } from '../../git/work-tree.ts';
import { sandboxRefusalText } from '../../loop/check-run.ts';
import type { Refusal } from '../../loop/claim.ts';
import type { Place } from '../../store/place.ts';
import { siteOf } from '../../store/site.ts';
import { awakeTimeout } from '../../system/awake.ts';
import { listIfPresent } from '../../system/files.ts';
import { isWithin } from '../../system/folders.ts';
import { askGit, git, isIgnored, runGit } from '../../system/git.ts';
import { publishable } from '../../system/leaks.ts';
import { commandTimeoutMs } from '../checks.ts';
import type { CommitRequest, ItemRun, QueueContext } from '../context.ts';
import type { Files } from '../source.ts';
import { writeFiles } from '../source-files.ts';
import { commitArgs, messageFor } from './commit-message.ts';
import { notLanded } from './uncommittable.ts';

const CANNOT_SIGN = /failed to sign|failed to write commit object|user\.signingkey/;

/**
 * Makes an item's commit in the user's repository, on no branch yet. Their hooks judge a trial commit in the copy
 * first, whose repository `renew` makes trustworthy. What they do to the work's files and the message is kept.
 */
export async function commitInCopy(
  run: ItemRun,
  request: CommitRequest,
  signal: AbortSignal,
  renew: () => void,
): Promise<string | Refusal> {
  const { base, parents = [base], ownFiles } = request;
  const { root, prefix } = run.repository as Repository;
  const { place } = run.workspace;
  const files = run.workspace.files as WorkTree;
  writeFiles(place.project, ownFiles);
  const own = (await committablePaths(run, ownFiles)).map((path) => prefix + path);
  const paths = [...run.underway.work.files, ...own];
  let tree = await files.treeWith(paths, signal);
  let message = `${messageFor(run)}\n`;

  const hooks = await hooksFor(run.repository as Repository, files.root);
  if (hooks) {
    renew();
    await git(files.root, ['read-tree', '--reset', tree]);
    const trial = [...commitArgs(message), '--no-gpg-sign'];
    const limits = { timeMs: commandTimeoutMs(run), signal };
    const said = await gitWithHooks(siteOf(place), ['-c', `core.hooksPath=${hooks}`, ...trial], limits);
    if (said) return refusalOfCommit(place, said);
    message = publishable(`${readFileSync(join(files.root, '.git', 'COMMIT_EDITMSG'), 'utf8').trim()}\n`);
    const formatted = await files.treeWith(paths, signal);
    const isChanged = (await filesBetween(root, tree, formatted)).length > 0;
    const leak =
      isChanged && notLanded('secrets', (await findSecrets(root, files.root, tree, formatted)).secrets);
    if (leak) return leak;
    tree = formatted;
  }

  const isSigned = (await askGit(root, ['config', '--type=bool', 'commit.gpgsign'])) === 'true';
  const args = ['commit-tree', ...(isSigned ? ['-S'] : []), tree, ...parents.flatMap((id) => ['-p', id])];
  const limited = AbortSignal.any([signal, awakeTimeout(commandTimeoutMs(run))]);
  const made = await runGit(root, args, { input: message, signal: limited });
  if (made.kind === 'ok') return made.stdout.trim();
  throw isSigned && !signal.aborted ? signingError(made.said) : made.error;
}

/** Of the source's files, those that go into a commit. */
export function committablePaths({ place, source }: QueueContext, files: Files): Promise<string[]> {
  const present = source.paths.filter((path) => files[path]);
  return filterAsync(present, async (path) => !(await isIgnored(place.project, path)));
}

/** `said` is why `git commit` has failed. A key that fails is no fault of the agent's, nor is the sandbox, so those throw. */
export function refusalOfCommit(place: Place, said: string): Refusal {
  const refused = siteOf(place).executor.sandbox?.refusalIn(said);
  if (refused?.isLast) throw new ResumableError('A git hook has failed.', sandboxRefusalText(refused));
  if (CANNOT_SIGN.test(said)) throw signingError(said);
  return { kind: 'not_landed', cause: 'commit', detail: said };
}

function signingError(said: string): Error {
  return new ResumableError(`Git cannot sign a commit: ${said}`, 'Unlock or set up your key');
}

/** The folder of the user's hooks, if it holds any. One among their files, as husky's is, is taken from the copy. */
async function hooksFor({ root, commonFolder }: Repository, copyRoot: string): Promise<string | undefined> {
  const folder = await hooksFolder(root);
  const isAmongFiles = isWithin(root, folder) && !isWithin(commonFolder, folder);
  const hasHooks = listIfPresent(folder).some((name) => !name.endsWith('.sample'));
  return hasHooks ? (isAmongFiles ? join(copyRoot, relative(root, folder)) : folder) : undefined;
}
