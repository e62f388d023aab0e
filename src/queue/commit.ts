import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { RalphError } from '../base/error.ts';
import { listSome } from '../base/text.ts';
import type { CheckRun } from '../loop/check-run.ts';
import type { Refusal } from '../loop/claim.ts';
import { git, runGit } from '../system/git.ts';
import { isRepository } from '../system/project-files.ts';
import { catchUp, checkAgain } from './catch-up.ts';
import { commitMessage, findCommit } from './commit-message.ts';
import type { Delivery } from './delivery.ts';
import { gitWithHooks } from './git-hooks.ts';
import { writeFiles } from './guarded-files.ts';
import { notLanded, requireSettled, uncommittable } from './inspect.ts';
import { commandTimeoutMs, type ItemRun, passOn } from './queue-run.ts';
import { headOf, snapshot } from './repository.ts';
import { findSecrets } from './secret-scan.ts';
import { pathsOf, readStanding } from './standing.ts';
import { workIn } from './work-files.ts';

const CANNOT_SIGN = /failed to sign|failed to write commit object|user\.signingkey/;

/** One commit for each item, with its tick, on the project's branch. */
export const asCommit: Delivery = {
  pilesUp: false,
  async check(project) {
    if (!(await headOf(project))) {
      const step = isRepository(project) ? 'Make a first commit' : 'Run `git init` and make a first commit';
      throw new RalphError(`There is no git commit here to build on. ${step}, or use --no-commit.`);
    }
    const identity = await runGit(project, ['var', 'GIT_COMMITTER_IDENT']);
    if (identity.kind === 'ok') return;
    if (!/identity unknown|ident name/.test(identity.error.message)) throw identity.error;
    throw new RalphError('Git has no name to commit under. Set user.name and user.email with `git config`.');
  },

  async deliver(run, runs, signal) {
    const { workspace, underway, ledger } = run;
    const folder = workspace.place.project;
    const checkedOn = underway.start?.base;
    const settled = await requireSettled(run);
    if (!settled) return undefined;
    const work = workIn(run, settled);
    const stamps = new Map(work.map(({ path, stamp }) => [path, stamp]));
    const undone = (underway.files ?? []).filter((path) => !stamps.has(path));
    const refusal = notLanded('undone', undone) ?? (await uncommittable(folder, work));
    if (refusal) return refusal;
    let base = settled.tip;
    const tree = await snapshot(folder, base, pathsOf(work), signal);
    const { secrets, tooLarge } = await findSecrets(folder, base, tree, signal);
    if (secrets.length > 0) return notLanded('secrets', secrets);
    if (tooLarge.length > 0) run.sayOnce(`Too large to scan for secrets: ${listSome(tooLarge, 10)}.`);
    // A formatter among the checks may have rewritten the work, or someone may have committed beneath it.
    const isAsChecked =
      base === checkedOn && run.handedIn?.every(({ path, stamp }) => stamps.get(path) === stamp) !== false;
    let checked: Refusal | { tree: string; runs: CheckRun[] } = isAsChecked
      ? { tree, runs }
      : await checkAgain(run, tree, signal);

    return run.inTurn(async () => {
      while (!('kind' in checked)) {
        signal.throwIfAborted();
        const tip = await workspace.branchTip(base);
        if (tip !== base) {
          checked = await catchUp(run, { work: checked.tree, base, tip }, signal);
          base = tip;
          continue;
        }
        const commit = await commitItem(run, checked.tree, base, signal);
        if (typeof commit !== 'string') return commit;
        const passed = checked.runs;
        const hasLanded = await run.inRepository(async () => {
          if (!(await workspace.advanceBranch(commit, tip))) return false;
          ledger.passed(underway, commit);
          passOn(run, commit, passed);
          return true;
        });
        if (hasLanded) return undefined;
        await git(folder, ['reset', '--quiet', base]);
      }
      return checked;
    });
  },
};

/** Returns the commit of `tree` and the tick, unless one of the user's git hooks refused it. */
async function commitItem(
  run: ItemRun,
  tree: string,
  base: string,
  signal: AbortSignal,
): Promise<Refusal | string> {
  const { ledger, source, underway, workspace } = run;
  const folder = workspace.place.project;
  const { item, stage } = underway;
  // On any other commit, this tree would undo what that one did.
  const [head, branch] = (await git(folder, ['rev-parse', 'HEAD', '--symbolic-full-name', 'HEAD'])).split(
    '\n',
  );
  if (head !== base || branch !== (workspace.branch ?? 'HEAD'))
    return { kind: 'not_landed', cause: 'undone', detail: 'the branch' };
  if (stage.kind === 'working') ledger.note(underway, { stage: { ...stage, kind: 'committing' } });
  writeFiles(folder, ledger.filesIfPassed(item));
  await git(folder, ['read-tree', '--reset', tree]);
  // Git adds the others, and says no, if it ignores one of them.
  const own = source.paths.filter((path) => existsSync(join(folder, path)));
  const added =
    own.length > 0 ? await runGit(folder, ['--literal-pathspecs', 'add', '--', ...own]) : undefined;
  if (added?.kind === 'failed') throw added.error;

  const message = commitMessage(underway, run.options.commit_message);
  const args = ['commit', '--quiet', '--allow-empty', '--cleanup=whitespace', '--message', message];
  const failure = await gitWithHooks(folder, args, { timeMs: commandTimeoutMs(run), signal });
  if (failure === undefined) return (await readStanding(folder, source.paths)).tip;
  // It may have been ended in a hook that runs after the commit.
  const commit = await findCommit(folder, base, 'HEAD', item);
  if (commit) return commit;
  ledger.note(underway, { stage });
  writeFiles(folder, ledger.files());
  await git(folder, ['reset', '--quiet']);
  if (!CANNOT_SIGN.test(failure)) return { kind: 'not_landed', cause: 'commit', detail: failure };
  throw new RalphError(
    `Git cannot sign a commit: ${failure} Unlock or set up your key, then \`omk-ralph run --resume\`.`,
  );
}
