import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { BLOCKED_PATH } from '../base/paths.ts';
import { type Halt, haltOf, type Loop } from '../loop/loop.ts';
import { AFTER_ANDON, AFTER_DONE, stopOf, whatNext } from '../loop/what-next.ts';
import type { Ledger } from '../store/ledger.ts';
import { loadLedger } from '../store/ledger-file.ts';
import type { Place } from '../store/place.ts';
import { remedyFile } from '../store/side-file.ts';
import { type Transaction, transact } from '../store/transaction.ts';
import { whyNotAdopted } from './adopt.ts';
import { pulledCord } from './andon.ts';
import { readParked } from './parked.ts';
import { afterQueue } from './queue-next.ts';
import { queueStanding } from './queue-status.ts';

export const START_A_TASK = 'Type `/skill:omk-ralph TASK` in Kimi, or run `omk-ralph run TASK`.';

/** What a person should do about the project. Nothing while an agent is at work, or the state file cannot be used. */
export function readWhatNext(tx: Transaction): string | undefined {
  const { observation, place } = tx;
  if (pulledCord(tx)) return AFTER_ANDON;
  if (observation.kind === 'absent') return observation.foreignWorkflow ? undefined : withoutStateFile(place);
  if (observation.problem) return undefined;
  if (observation.kind === 'present') return afterLoop(tx, observation.loop);
  const { ledger, pid, halt } = queueStanding(place, observation);
  return pid ? undefined : afterRunOf(place, ledger, halt);
}

/** A command's answer, with the step that follows from it. */
export async function withNextStep(place: Place, answer: string): Promise<string> {
  const next = await transact(place, readWhatNext);
  return next ? `${answer}\nNext: ${next}` : answer;
}

/** A queue's run goes on from its ledger. A single task's is gone. */
function withoutStateFile(place: Place): string {
  const ledger = loadLedger(place);
  return !ledger || ledger.stage.kind === 'finished' ? START_A_TASK : afterRunOf(place, ledger);
}

function afterLoop(tx: Transaction, loop: Loop): string | undefined {
  const { place } = tx;
  if (loop.stage.kind === 'running') return undefined;
  if (loop.stage.kind === 'waiting' && !loop.run && !whyNotAdopted(tx))
    return `In a Kimi that is open in ${place.project}, type \`/skill:omk-ralph resume\`.`;
  const ledger = loop.run && loadLedger(place);
  if (ledger && isItemOf(ledger, loop)) return afterRunOf(place, ledger);
  if (haltOf(loop)?.stopReason === 'task_complete') return AFTER_DONE.changes;
  if (!loop.run) return whatNext(stopOf(loop));
  // Only a blocker that the run has accepted gets a note to answer in.
  const hasBlocker = existsSync(join(place.project, BLOCKED_PATH)) && stopOf(loop).hasBlocker;
  return whatNext({ ...stopOf(loop), hasBlocker, afterError: remedyFile(place).load() });
}

/** A queue that stops or dies in the middle of an item leaves that item's loop in the state file. */
function isItemOf({ stage, underway, passed }: Ledger, { id, task }: Loop): boolean {
  if (stage.kind !== 'running') return stage.lastLoopId === id;
  return [...underway.map(({ item }) => item), ...passed].some((item) => item.task === task);
}

function afterRunOf(place: Place, ledger: Ledger | undefined, halt?: Halt): string {
  return afterQueue(place, ledger, ledger ? readParked(place, ledger.name) : [], halt);
}
