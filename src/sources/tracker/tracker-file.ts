import type { ItemOutcome } from '../../queue/source.ts';
import { withLock } from '../../store/lock.ts';
import type { Place } from '../../store/place.ts';
import { partOf } from '../../store/side-file.ts';
import { redact } from '../../system/secrets.ts';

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
export interface PendingUpdate extends Taken {
  kind: 'done' | 'review' | 'blocked' | 'escalated';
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
  owed: PendingUpdate[];
  /** The ends of pull requests that have been dealt with. */
  settled?: string[];
}

export type TrackerFile = ReturnType<typeof trackerFile>;

/** The begun tickets and the pending updates of one service. `title` is its name, such as "Jira". */
export function trackerFile(place: Place, title: string) {
  const file = partOf<Stored>(place, 'outbox', title.toLowerCase(), [1]);
  const load = (): Stored => file.load() ?? { version: 1, taken: [], owed: [] };
  const change = (edit: (stored: Stored) => Partial<Stored>): void =>
    withLock(place, () => {
      const stored = load();
      file.save(JSON.parse(redact(JSON.stringify({ ...stored, ...edit(stored) }))));
    });
  return { load, change };
}
