import { haltOf, type Loop } from '../loop/loop.ts';
import { AFTER_ANDON, AFTER_DONE, stopOf, whatNext } from '../loop/what-next.ts';
import type { Ledger } from '../store/ledger.ts';
import { loadLedger } from '../store/ledger-file.ts';
import type { Place } from '../store/place.ts';
import type { Transaction } from '../store/transaction.ts';
import { whyNotAdopted } from './adopt.ts';
import { pulledCord } from './andon.ts';
import { readParked, unansweredOf } from './parked.ts';
import { queueStanding } from './queue-status.ts';

export const START_A_TASK = 'Type `/skill:omk-ralph TASK` in Kimi, or run `omk-ralph run TASK`.';

/** What a person should do about the project. Nothing while an agent is at work, or the state file is faulty. */
export function readWhatNext(tx: Transaction): string | undefined {
  const { observation, place } = tx;
  if (pulledCord(tx)) return AFTER_ANDON;
  if (observation.kind === 'absent') return observation.foreignWorkflow ? undefined : withoutStateFile(place);
  if (observation.problem) return undefined;
  if (observation.kind === 'present') return afterLoop(tx, observation.loop);

  const { ledger, pid, halt } = queueStanding(place, observation);
  if (pid) return undefined;
  if (halt?.stopReason === 'task_complete') return ledger && afterQueue(ledger);
  return whatNext({ ...halt, isRun: true, unanswered: unanswered(place, ledger) });
}

/** A queue's run goes on from its ledger. A single task's is gone. */
function withoutStateFile(place: Place): string {
  const ledger = loadLedger(place);
  if (!ledger || ledger.stage.kind === 'finished') return START_A_TASK;
  return whatNext({ isRun: true, unanswered: unanswered(place, ledger) });
}

function afterLoop(tx: Transaction, loop: Loop): string | undefined {
  if (loop.stage.kind === 'running') return undefined;
  if (loop.stage.kind === 'waiting' && !loop.run && !whyNotAdopted(tx))
    return `Open Kimi in ${tx.place.project}, and type \`/skill:omk-ralph resume\`.`;
  const ledger = loop.run && loadLedger(tx.place);
  // A queue that stops in the middle of an item leaves that item's loop in the state file.
  const isItem = ledger && (ledger.stage.kind === 'running' || ledger.stage.lastLoopId === loop.id);
  if (haltOf(loop)?.stopReason === 'task_complete' && !isItem) return AFTER_DONE.changes;
  return whatNext({ ...stopOf(loop), unanswered: isItem ? unanswered(tx.place, ledger) : [] });
}

function afterQueue({ request: { queue } }: Ledger): string {
  return AFTER_DONE[queue.pr ? 'pulls' : queue.commit ? 'commits' : 'changes'];
}

function unanswered(place: Place, ledger: Ledger | undefined) {
  return ledger ? unansweredOf(readParked(place, ledger.name)) : [];
}
