import { oneLine } from '../../base/text.ts';
import { checksOf } from '../../loop/checks.ts';
import { withDecisions } from '../../loop/decisions.ts';
import { briefEvidence } from '../../loop/history.ts';
import { isAndon, type Loop, reasonOf, summaryOf, wantsReview } from '../../loop/loop.ts';
import type { Account, Underway } from '../../store/ledger.ts';
import type { QueueContext } from '../context.ts';

export type AccountFor = (loop: Loop) => Account;

/** Starts an item's clock, and returns the way to sum up the work on it so far. */
export function openAccount({ account: earlier }: Underway): AccountFor {
  const sinceMs = Date.now();
  return (loop) => ({
    summary: oneLine(summaryOf(loop), 1000),
    evidence: briefEvidence(loop),
    checks: checksOf(loop),
    isReviewed: wantsReview(loop),
    decisions: withDecisions(loop).decisions ?? [],
    startedAtMs: earlier?.startedAtMs ?? sinceMs,
    spentMs: (earlier?.spentMs ?? 0) + Date.now() - sinceMs,
  });
}

/** Tells the source that its item needs a person. */
export function reportBlocked(
  { source, ledger }: QueueContext,
  underway: Underway,
  { loop, account, branch = null }: { loop: Loop; account: Account; branch?: string | null },
): void {
  const kind = isAndon(loop) ? 'andon' : 'blocked';
  if (kind === 'andon') ledger.note(underway, { stage: { kind, loopId: loop.id } });
  source.report(underway.item, { ...account, kind, reason: oneLine(reasonOf(loop), 1000), branch });
}

/** What the agent has reported, if that is "done" and has not been refused. */
export function claimIn({ state }: Loop) {
  const { task, iteration, max_iterations, ...claim } = state;
  return claim.status === 'done' && !claim.stop_reason ? claim : undefined;
}
