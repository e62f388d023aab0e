import { setTimeout as sleep } from 'node:timers/promises';
import type { JobResult } from './agent.ts';
import type { Expiry } from './timers.ts';

const FIRST_WAIT_MS = 1000;
const LONGEST_WAIT_MS = 5 * 60_000;
/** About an hour of waiting. */
const MAX_PROVIDER_ERRORS = 20;
const POLL_MS = 100;

export type Attempt = Exclude<JobResult, { kind: 'silent' }> | Expiry;

export interface RetryControl {
  /** Whether no further attempt may begin. */
  mustYield(): boolean;
  onRetry(cause: string, waitMs: number): void;
}

/**
 * Tries once more after a timeout, and again and again after provider errors.
 * So a result of either kind means that its retries are used up.
 */
export async function retrying(attempt: () => Promise<Attempt>, control: RetryControl): Promise<Attempt> {
  const { mustYield, onRetry } = control;
  for (let [timeouts, providerErrors] = [0, 0]; ; ) {
    const result = await attempt();
    if (result.kind !== 'timeout' && result.kind !== 'provider_error') return result;
    if (result.kind === 'timeout' ? ++timeouts > 1 : ++providerErrors > MAX_PROVIDER_ERRORS) return result;

    const waitMs =
      result.kind === 'timeout' ? 0 : Math.min(FIRST_WAIT_MS * 2 ** (providerErrors - 1), LONGEST_WAIT_MS);
    if (!mustYield()) onRetry(result.cause, waitMs);
    for (const untilMs = Date.now() + waitMs; Date.now() < untilMs && !mustYield(); ) await sleep(POLL_MS);
    if (mustYield()) return { kind: 'failed', cause: result.cause };
  }
}
