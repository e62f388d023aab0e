import { isRunning } from '../system/process.ts';
import type { Place } from './place.ts';
import { partOf } from './side-file.ts';

/** A try that is refused again takes about this long. */
const TRY_MS = 3000;

/** A run's latest wait for its provider. */
export const waitFile = (place: Place) =>
  partOf<{ pid: number; cause: string; untilMs: number }>(place, 'notes', 'wait');

export function presentWait(place: Place, nowMs: number) {
  const wait = waitFile(place).load();
  return wait && nowMs < wait.untilMs + TRY_MS && isRunning(wait.pid) ? wait : undefined;
}
