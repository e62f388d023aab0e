import type { ItemOutcome } from '../../queue/source.ts';
import { withLock } from '../../store/lock.ts';
import type { Place } from '../../store/place.ts';
import { sideFile } from '../../store/side-file.ts';
import { writeAtomic } from '../../system/files.ts';
import { redact } from '../../system/secrets.ts';
import type { Mark } from './ticket.ts';

/** A ticket that a run has begun. */
export interface Taken {
  key: string;
  ref: string;
  /** Where we have put it. Two while a move is unconfirmed. Any other status is a person's doing. */
  statuses: string[];
  assignee?: string;
  wording: string;
  blocks: number;
}

/** An outcome that the service has not been told in full. */
export interface Debt extends Taken {
  kind: Mark['kind'];
  outcome: ItemOutcome;
}

/** Without `next`, the ticket is forgotten. One that is there already keeps its turn. */
export function withTaken(taken: Taken[], key: string, next?: Taken): Taken[] {
  const at = taken.findIndex((it) => it.key === key);
  return taken.toSpliced(at === -1 ? taken.length : at, 1, ...(next ? [next] : []));
}

interface Stored {
  version: 1;
  taken: Taken[];
  owed: Debt[];
  /** The ends of pull requests that have been dealt with. */
  settled?: string[];
}

export type TrackerFile = ReturnType<typeof trackerFile>;

/** What one service has handed out, and is owed. `title` is its name, such as "Jira". */
export function trackerFile(place: Place, title: string) {
  const file = sideFile<Stored>(place, title.toLowerCase());
  const load = (): Stored =>
    file.loadVersioned(`The record of what ${title} is owed`, [1]) ?? { version: 1, taken: [], owed: [] };
  const change = (edit: (stored: Stored) => Partial<Stored>): void =>
    withLock(place, () => {
      const stored = load();
      writeAtomic(file.path, redact(JSON.stringify({ ...stored, ...edit(stored) })));
    });
  return { load, change };
}
