import { RalphError, UsageError } from '../base/error.ts';
import { oneLine, plural } from '../base/text.ts';
import { refusalOf } from './claim.ts';
import type { Halt } from './halt.ts';
import { timeLeftMs } from './limits.ts';
import { activate, haltOf, isLimit, iterationsLeft, type Loop, reasonOf, reopen } from './loop.ts';
import type { Options } from './options.ts';
import { UNLIMITED } from './state.ts';
import { budgetHalt, hasBudget } from './usage.ts';

export const RESUMED = 'Resumed by the user.';

/** Makes a loop ready to go on, with `flags` over its options. Who takes it is left to the caller. */
export function resume(before: Loop, flags: Options, nowMs: number): Loop {
  const { stage } = before;
  refuseIfDone(haltOf(before));
  const wasBlocked = stage.kind === 'ended' && stage.stopReason === 'task_blocked';
  const blocker = wasBlocked ? ` See whether this still blocks it: ${oneLine(reasonOf(before), 500)}` : '';
  const loop = stage.kind === 'ended' ? activate(reopen(before, nowMs), RESUMED + blocker) : before;
  const hitLimit = stage.kind === 'ended' && (isLimit(stage.stopReason) || iterationsLeft(loop) <= 0);
  const { iteration, max_iterations, completion_promise } = loop.state;
  const allowance = loop.options.max_iterations ?? UNLIMITED;
  const renewed = allowance === UNLIMITED ? UNLIMITED : iteration + allowance;
  const limit = flags.max_iterations ?? (hitLimit ? Math.max(renewed, max_iterations) : max_iterations);
  if (flags.max_iterations !== undefined && limit !== UNLIMITED && limit <= iteration) {
    throw new UsageError(
      `This loop has already used ${plural(iteration, 'iteration')}. Give --max-iterations a higher total, or -1 for no limit.`,
    );
  }
  const endsDetection = flags.no_verify || (flags.verify?.length && !loop.options.verify?.length);
  return {
    ...loop,
    ...(endsDetection && { detected: undefined, dropped: undefined }),
    options: { ...loop.options, ...flags },
    state: {
      ...loop.state,
      max_iterations: limit,
      completion_promise: flags.completion_promise ?? completion_promise,
    },
    clockStartedAtMs: flags.max_time || timeLeftMs(loop, nowMs) <= 0 ? nowMs : loop.clockStartedAtMs,
    spentOfBudget:
      hasBudget(flags) || budgetHalt(loop.options, loop.spentOfBudget) ? undefined : loop.spentOfBudget,
    progress: undefined,
    // New checks are run afresh.
    claim: (flags.verify || flags.no_verify || flags.protect) && !refusalOf(loop) ? undefined : loop.claim,
    hasLostTerms: flags.verify ? undefined : loop.hasLostTerms,
    ignoredLimit: undefined,
    summaryWaived: undefined,
  };
}

export function refuseIfDone(halt: Halt | undefined): void {
  if (halt?.stopReason === 'task_complete')
    throw new RalphError('This loop is already done. Start a new task instead.');
}
