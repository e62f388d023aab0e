import { setTimeout as sleep } from 'node:timers/promises';
import { claimInReview } from '../loop/claim.ts';
import { decide, type Facts, type Findings, type Question } from '../loop/decide.ts';
import type { Loop } from '../loop/loop.ts';
import type { Present } from '../loop/observe.ts';
import type { ClaimTerms } from '../proof/run-checks.ts';
import type { Place } from '../store/place.ts';
import { readLoop, type Transaction, transact } from '../store/transaction.ts';
import { attempt } from '../system/files.ts';
import { otherRunning } from '../system/process.ts';

export const POLL_MS = 250;
/** How long past its time a checker may take to report. */
export const REPORT_MS = 30_000;

/**
 * "Decide, check, decide", for the hook and the runner. Whenever `step` ends in a question,
 * `answer` finds that out with no lock held, and the step runs afresh on what is there by then.
 */
export async function decideAndCheck<T extends { kind: string }>(
  place: Place,
  step: (tx: Transaction, findings: Findings) => T | Question,
  answer: (question: Question, findings: Findings) => Promise<Findings>,
): Promise<T> {
  for (let findings: Findings = {}; ; ) {
    const result = await transact(place, (tx) => step(tx, findings));
    if (result.kind !== 'ask') return result as T;
    findings = { ...findings, ...(await answer(result as Question, findings)) };
  }
}

/** Decides on a stop, and writes the result. A claim is checked by one process at a time, for up to `checkTimeMs` a round. */
export function judge(tx: Transaction, own: Present, facts: Omit<Facts, 'nowMs'>, checkTimeMs: number) {
  const { claim } = own.loop;
  const inReview = claimInReview(own.loop);
  const checks = isCheckedHere(own.loop) || facts.delivery ? facts.checks : inReview?.checks;

  const verdict = decide(own, { ...facts, checks, nowMs: tx.nowMs });
  if (verdict.kind === 'ask' && verdict.about === 'checks') {
    const isTaken = claim?.kind === 'checking' && isHeldElsewhere(claim, tx.nowMs);
    // The old tests may need a round of their own.
    const untilMs = tx.nowMs + 2 * checkTimeMs + REPORT_MS;
    if (!isTaken) tx.remember({ ...verdict.loop, claim: { kind: 'checking', pid: process.pid, untilMs } });
  } else if (verdict.kind === 'ask' && !own.loop.run) {
    // The names of all tests would be read at every event.
    const passed =
      checks?.kind === 'passed'
        ? { ...checks, runs: checks.runs.map(({ tests, ...run }) => run) }
        : undefined;
    if (!inReview)
      tx.publish({ ...verdict.loop, claim: { kind: 'reviewing', checks: passed, sinceMs: tx.nowMs } });
  } else if (verdict.kind === 'repair') tx.remember(verdict.loop);
  else tx.publish(verdict.loop);
  return verdict;
}

/** Runs the checks. Nothing if another process has the claim, or if it is withdrawn meanwhile. */
export async function checkClaim(
  place: Place,
  loop: Loop,
  timeMs: () => number,
  cancel?: AbortSignal,
  item?: ClaimTerms['item'],
): Promise<Findings> {
  if (!isCheckedHere(attempt(() => readLoop(place).loop))) return sleep(POLL_MS, { checks: undefined });
  const { runChecks } = await import('../proof/main.ts');
  const check = (signal: AbortSignal) =>
    runChecks(place, loop, { item, allowance: () => ({ timeMs: timeMs(), signal }) });
  return { checks: await runWhile(place, isCheckedHere, cancel, check) };
}

/** Runs `action` for as long as the loop `stands`. Nothing if it was cut off. */
export async function runWhile<T>(
  place: Place,
  stands: (loop: Loop | undefined) => boolean,
  cancel: AbortSignal | undefined,
  action: (signal: AbortSignal) => Promise<T>,
): Promise<T | undefined> {
  const withdrawn = new AbortController();
  const watch = setInterval(() => stands(attempt(() => readLoop(place).loop)) || withdrawn.abort(), POLL_MS);
  const signal = cancel ? AbortSignal.any([withdrawn.signal, cancel]) : withdrawn.signal;
  try {
    const result = await action(signal);
    return signal.aborted ? undefined : result;
  } finally {
    clearInterval(watch);
  }
}

export function isHeldElsewhere(hold: { pid: number; untilMs: number } | undefined, nowMs: number): boolean {
  return Boolean(hold && nowMs < hold.untilMs && otherRunning(hold));
}

function isCheckedHere(loop: Loop | undefined): boolean {
  return loop?.stage.kind === 'running' && loop.claim?.kind === 'checking' && loop.claim.pid === process.pid;
}
