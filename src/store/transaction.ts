import type { Loop } from '../loop/loop.ts';
import { type Moment, type Observation, observe } from '../loop/observe.ts';
import { type QueueView, queueState } from '../loop/queue-view.ts';
import type { State } from '../loop/state.ts';
import { removeFile } from '../system/files.ts';
import { withLock } from './lock.ts';
import { withoutQueueLoop } from './migrations/queue-loop.ts';
import { hasLostTerms, markOrigin } from './origin.ts';
import type { Place } from './place.ts';
import { loadRecord, saveRecord } from './record-file.ts';
import { EditedMeanwhile, type LoadedState, loadState, saveState } from './state-file.ts';

const MAX_ATTEMPTS = 5;

/** One project's state file and record, read together. */
export interface LoopFiles {
  /** The record as it was stored. */
  readonly record: Loop | undefined;
  readonly stateFile: LoadedState;
  observation: Observation;
  /** The observed loop, if there is one. */
  loop: Loop | undefined;
}

/** What a step reads, and how it says what to write. `observation` and `loop` follow the step's own writes. */
export interface Transaction extends LoopFiles, Moment {
  readonly place: Place;
  /** Writes the state file and the record. */
  publish(loop: Loop): void;
  isPublished(): boolean;
  /** Writes the record alone. */
  remember(loop: Loop): void;
  /** Has the state file show a queue's run, and drops the record. */
  showQueue(view: Omit<QueueView, 'kind'>): void;
  /** Runs between the writes of the state file and the record, the last one given first. */
  alsoWrite(write: () => void): void;
  /** The result of something slow, such as git. The first call ends the step, which runs afresh once that is there. */
  waitFor<T>(key: string, read: () => Promise<T>): T;
}

export type Step<T> = (tx: Transaction) => T;
type Results = Map<string, PromiseSettledResult<unknown>>;

/** Thrown by `waitFor`. Its cause is the promise to wait for. A step must not catch it. */
class NotReadYet extends Error {}

/**
 * Runs `step` without the lock, which is enough when it writes nothing. Otherwise it runs again
 * under the lock, on what is there by then. So a step must write only through the transaction.
 */
export async function transact<T>(place: Place, step: Step<T>, { isDryRun = false } = {}): Promise<T> {
  const results: Results = new Map();
  for (let attempt = 1; ; ) {
    try {
      const unlocked = planWrites(place, step, results);
      if (unlocked.writes.length === 0 || isDryRun) return unlocked.result;
      return withLock(place, () => {
        const { result, writes } = planWrites(place, step, results);
        for (const write of writes) write();
        return result;
      });
    } catch (error) {
      if (error instanceof NotReadYet) await error.cause;
      else if (!(error instanceof EditedMeanwhile) || attempt++ === MAX_ATTEMPTS) throw error;
    }
  }
}

export function readLoop(place: Place, moment: Moment = { nowMs: Date.now(), newId: '' }): LoopFiles {
  const { record, stateFile } = withoutQueueLoop(place, loadRecord(place), loadState(place));
  const observation = observe(stateFile.file, record, moment);
  const loop = observation.kind === 'present' ? observation.loop : undefined;
  if (loop && !record && hasLostTerms(place, loop)) loop.hasLostTerms = true;
  return { record, stateFile, observation, loop };
}

function planWrites<T>(place: Place, step: Step<T>, results: Results) {
  const nowMs = Date.now();
  const moment = { nowMs, newId: nowMs.toString(36) + Math.random().toString(36).slice(2, 6) };
  const found = readLoop(place, moment);
  const { stateFile, observation, record } = found;
  const needsBackup =
    (observation.kind === 'present' && observation.problem !== undefined) ||
    (stateFile.file.kind === 'ours' && (stateFile.file.hasComments || stateFile.file.problem !== undefined));

  const next: { state?: State; record?: Loop } = { record };
  const writes: (() => void)[] = [];
  const tx: Transaction = {
    ...found,
    ...moment,
    place,
    publish(loop) {
      next.state = loop.state;
      next.record = tx.loop = loop;
      tx.observation = { kind: 'present', loop };
    },
    isPublished: () => next.state !== undefined,
    remember(loop) {
      next.record = loop;
      if (tx.observation.kind !== 'present') return;
      tx.loop = loop;
      tx.observation = { ...tx.observation, loop };
    },
    showQueue(view) {
      next.state = queueState(view);
      next.record = tx.loop = undefined;
      tx.observation = { ...view, kind: 'queue' };
    },
    alsoWrite: (write) => writes.unshift(write),
    waitFor<Value>(key: string, read: () => Promise<Value>): Value {
      const result = results.get(key);
      const keep = ([it]: [PromiseSettledResult<Value>]) => results.set(key, it);
      if (!result) throw new NotReadYet(key, { cause: Promise.allSettled([read()]).then(keep) });

      if (result.status === 'rejected') throw result.reason;
      return result.value as Value;
    },
  };
  const result = step(tx);

  // The file goes first: after a crash in between, the record catches up from it.
  const { state, record: loop } = next;
  if (state) writes.unshift(() => saveState(place, state, stateFile, needsBackup));
  if (state && !loop) writes.push(() => removeFile(place.recordFile));
  if (loop && JSON.stringify(loop) !== JSON.stringify(record)) writes.push(() => saveRecord(place, loop));
  if (writes.length > 0 && (state || loop)) writes.push(() => markOrigin(place, loop));
  return { result, writes };
}
