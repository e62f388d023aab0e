import { join } from 'node:path';
import { decodeText } from '../../base/encoding.ts';
import { BLOCKED_PATH } from '../../base/paths.ts';
import { readIfPresent } from '../../system/files.ts';
import { loadLedger } from '../ledger-file.ts';
import type { Place } from '../place.ts';

/** The first release kept only the last run's, in its ledger, and wrote these lines in the note. */
export function parkedOfFirstRelease(place: Place) {
  const ledger = loadLedger(place);
  const { name: source = '', parked = [] } = ledger && ledger.project === undefined ? ledger : {};
  const items = parked.map(({ digest, ...item }) => ({
    ...item,
    source,
    title: '',
    isTicket: !ledger?.request.queue.backlog,
    answers: [],
  }));
  const note = items.length > 0 ? decodeText(readIfPresent(join(place.project, BLOCKED_PATH))) : '';
  const advice =
    /^(# These \w+ need you|Put right what they need.*afresh\.|Answer in each ticket.*afresh\.)$/;
  const lines = parked.map(
    ({ id, reason, branch }) => `- ${id}: ${reason}${branch ? ` (its work is on the branch ${branch})` : ''}`,
  );
  return {
    version: 1 as const,
    items,
    noteSource: source,
    noteLines: [...lines, ...note.split(/\r?\n/).filter((line) => advice.test(line))],
  };
}
