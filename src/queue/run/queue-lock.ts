import { BusyError } from '../../base/error.ts';
import { withLock } from '../../store/lock.ts';
import type { Place } from '../../store/place.ts';
import { queueLockFile } from '../../store/side-file.ts';
import { otherRunning, thisProcess } from '../../system/process.ts';

/** Keeps other runs away until the result is called, also while this one is only talking to its source. */
export function lockQueue(place: Place, name: string): () => void {
  const file = queueLockFile(place);
  withLock(place, () => {
    const holder = file.load();
    if (otherRunning(holder)) throw new BusyError(holder?.pid, `through ${holder?.name}`);
    file.save({ ...thisProcess(), name }, false);
  });
  return file.remove;
}
