import { oneLine } from '../base/text.ts';
import type { Loop } from '../loop/loop.ts';
import { queueTask } from '../loop/queue-view.ts';
import { attempt } from '../system/files.ts';
import type { Item, Ledger, Underway } from './ledger.ts';
import { loadLedger } from './ledger-file.ts';
import type { Place } from './place.ts';
import { loadRecord } from './record-file.ts';
import type { LoadedState } from './state-file.ts';

// What earlier releases stored, in today's shape. test/release/ holds their real files.

export interface LedgerV1 extends Pick<Ledger, 'request' | 'branch' | 'spared' | 'parked' | 'isAfterDue'> {
  version: 1;
  pid?: number;
  files?: Record<string, string | null>;
  isFinished: boolean;
  lastLoopId?: string;
  leftTree?: string;
  passed: Item[];
  underway: (Omit<Underway, 'stage' | 'start'> &
    Partial<
      Record<'base' | 'startTree' | 'loopId', string> & Record<'isCommitting' | 'hasPulledCord', boolean>
    >)[];
}

export function migrateLedger(place: Place, old: LedgerV1): Ledger {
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

/** The first release showed a queue's run through a loop, which had an empty `protect`. */
export function withoutQueueLoop(place: Place, record: Loop | undefined, stateFile: LoadedState) {
  const mayBe = record?.run && record.options.protect?.length === 0 && record.task.startsWith(queueTask(''));
  const name = mayBe ? attempt(() => loadLedger(place))?.name : undefined;
  if (name === undefined || record?.task !== queueTask(name)) return { record, stateFile };
  if (stateFile.file.kind === 'ours')
    stateFile.file = {
      ...stateFile.file,
      fields: { task: record.task, ...stateFile.file.fields, queue: name },
    };
  return { record: undefined, stateFile };
}
