import { BusyError } from '../base/error.ts';
import { otherRunning } from '../system/process.ts';
import type { Ledger } from './ledger.ts';
import { withLock } from './lock.ts';
import { type LedgerV1, migrateLedger } from './migrations.ts';
import type { Place } from './place.ts';
import { sideFile } from './side-file.ts';

export const ledgerFile = (place: Place) => sideFile<Ledger | LedgerV1>(place, 'ledger');

export function loadLedger(place: Place): Ledger | undefined {
  const stored = ledgerFile(place).loadVersioned("The queue's record", [1, 2]);
  return stored?.version === 1 ? migrateLedger(place, stored) : stored;
}

/** `story add` changes the ledger from another process, so each change starts from what is stored. */
export function updateLedger(place: Place, change: (ledger: Ledger | undefined) => Ledger | undefined): void {
  withLock(place, () => {
    const ledger = change(loadLedger(place));
    if (ledger) ledgerFile(place).save(ledger);
  });
}

/** The pid of another process that is working through this project's queue. */
export function otherQueueRun(ledger: Ledger | undefined): number | undefined {
  return ledger?.stage.kind === 'running' ? otherRunning(ledger.stage.pid) : undefined;
}

export function refuseOverQueue(ledger: Ledger | undefined): void {
  const pid = otherQueueRun(ledger);
  if (pid) throw new BusyError(pid, `through ${ledger?.name}`);
}
