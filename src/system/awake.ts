import { timerMs } from '../base/duration.ts';

// A clock that stands still while the machine sleeps or the process is stopped, so that neither uses up a timeout.

const TICK_MS = 250;
/** Of a longer gap between two ticks, only this much counts. */
const LONGEST_GAP_MS = 2 * TICK_MS;

let clock: { lastMs: number; awakeMs: number } | undefined;

/** Calls `action` after `waitMs` of waking time. It keeps no process alive. */
export function afterAwake(waitMs: number, action: () => void) {
  let dueMs = awakeMs() + waitMs;
  const look = () => {
    const leftMs = dueMs - awakeMs();
    if (leftMs <= 0) action();
    else timer = setTimeout(look, timerMs(leftMs)).unref();
  };
  let timer = setTimeout(look, timerMs(waitMs)).unref();
  return {
    clear: () => clearTimeout(timer),
    restart() {
      dueMs = awakeMs() + waitMs;
    },
  };
}

export function awakeTimeout(waitMs: number): AbortSignal {
  const expired = new AbortController();
  afterAwake(waitMs, () => expired.abort());
  return expired.signal;
}

function awakeMs(): number {
  const nowMs = performance.now();
  if (!clock) setInterval(awakeMs, TICK_MS).unref();
  clock ??= { lastMs: nowMs, awakeMs: 0 };
  clock.awakeMs += Math.min(nowMs - clock.lastMs, LONGEST_GAP_MS);
  clock.lastMs = nowMs;
  return clock.awakeMs;
}
