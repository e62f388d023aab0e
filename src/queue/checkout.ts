import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { ResumableError } from '../base/error.ts';
import { branchName, openOperation, type Repository } from '../git/repository.ts';
import { runGit } from '../system/git.ts';
import type { QueueContext } from './context.ts';

const PATIENCE_MS = 30_000;
const POLL_MS = 200;

/** Stops a run over how the user's checkout stands. `what` follows "checkout". */
export class CheckoutProblem extends ResumableError {
  constructor(what: string, remedy: string) {
    super(`The project's checkout ${what}.`, remedy);
  }
}

/** Returns the commit of the user's checkout, which must be on the run's branch, with nothing open in git. */
export async function assertCheckoutUsable({ place, repository, ledger }: QueueContext): Promise<string> {
  const operation = openOperation(repository as Repository);
  if (operation) throw new CheckoutProblem(`is in the middle of ${operation}`, 'Finish or abort that');
  const answer = await runGit(place.project, ['rev-parse', 'HEAD', '--symbolic-full-name', 'HEAD']);
  // A branch without a commit has no answer.
  if (answer.kind !== 'ok' && !answer.said.includes('HEAD')) throw answer.error;
  const [tip = '', ref] = answer.stdout.split('\n');
  const { branch } = ledger.read();
  if (ref !== (branch ?? 'HEAD')) throw new CheckoutProblem(`has left ${branchName(branch)}`, 'Switch back');
  return tip;
}

/** The same, after a wait for a git command of the user's to end, or for their edit of the backlog to be finished. */
export async function waitForCheckout(context: QueueContext, signal: AbortSignal): Promise<string> {
  const { sourceFiles, repository } = context;
  const lock = join((repository as Repository).gitFolder, 'index.lock');
  for (let waitedMs = 0; ; waitedMs += POLL_MS) {
    const tip = await assertCheckoutUsable(context);
    const isLocked = existsSync(lock);
    if (!isLocked && (await sourceFiles.reload())) return tip;
    if (waitedMs >= PATIENCE_MS)
      throw isLocked
        ? new CheckoutProblem(`is locked by ${lock}`, 'End the git command that holds it, or remove it')
        : new CheckoutProblem(`has a fault in one of ${sourceFiles.paths.join(', ')}`, 'Correct that file');
    await sleep(POLL_MS, undefined, { signal });
  }
}
