import { oneLine } from '../base/text.ts';
import { withDecisions } from '../loop/decisions.ts';
import { briefEvidence } from '../loop/history.ts';
import { type Loop, summaryOf } from '../loop/loop.ts';
import type { Account } from '../store/ledger.ts';

/** Starts the clock for an item, and returns the way to sum up its work. `earlier` is from a run before this one. */
export function openAccount(earlier: Account | undefined): (loop: Loop) => Account {
  const sinceMs = Date.now();
  return (loop) => ({
    summary: oneLine(summaryOf(loop), 1000),
    evidence: briefEvidence(loop),
    checks: loop.options.verify ?? [],
    isReviewed: Boolean(loop.run?.options.review),
    decisions: withDecisions(loop).decisions ?? [],
    startedAtMs: earlier?.startedAtMs ?? sinceMs,
    spentMs: (earlier?.spentMs ?? 0) + Date.now() - sinceMs,
  });
}
