import { oneLine } from '../../base/text.ts';
import { attempt } from '../../system/files.ts';
import type { Item, Underway } from '../ledger.ts';
import type { Place } from '../place.ts';
import { loadRecord } from '../record-file.ts';
import type { LedgerV2 } from './ledger-v2.ts';

/** test/release/ holds real ones. */
export interface LedgerV1 extends Pick<LedgerV2, 'request' | 'branch' | 'spared' | 'parked' | 'isAfterDue'> {
  version: 1;
  pid?: number;
  files?: Record<string, string | null>;
  isFinished: boolean;
  lastLoopId?: string;
  leftTree?: string;
  passed: Item[];
  underway: (Omit<Underway, 'stage' | 'start' | 'work'> &
    Partial<
      Record<'base' | 'startTree' | 'loopId', string> & Record<'isCommitting' | 'hasPulledCord', boolean>
    >)[];
}

export function migrateLedgerV1(place: Place, old: LedgerV1): LedgerV2 {
  const { pid, files = {}, isFinished, lastLoopId, leftTree, ...rest } = old;
  const { queue, flags, options } = old.request;
  // The settings' checks were kept only in the run's last loop.
  const lastLoop = attempt(() => loadRecord(place));
  const verify = flags.verify ?? (lastLoop?.id === lastLoopId ? lastLoop?.options.verify : undefined) ?? [];
  return {
    ...rest,
    version: 2,
    name: queue.backlog ?? `the Jira query ${oneLine(queue.jira ?? '', 200)}`,
    stage: pid
      ? { kind: 'running', pid, files }
      : { kind: isFinished ? 'finished' : 'stopped', lastLoopId, leftTree },
    passed: old.passed.map((item) => ({
      ...item,
      checks: [...verify, ...item.verify],
      isReviewed: options.review ?? true,
    })),
    // A blocked ticket was never held back from a resumed run.
    parked: queue.backlog ? old.parked : [],
    underway: old.underway.map(({ base, startTree, loopId, isCommitting, hasPulledCord, ...underway }) => ({
      ...underway,
      stage: loopId
        ? { kind: hasPulledCord ? 'andon' : isCommitting ? 'committing' : 'working', loopId }
        : { kind: 'preparing' },
      start: base && startTree ? { base, tree: startTree } : undefined,
    })),
  };
}
