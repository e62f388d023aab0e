import { join } from 'node:path';
import { lightFormat } from 'date-fns/lightFormat';
import { durationText } from '../../base/duration.ts';
import type { ItemOutcome } from '../../queue/source.ts';
import type { Item } from '../../store/ledger.ts';
import type { Place } from '../../store/place.ts';
import { prepareStateFolder } from '../../store/state-file.ts';
import { readIfPresent, writeAtomic } from '../../system/files.ts';
import { toLines } from './blocks.ts';
import { outcomeBlocks } from './outcome-text.ts';

/** Adds to `.omk/state/worklog/<today>.md`, unless it has the entry `ref` already. */
export function addToWorkLog(place: Place, { id, title }: Item, outcome: ItemOutcome, ref: string): void {
  const now = new Date();
  const file = join(place.stateFolder, 'worklog', `${lightFormat(now, 'yyyy-MM-dd')}.md`);
  const before = readIfPresent(file)?.toString() ?? '';
  if (before.includes(ref)) return;
  const heading = `## ${lightFormat(now, 'HH:mm')} ${id}: ${title}`;
  const time = `Time spent: ${durationText(outcome.spentMs)} (${ref})`;
  prepareStateFolder(place);
  writeAtomic(file, `${before}${heading}\n\n${time}\n\n${toLines(outcomeBlocks(outcome, ''))}\n\n`);
}
