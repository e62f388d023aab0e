import { BusyError } from '../base/error.ts';
import { withLock } from '../store/lock.ts';
import type { Place } from '../store/place.ts';
import { sideFile } from '../store/side-file.ts';
import { otherRunning } from '../system/process.ts';

/** Keeps other runs away until the result is called, also while this one is only talking to its source. */
export function lockQueue(place: Place, name: string): () => void {
  const file = sideFile<{ pid: number; name: string }>(place, 'queue-lock');
  withLock(place, () => {
    const holder = file.load();
    if (otherRunning(holder?.pid)) throw new BusyError(holder?.pid, `through ${holder?.name}`);
    file.save({ pid: process.pid, name }, false);
  });
  return file.remove;
}
