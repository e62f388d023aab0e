import { setTimeout as sleep } from 'node:timers/promises';
import { minutesToMilliseconds } from 'date-fns/minutesToMilliseconds';
import { durationText } from '../base/duration.ts';
import type { JobResult } from './agent.ts';
import type { Expiry } from './timers.ts';

const FIRST_WAIT_MS = 1000;
const LONGEST_WAIT_MS = minutesToMilliseconds(15);
const POLL_MS = 100;

export type Attempt = Exclude<JobResult, { kind: 'silent' }> | Expiry;

export interface Retry {
  type: 'retry';
  cause: string;
  wait_ms: number;
  /** The fallback, if the next try is with that. */
  model?: string;
  /** There were too many requests at once. */
  crowded?: boolean;
}

export interface RetryControl {
  fallbackModel?: string;
  /** For all the waits of one call. */
  maxWaitMs: number;
  /** Whether no further attempt may begin. */
  mustYield(): boolean;
  emit(retry: Retry): void;
}

/**
 * Tries once more after a timeout. After a provider's error it tries the fallback, then waits and tries the first model
 * again. So a result of either kind means that its retries are used up, and `at_limit` that it had to yield.
 */
export async function retrying(
  attempt: (model?: string) => Promise<Attempt>,
  control: RetryControl,
): Promise<Attempt> {
  const { fallbackModel, maxWaitMs, mustYield, emit } = control;
  let model: string | undefined;
  for (let [timeouts, waits, waitedMs] = [0, 0, 0]; ; ) {
    const tried = await attempt(model);
    // The first model may yet come back.
    const result: Attempt =
      model && (tried.kind === 'login_error' || tried.kind === 'fatal')
        ? { kind: 'provider_error', cause: `the fallback ${model} does not work either: ${tried.cause}` }
        : tried;
    if (result.kind !== 'timeout' && result.kind !== 'provider_error') return result;
    const retry: Retry = { type: 'retry', cause: result.cause, wait_ms: 0 };
    if (result.kind === 'timeout' && ++timeouts > 1) return result;
    if (result.kind === 'provider_error') {
      model = model ? undefined : fallbackModel;
      if (!model && waitedMs >= maxWaitMs)
        return {
          ...result,
          cause: `the provider still refused after ${durationText(waitedMs)} of waiting (--max-wait): ${result.cause}`,
        };
      if (!model)
        retry.wait_ms = Math.min(FIRST_WAIT_MS * 2 ** waits++, LONGEST_WAIT_MS, maxWaitMs - waitedMs);
      waitedMs += retry.wait_ms;
      Object.assign(retry, model && { model }, result.isCrowded && { crowded: true });
    }
    if (!mustYield()) emit(retry);
    for (const untilMs = Date.now() + retry.wait_ms; Date.now() < untilMs && !mustYield(); )
      await sleep(POLL_MS);
    if (mustYield())
      return result.kind === 'timeout' ? { kind: 'failed', cause: result.cause } : { kind: 'at_limit' };
  }
}
