import { join } from 'node:path';
import { decodeText } from '../base/encoding.ts';
import { BLOCKED_PATH } from '../base/paths.ts';
import { readIfPresent } from '../system/files.ts';
import type { Parked } from './ledger.ts';
import { loadLedger } from './ledger-file.ts';
import type { Place } from './place.ts';
import { sideFile } from './side-file.ts';

/** An item that needs a person. It is kept, across runs, until the item passes or is removed. */
export interface ParkedItem extends Parked {
  /** The name of its source. */
  source: string;
  title: string;
  /** It is answered where it came from, and not here. */
  isTicket?: boolean;
  /** What we put on `branch`. If the branch has moved since, it holds someone else's commits. */
  commit?: string;
  /** What the user has said to it, oldest first. */
  answers: string[];
  /** It has been answered or retried, and goes on from its parked work. */
  isDue?: boolean;
  /** It is due, but after the others: it halted the queue, and may do so again. */
  isDeferred?: boolean;
  /** Its run was stopped, and it needs nobody. */
  isUnfinished?: boolean;
  /** It had passed, and the final checks took its tick away. */
  isReopened?: boolean;
}

export interface ParkedItems {
  version: 1;
  /** The one that was parked longest ago comes first. */
  items: ParkedItem[];
  /** Those that their backlog lacks for now, as it may on another branch. */
  absent?: ParkedItem[];
  /** The source whose items RALPH-BLOCKED.md shows. */
  noteSource: string;
  /** Each line that we have written to RALPH-BLOCKED.md. Any other there is the user's. */
  noteLines: string[];
}

export const parkedFile = (place: Place) => sideFile<ParkedItems>(place, 'parked');

export function loadParked(place: Place): ParkedItems {
  return parkedFile(place).loadVersioned('The list of parked stories', [1]) ?? fromLedger(place);
}

/** Those that need a person, or have been answered by one. */
export function parkedIn(place: Place, source: string): ParkedItem[] {
  return loadParked(place).items.filter((item) => item.source === source && !item.isUnfinished);
}

/** The first release kept only the last run's, in its ledger, and wrote these lines in the note. */
function fromLedger(place: Place): ParkedItems {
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
    version: 1,
    items,
    noteSource: source,
    noteLines: [...lines, ...note.split(/\r?\n/).filter((line) => advice.test(line))],
  };
}
