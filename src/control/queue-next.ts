import { existsSync } from 'node:fs';
import { shellWord } from '../base/text.ts';
import type { Halt } from '../loop/halt.ts';
import type { NextStep } from '../loop/next-step.ts';
import { loadAndon } from '../store/andon-file.ts';
import type { Ledger } from '../store/ledger.ts';
import type { ParkedItem } from '../store/parked-file.ts';
import type { Place } from '../store/place.ts';
import { remedyFile } from '../store/side-file.ts';
import { readLoop } from '../store/transaction.ts';

/** The next step after a queue's run, which has left `parked` items. By default, it has ended as its ledger says. */
export function afterQueue(
  place: Place,
  ledger: Ledger | undefined,
  parked: ParkedItem[],
  halt: Halt | undefined = ledger?.stage.kind === 'running' ? undefined : ledger?.stage.outcome,
): NextStep {
  if (loadAndon(place)) return { kind: 'release_cord' };
  const unanswered = parked.filter(({ isDue, isReopened }) => !isDue && !isReopened);
  const { pr, commit, backlog } = ledger?.request.queue ?? {};
  if (halt?.sequel && unanswered.length === 0) return halt.sequel;
  if (halt?.stopReason === 'task_complete' && unanswered.length === 0)
    return { kind: 'look_over', what: pr ? 'pulls' : commit ? 'commits' : 'changes' };
  const source =
    ledger && backlog && !isToResume(place, ledger) ? `--backlog ${shellWord(backlog)}` : undefined;
  const afterError = remedyFile(place).load();
  return { kind: 'resume', stopReason: halt?.stopReason, isRun: true, unanswered, source, afterError };
}

/** A task that was started after the queue stopped is the one that `--resume` takes, until it is done. */
export function isToResume(place: Place, { stage }: Ledger): boolean {
  if (stage.kind === 'running' || !existsSync(place.stateFile)) return true;
  const { record } = readLoop(place);
  if (!record || record.id === stage.lastLoopId) return true;
  return record.state.stop_reason === 'task_complete' && stage.outcome?.stopReason !== 'task_complete';
}
