import type { Halt } from '../loop/loop.ts';
import { AFTER_DONE, whatNext } from '../loop/what-next.ts';
import { loadAndon } from '../store/andon-file.ts';
import type { Ledger } from '../store/ledger.ts';
import type { ParkedItem } from '../store/parked-file.ts';
import type { Place } from '../store/place.ts';
import { remedyFile } from '../store/side-file.ts';

/** The next step after a queue's run, which has left `parked` items. By default, it has ended as its ledger says. */
export function afterQueue(
  place: Place,
  ledger: Ledger | undefined,
  parked: ParkedItem[],
  halt: Halt | undefined = ledger?.stage.kind === 'running' ? undefined : ledger?.stage.outcome,
): string {
  const unanswered = parked.filter(({ isDue, isReopened }) => !isDue && !isReopened);
  const isAndon = loadAndon(place) !== undefined;
  if (halt?.stopReason !== 'task_complete' || isAndon || unanswered.length > 0)
    return whatNext({ ...halt, isRun: true, isAndon, unanswered, afterError: remedyFile(place).load() });
  const { pr, commit } = ledger?.request.queue ?? {};
  return halt.remedy ?? AFTER_DONE[pr ? 'pulls' : commit ? 'commits' : 'changes'];
}
