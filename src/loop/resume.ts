import { RalphError } from '../base/error.ts';
import { plural } from '../base/text.ts';
import { timeLeftMs } from './limits.ts';
import { activate, isLimit, iterationsLeft, type Loop, reopen } from './loop.ts';
import type { Options } from './options.ts';
import { UNLIMITED } from './state.ts';

/** Makes a loop ready to go on, with `flags` over its options. Who takes it is left to the caller. */
export function resume(before: Loop, flags: Options, nowMs: number): Loop {
  const { phase } = before;
  refuseIfDone(before);
  const loop = phase.kind === 'ended' ? activate(reopen(before, nowMs), 'Resumed by the user.') : before;
  const hitLimit = phase.kind === 'ended' && (isLimit(phase.stopReason) || iterationsLeft(loop) <= 0);
  const { iteration, max_iterations, completion_promise } = loop.state;
  const allowance = loop.options.max_iterations ?? UNLIMITED;
  const renewed = allowance === UNLIMITED ? UNLIMITED : iteration + allowance;
  const limit = flags.max_iterations ?? (hitLimit ? Math.max(renewed, max_iterations) : max_iterations);
  if (flags.max_iterations !== undefined && limit !== UNLIMITED && limit <= iteration) {
    throw new RalphError(
      'usage',
      `This loop has already used ${plural(iteration, 'iteration')}. Give --max-iterations a higher total, or -1 for no limit.`,
    );
  }
  return {
    ...loop,
    options: { ...loop.options, ...flags },
    state: {
      ...loop.state,
      max_iterations: limit,
      completion_promise: flags.completion_promise ?? completion_promise,
    },
    clockStartedAtMs: flags.max_time || timeLeftMs(loop, nowMs) <= 0 ? nowMs : loop.clockStartedAtMs,
    progress: undefined,
    checker: flags.verify || flags.protect ? undefined : loop.checker,
    ignoredLimit: undefined,
    summaryWaived: undefined,
  };
}

export function refuseIfDone({ phase }: Loop): void {
  if (phase.kind === 'ended' && phase.stopReason === 'task_complete') {
    throw new RalphError('refused', 'This loop is already done. Start a new task instead.');
  }
}
