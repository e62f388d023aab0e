import { BusyError } from '../base/error.ts';
import { otherRunning } from '../system/process.ts';
import type { Ledger } from './ledger.ts';
import { withLock } from './lock.ts';
import { type LedgerV1, migrateLedgerV1 } from './migrations/ledger-v1.ts';
import { type LedgerV2, migrateLedgerV2 } from './migrations/ledger-v2.ts';
import type { Place } from './place.ts';
import { partOf } from './side-file.ts';

export const ledgerFile = (place: Place) =>
  partOf<Ledger | LedgerV1 | LedgerV2>(place, 'queue', 'ledger', [1, 2, 3]);

export function loadLedger(place: Place): Ledger | undefined {
  const stored = ledgerFile(place).load();
  const later = stored?.version === 1 ? migrateLedgerV1(place, stored) : stored;
  return later?.version === 2 ? migrateLedgerV2(place, later) : later;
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
  return ledger?.stage.kind === 'running' ? otherRunning(ledger.stage) : undefined;
}

export function refuseOverQueue(ledger: Ledger | undefined): void {
  const pid = otherQueueRun(ledger);
  if (pid) throw new BusyError(pid, `through ${ledger?.name}`);
}
