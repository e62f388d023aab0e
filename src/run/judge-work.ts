import { existsSync } from 'node:fs';
import { durationMs } from '../base/duration.ts';
import { progressMark } from '../checkpoint/progress.ts';
import type { Look } from '../checkpoint/record.ts';
import { checkClaim, decideAndCheck, judge } from '../control/judge.ts';
import type { Findings, Question, Verdict } from '../loop/decide.ts';
import type { Halt } from '../loop/halt.ts';
import { timeHalt } from '../loop/limits.ts';
import type { Loop } from '../loop/loop.ts';
import { stopFile } from '../store/place.ts';
import type { Transaction } from '../store/transaction.ts';
import { hasChangedNothing } from './checkpoints.ts';
import { MAX_FAILURES, type RunContext, STOP_FILE_HALT } from './context.ts';
import { beginPhase, overBudget } from './phase.ts';
import { runReview } from './review.ts';

/** Judges what a work phase has left, through checks, review and delivery as far as it gets. */
export async function judgeWork(context: RunContext, look: Look | undefined): Promise<Loop> {
  const { place, guard, assignment, log } = context;
  const { options, progress: last } = guard.own().loop;
  const scope = options.progress_scope;
  const isUnchanged = hasChangedNothing(context, look, scope);
  const progress = { tree: progressMark(look, scope, last?.tree), unprompted: true };

  const step = (tx: Transaction, findings: Findings) => {
    const own = guard.own(tx);
    const facts = {
      ...findings,
      progress,
      isUnchanged,
      queue: assignment,
      halt: reasonToHalt(context, own.loop),
    };
    return { ...judge(tx, own, facts, checkTimeMs(context, own.loop)), damage: own.problem };
  };
  const answer = async ({ about, loop }: Question, { checks }: Findings): Promise<Findings> => {
    beginPhase(context, about === 'delivery' ? 'commit' : about);
    if (about === 'checks')
      return guard.watch((signal) =>
        checkClaim(place, loop, () => checkTimeMs(context, loop), signal, assignment),
      );
    const passed = checks?.kind === 'passed' ? checks : undefined;
    if (about === 'review') return runReview(context, passed);
    const refusal = await guard.watch(async (signal) =>
      assignment?.deliver(loop, passed, signal, log.review),
    );
    return { delivery: refusal ?? { kind: 'delivered' } };
  };

  const { loop, damage } = await decideAndCheck<Verdict & { damage?: string }>(place, step, answer);
  if (damage && loop.state.stop_reason !== 'task_blocked')
    log.failure ??= { outcome: 'state_invalid', cause: damage };
  return loop;
}

export function checkTimeMs({ options }: RunContext, loop: Loop): number {
  return durationMs(loop.options.check_timeout ?? options.hardTimeout);
}

function reasonToHalt(context: RunContext, loop: Loop): Halt | undefined {
  const { kind, cause } = context.log.failure ?? {};
  if (existsSync(stopFile(context.place))) return STOP_FILE_HALT;
  if (context.failures < MAX_FAILURES)
    return overBudget(context) ?? (context.log.isReviewCutOff ? timeHalt(loop, Date.now()) : undefined);
  const reason =
    kind === 'provider_error'
      ? `Stopped, as ${cause}`
      : `Stopped after failures in a row. The last: ${cause}.`;
  return { stopReason: 'max_consecutive_failures_reached', reason };
}
