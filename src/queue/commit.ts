import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { filterAsync } from '../base/async.ts';
import { timerMs } from '../base/duration.ts';
import { RalphError } from '../base/error.ts';
import { listSome, oneLine, plainText } from '../base/text.ts';
import type { Refusal } from '../loop/claim.ts';
import { proofSentences, storedAssurance } from '../loop/proof.ts';
import type { Item, Underway } from '../store/ledger.ts';
import { git, isIgnored, runGit } from '../system/git.ts';
import { collectOutput, tailOf } from '../system/output.ts';
import { runInGroup } from '../system/process-group.ts';
import { isRepository } from '../system/project-files.ts';
import { redact } from '../system/secrets.ts';
import { catchUp } from './catch-up.ts';
import type { Delivery } from './delivery.ts';
import { writeFiles } from './guarded-files.ts';
import { checkoutOf, commandTimeoutMs, type ItemRun, passOn } from './queue-run.ts';
import { dirtyFiles, headOf, nestedWork, removeLocks, snapshot } from './repository.ts';
import { findSecrets } from './secret-scan.ts';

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
    const { workspace, underway } = run;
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
      const checked = tip === base ? { tree: work, runs } : await catchUp(run, { work, base, tip }, signal);
      if ('kind' in checked) return checked;
      const commit = await commitItem(run, checked.tree, signal);
      if (typeof commit !== 'string') return commit;
      await run.inRepository(async () => {
        await workspace.advanceBranch(commit);
        run.ledger.passed(underway, commit);
        passOn(run, commit, checked.runs);
      });
      return undefined;
    });
  },
};

export function trailer({ id }: Item): string {
  return `Ralph-Story: ${id}`;
}

/** It speaks of the proof only where that leaves something open. */
function commitMessage({ item, account }: Underway): string {
  const assurance = storedAssurance(account?.checks ?? [], account);
  const body = assurance.caveats.length > 0 ? [proofSentences(assurance).join('\n')] : [];
  return redact(plainText([oneLine(`${item.id}: ${item.title}`, 200), ...body, trailer(item)].join('\n\n')));
}

/** Returns the commit, unless one of the user's git hooks refused it. */
async function commitItem(run: ItemRun, tree: string, signal: AbortSignal): Promise<Refusal | string> {
  const { ledger, source, underway } = run;
  const folder = run.workspace.place.project;
  const { item, stage } = underway;
  if (stage.kind === 'working') ledger.note(underway, { stage: { ...stage, kind: 'committing' } });
  writeFiles(folder, ledger.filesIfPassed(item));
  await git(folder, ['read-tree', '--reset', tree]);
  const isCommittable = async (path: string) =>
    existsSync(join(folder, path)) && !(await isIgnored(folder, path));
  const own = await filterAsync(source.paths, isCommittable);
  await git(folder, ['--literal-pathspecs', 'add', '--', ...own]);

  const output = collectOutput(4096);
  const message = commitMessage(underway);
  const command = ['git', 'commit', '--quiet', '--allow-empty', '--cleanup=whitespace', '--message', message];
  // The user's hooks may take as long as any check.
  const limited = AbortSignal.any([signal, AbortSignal.timeout(timerMs(commandTimeoutMs(run)))]);
  const exit = await runInGroup(command, { cwd: folder, signal: limited, onOutput: output.add });
  if (exit.code === null) await removeLocks(folder);
  const head = await headOf(folder);
  if (head && head !== underway.start?.base) return head;
  ledger.note(underway, { stage });
  writeFiles(folder, ledger.files());
  await git(folder, ['reset', '--quiet']);
  return { kind: 'not_landed', cause: 'commit', detail: tailOf(plainText(output.text())) };
}
