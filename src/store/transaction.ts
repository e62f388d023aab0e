import type { Loop } from '../loop/loop.ts';
import { type Observation, observe } from '../loop/observe.ts';
import { withLock } from './lock.ts';
import type { Place } from './place.ts';
import { loadRecord, saveRecord } from './record-file.ts';
import { EditedMeanwhile, loadState, saveState } from './state-file.ts';

const MAX_ATTEMPTS = 5;

/** One project's loop, laid out for a step that reads it and says what to write. */
export interface Transaction {
  readonly place: Place;
  readonly nowMs: number;
  readonly newId: string;
  /** The record as it was stored. */
  readonly record: Loop | undefined;
  readonly fileModifiedAtMs: number;
  /** Follows the step's own writes. */
  observation: Observation;
  /** Writes the state file and the record. */
  publish(loop: Loop): void;
  isPublished(): boolean;
  /** Writes the record alone. */
  remember(loop: Loop): void;
  /** Runs between the writes of the state file and the record, the last one given first. */
  alsoWrite(write: () => void): void;
  /** Does slow reading once for a whole transaction, and so before the lock is taken. */
  once<T>(key: string, read: () => T): T;
}

/**
 * Runs `step` without the lock, which is enough when it writes nothing. Otherwise it runs again
 * under the lock, on what is there by then. So a step must write only through the transaction.
 */
export function transact<T>(place: Place, step: (tx: Transaction) => T): T {
  const memo = new Map<string, unknown>();
  const trial = rehearse(place, step, memo);
  if (trial.writes.length === 0) return trial.result;
  for (let attempt = 1; ; attempt++) {
    try {
      return withLock(place, () => {
        const { result, writes } = rehearse(place, step, memo);
        for (const write of writes) write();
        return result;
      });
    } catch (error) {
      if (!(error instanceof EditedMeanwhile) || attempt === MAX_ATTEMPTS) throw error;
    }
  }
}

/** What `step` would return. Its writes are dropped. */
export function preview<T>(place: Place, step: (tx: Transaction) => T): T {
  return rehearse(place, step, new Map()).result;
}

function rehearse<T>(place: Place, step: (tx: Transaction) => T, memo: Map<string, unknown>) {
  const record = loadRecord(place);
  const loaded = loadState(place);
  const nowMs = Date.now();
  const newId = nowMs.toString(36) + Math.random().toString(36).slice(2, 6);
  const found = observe(loaded.file, record, { nowMs, newId });
  const holdsMore =
    (found.kind === 'present' && found.problem !== undefined) ||
    (loaded.file.kind === 'ours' && loaded.file.hasComments);

  let published: Loop | undefined;
  let remembered: Loop | undefined;
  const writes: (() => void)[] = [];
  const tx: Transaction = {
    place,
    nowMs,
    newId,
    record,
    fileModifiedAtMs: loaded.modifiedAtMs,
    observation: found,
    publish(loop) {
      published = remembered = loop;
      tx.observation = { kind: 'present', loop };
    },
    isPublished: () => published !== undefined,
    remember(loop) {
      remembered = loop;
      if (tx.observation.kind === 'present') tx.observation = { ...tx.observation, loop };
    },
    alsoWrite: (write) => writes.unshift(write),
    once<Value>(key: string, read: () => Value): Value {
      if (!memo.has(key)) memo.set(key, read());
      return memo.get(key) as Value;
    },
  };
  const result = step(tx);

  // The file goes first: after a crash in between, the record catches up from it.
  const [file, next] = [published, remembered];
  if (next && JSON.stringify(next) !== JSON.stringify(record)) writes.push(() => saveRecord(place, next));
  if (file) writes.unshift(() => saveState(place, file.state, loaded, holdsMore));
  return { result, writes };
}
