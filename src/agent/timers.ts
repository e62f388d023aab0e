import { durationMs, timerMs } from '../base/duration.ts';
import { afterAwake } from '../system/awake.ts';

export interface TimeLimits {
  /** Durations, as the user gave them. */
  idleTimeout: string;
  hardTimeout: string;
  /** When the task's own time is up, by the wall clock. Reaching it is no failure. */
  deadlineMs?: number;
}

/** `at_limit`: the task's own time or budget is used up. */
export type Expiry = { kind: 'timeout' | 'spinning' | 'question'; cause: string } | { kind: 'at_limit' };

/** `signal` is aborted by the first timer to run out, or by `expire`, with its `Expiry` as the reason. */
export function startTimers({ idleTimeout, hardTimeout, deadlineMs = Infinity }: TimeLimits) {
  const expired = new AbortController();
  const expire = (expiry: Expiry) => expired.abort(expiry);
  const timeout = (limit: string, cause: string) =>
    afterAwake(durationMs(limit), () => expire({ kind: 'timeout', cause }));
  const idle = timeout(idleTimeout, `the agent was silent for ${idleTimeout} (idle timeout)`);
  const hard = timeout(hardTimeout, `the agent ran for ${hardTimeout} (hard timeout)`);
  const deadline = setTimeout(expire, timerMs(deadlineMs - Date.now()), { kind: 'at_limit' });
  return {
    signal: expired.signal,
    expire,
    noteLife: idle.restart,
    clear() {
      idle.clear();
      hard.clear();
      clearTimeout(deadline);
    },
  };
}
