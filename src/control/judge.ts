import { setTimeout as sleep } from 'node:timers/promises';
import { durationMs } from '../base/duration.ts';
import { type CheckResult, decide, type Verdict } from '../loop/decide.ts';
import type { Look } from '../loop/limits.ts';
import type { Loop } from '../loop/loop.ts';
import type { Present } from '../loop/observe.ts';
import { runChecks } from '../proof/run-checks.ts';
import type { Place } from '../store/place.ts';
import { type Transaction, transact } from '../store/transaction.ts';
import { isRunning } from '../system/process.ts';
import { progressDigest, readTree, type TreeState } from '../system/tree-snapshot.ts';

const POLL_MS = 250;
/** How long past its deadline a checker may take to report. */
const REPORT_MS = 30_000;

export interface Trial {
  /** When the checks of a claim must be over. */
  deadlineMs: number;
  checks?: CheckResult;
}

/** The step cannot finish until a claim's checks have run. */
export const AWAITS_CHECKS = { kind: 'run_checks' } as const;

/** Runs `step`, and whenever it awaits checks, runs them with no lock held and then runs it afresh. */
export async function transactWithChecks<T extends { kind: string }>(
  place: Place,
  deadlineMs: number,
  step: (tx: Transaction, trial: Trial) => T | typeof AWAITS_CHECKS,
): Promise<T> {
  let checks: CheckResult | undefined;
  for (;;) {
    const result = transact(place, (tx) => step(tx, { deadlineMs, checks }));
    if (result.kind !== AWAITS_CHECKS.kind) return result as T;
    const claim = claimInHand(place);
    checks = claim ? await check(place, claim, deadlineMs) : await sleep(POLL_MS, undefined);
  }
}

/** Judges a stop, and writes the outcome. */
export function judge(tx: Transaction, observation: Present, trial: Trial, unprompted: boolean): Verdict {
  const { checker } = observation.loop;
  const facts = { nowMs: tx.nowMs, checks: checker?.pid === process.pid ? trial.checks : undefined };
  let { loop, verdict } = decide(observation, facts);
  if (verdict.kind === 'continue') {
    ({ loop, verdict } = decide(observation, {
      ...facts,
      look: lookAtTree(tx, observation.loop, unprompted),
    }));
  }
  if (verdict.kind === 'run_checks') {
    const isTaken = checker && tx.nowMs < checker.untilMs && isRunning(checker.pid);
    if (!isTaken)
      tx.remember({ ...loop, checker: { pid: process.pid, untilMs: trial.deadlineMs + REPORT_MS } });
  } else if (verdict.kind === 'repair') tx.remember(loop);
  else tx.publish({ ...loop, checker: undefined });
  return verdict;
}

/** Looks only where stagnation is counted, or has nothing to be counted from yet. */
export function lookAtTree(
  tx: Transaction,
  { options, progress }: Loop,
  unprompted: boolean,
): Look | undefined {
  if (options.max_stagnant_iterations === 0 || (progress && !unprompted)) return undefined;
  const tree = tx.once('tree', () => readTree(tx.place.project, options.progress_scope));
  return { tree: progressDigest(tree), unprompted };
}

/** The tree, if this transaction has looked at it. */
export function treeAtHand(tx: Transaction): TreeState | undefined {
  return tx.once('tree', () => undefined);
}

async function check(place: Place, { options }: Loop, deadlineMs: number): Promise<CheckResult | undefined> {
  const leftMs = Math.max(0, deadlineMs - Date.now());
  const timeoutMs = options.check_timeout ? Math.min(leftMs, durationMs(options.check_timeout)) : leftMs;
  const withdrawn = new AbortController();
  const watch = setInterval(() => {
    try {
      if (!claimInHand(place)) withdrawn.abort();
    } catch {
      withdrawn.abort();
    }
  }, POLL_MS);
  try {
    const result = await runChecks(place, options, timeoutMs, withdrawn.signal);
    return withdrawn.signal.aborted ? undefined : result;
  } finally {
    clearInterval(watch);
  }
}

/** The loop, while its claim stands and this process is the one to check it. */
function claimInHand(place: Place): Loop | undefined {
  const observation = transact(place, (tx) => tx.observation);
  const isOurs = observation.kind === 'present' && observation.loop.checker?.pid === process.pid;
  return isOurs && observation.loop.phase.kind === 'running' ? observation.loop : undefined;
}
