import type { State } from '../loop/state.ts';
import type { StoryText } from '../loop/story-identity.ts';
import type { Parked } from './ledger.ts';
import { parkedOfFirstRelease } from './migrations/parked-in-ledger.ts';
import type { Place } from './place.ts';
import { partOf } from './side-file.ts';

/** An item that needs a person. It is kept, across runs, until the item passes or is removed. */
export interface ParkedItem extends Parked, StoryText {
  /** The name of its source. */
  source: string;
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
  /** Another try would end the same way, so it waits until it is answered or retried. */
  needsPerson?: boolean;
  /** Its work had passed, and only its delivery was held back. */
  claim?: Partial<State>;
  /** Its run was stopped, and it needs nobody. */
  isUnfinished?: boolean;
  /** It had passed, and the final checks took its tick away. */
  isReopened?: boolean;
  /** The commit with which it had passed. */
  landed?: string;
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

export const parkedFile = (place: Place) => partOf<ParkedItems>(place, 'queue', 'parked', [1]);

export function loadParked(place: Place): ParkedItems {
  return parkedFile(place).load() ?? parkedOfFirstRelease(place);
}

/** Those that need a person, or have been answered by one. */
export function parkedIn(place: Place, source: string): ParkedItem[] {
  return loadParked(place).items.filter((item) => item.source === source && !item.isUnfinished);
}
