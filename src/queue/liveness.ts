import { writeFileSync } from 'node:fs';
import { BusyError } from '../base/error.ts';
import { ledgerFile } from '../store/ledger-file.ts';
import { withLock } from '../store/lock.ts';
import type { Place } from '../store/place.ts';
import { sideFile } from '../store/side-file.ts';
import { modifiedAtMs } from '../system/files.ts';
import { otherRunning } from '../system/process.ts';

const PULSE_MS = 500;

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

/** Shows that the run is alive, until the result is called. */
export function startPulse(place: Place): () => void {
  const beat = () => writeFileSync(`${ledgerFile(place).path}.pulse`, '');
  beat();
  const timer = setInterval(beat, PULSE_MS).unref();
  return () => clearInterval(timer);
}

/** A moment by which a dead run, and its agent, had certainly stopped. */
export function lastAliveAtMs(place: Place): number {
  return modifiedAtMs(`${ledgerFile(place).path}.pulse`) + 3 * PULSE_MS;
}
