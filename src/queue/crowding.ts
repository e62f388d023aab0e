import { minutesToMilliseconds } from 'date-fns/minutesToMilliseconds';
import type { Emit } from '../run/events.ts';

/** After this long without a refusal, one more story may be at work again. */
const RECOVERY_MS = minutesToMilliseconds(10);

export type Crowding = ReturnType<typeof newCrowding>;

/** Lowers `--parallel` for a while when the provider says that there are too many requests at once. */
export function newCrowding(parallel: number, emit: Emit) {
  let lowered = { to: parallel, atMs: 0 };
  const allowed = () =>
    Math.min(parallel, lowered.to + Math.floor((Date.now() - lowered.atMs) / RECOVERY_MS));
  return {
    /** How many items may be at work now. */
    allowed,
    noteRefusal(): void {
      const before = allowed();
      lowered = { to: Math.max(1, before - 1), atMs: Date.now() };
      if (lowered.to < before)
        emit({ type: 'notice', text: `Too many requests at once: --parallel is ${lowered.to} for a while.` });
    },
  };
}
