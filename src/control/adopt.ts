import { hoursToMilliseconds } from 'date-fns/hoursToMilliseconds';
import { UsageError } from '../base/error.ts';
import { DEFAULT_BACKLOG, STATE_PATH } from '../base/paths.ts';
import { headOf } from '../git/repository.ts';
import { checksOf } from '../loop/checks.ts';
import { type Loop, type Owner, withoutRun } from '../loop/loop.ts';
import { queueTask } from '../loop/queue-view.ts';
import { UNLIMITED } from '../loop/state.ts';
import { GLANCE_MS } from '../snapshot/digest.ts';
import { loadLedger, otherQueueRun } from '../store/ledger-file.ts';
import type { Transaction } from '../store/transaction.ts';
import { attempt } from '../system/files.ts';
import { git, isTracked, unlessGitFails } from '../system/git.ts';
import { archive } from './commands.ts';
import { chooseTerms } from './terms.ts';

const MAX_AGE_MS = hoursToMilliseconds(24);

/** Gives a loop without an owner to `owner`, unless it is a leftover. */
export function adoptLoop(tx: Transaction, owner: Owner): void {
  const { observation } = tx;
  if (observation.kind !== 'present') return;
  const { loop } = observation;
  if (loop.stage.kind !== 'waiting' || whyNotAdopted(tx)) return;
  // A queue's run keeps the state file, even while a slip of the hand has made that unreadable or a task.
  const ledger = attempt(() => loadLedger(tx.place));
  if (otherQueueRun(ledger) || (ledger && !tx.record && loop.task === queueTask(ledger.name))) return;
  if (tx.record && tx.record.id !== loop.id) archive(tx, tx.record);
  const termed = loop.id === tx.record?.id ? loop : withSettings(tx, loop);
  const adopted = withoutRun({ ...termed, stage: { kind: 'running', owner } });
  if (observation.isReused || adopted.state.status !== loop.state.status) tx.publish(adopted);
  else tx.remember(adopted);
}

export function whyNotAdopted(tx: Transaction): string | undefined {
  if (tx.nowMs - tx.stateFile.modifiedAtMs > MAX_AGE_MS) return 'it was last changed over 24 hours ago';
  if (tx.record?.stage.kind === 'waiting') return undefined;
  const isInGit = tx.waitFor('tracked', () => unlessGitFails(isTracked(tx.place.project, STATE_PATH)));
  return isInGit ? 'git tracks its state file' : isInGit === false ? undefined : '`git status` fails here';
}

/** The hook saw nothing of a loop before it was adopted, so any uncommitted change may be its work. */
function isUnderWay(tx: Transaction, { state }: Loop): boolean {
  if (state.status !== 'active' || state.iteration > 0) return true;
  const paths = ['.', ':(exclude).omk', `:(exclude)${DEFAULT_BACKLOG}`];
  const readChanges = async (signal = AbortSignal.timeout(GLANCE_MS)) =>
    (await headOf(tx.place.project)) &&
    git(tx.place.project, ['status', '--porcelain', '-unormal', '--', ...paths], { signal });
  return Boolean(tx.waitFor('status', () => unlessGitFails(readChanges())));
}

/** The file's own limit and promise stand. Faulty settings must not switch off a loop that another skill relies on. */
function withSettings(tx: Transaction, loop: Loop): Loop {
  try {
    const { options, detected, untrusted } = chooseTerms(tx, { flags: {}, requester: 'agent' });
    const baseline =
      checksOf({ options, detected }).length > 0 && !isUnderWay(tx, loop)
        ? ({ kind: 'due' } as const)
        : undefined;
    const own = loop.state.max_iterations;
    const max_iterations = own === UNLIMITED ? (options.max_iterations ?? own) : own;
    return {
      ...loop,
      baseline,
      detected,
      untrusted,
      options: { ...options, max_iterations },
      state: { ...loop.state, max_iterations },
    };
  } catch (error) {
    if (error instanceof UsageError) return loop;
    throw error;
  }
}
