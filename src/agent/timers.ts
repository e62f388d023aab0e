import { durationMs, timerMs } from '../base/duration.ts';

export interface TimeLimits {
  /** Durations, as the user gave them. */
  idleTimeout: string;
  hardTimeout: string;
  /** When the task's own time is up. Reaching it is no failure. */
  deadlineMs?: number;
}

export type Expiry = { kind: 'timeout'; cause: string } | { kind: 'out_of_time' };

/** `signal` is aborted by the first timer to run out, with its `Expiry` as the reason. */
export function startTimers({ idleTimeout, hardTimeout, deadlineMs = Infinity }: TimeLimits) {
  const expired = new AbortController();
  const after = (waitMs: number, expiry: Expiry) => setTimeout(() => expired.abort(expiry), timerMs(waitMs));
  const timeout = (limit: string, cause: string) => after(durationMs(limit), { kind: 'timeout', cause });
  const idle = timeout(idleTimeout, `the agent was silent for ${idleTimeout} (idle timeout)`);
  const hard = timeout(hardTimeout, `the agent ran for ${hardTimeout} (hard timeout)`);
  const deadline = after(deadlineMs - Date.now(), { kind: 'out_of_time' });
  return {
    signal: expired.signal,
    noteLife: () => idle.refresh(),
    clear: () => [idle, hard, deadline].forEach(clearTimeout),
  };
}
