import { busy } from '../base/error.ts';
import { loadVersioned, writeAtomic } from '../system/files.ts';
import { otherRunning } from '../system/process.ts';
import { redact } from '../system/secrets.ts';
import type { ItemOutcome } from './ledger.ts';
import { withLock } from './lock.ts';
import { besideRecord, type Place } from './place.ts';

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

/** An outcome that Jira has not been told in full. */
export interface Debt extends Taken {
  kind: Mark['kind'];
  outcome: ItemOutcome;
}

export interface JiraFile {
  version: 1;
  /** The run that is talking to Jira. */
  pid?: number;
  taken: Taken[];
  owed: Debt[];
}

export function loadJiraFile(place: Place): JiraFile {
  return (
    loadVersioned<JiraFile>(fileOf(place), 'The record of what Jira is owed') ?? {
      version: 1,
      taken: [],
      owed: [],
    }
  );
}

export function changeJiraFile(place: Place, change: (file: JiraFile) => Partial<JiraFile>): void {
  withLock(place, () => {
    const file = loadJiraFile(place);
    writeAtomic(fileOf(place), redact(JSON.stringify({ ...file, ...change(file) })));
  });
}

/** Without `next`, the ticket is forgotten. One that is there already keeps its turn. */
export function withTaken(taken: Taken[], key: string, next?: Taken): Taken[] {
  const at = taken.findIndex((it) => it.key === key);
  return taken.toSpliced(at === -1 ? taken.length : at, 1, ...(next ? [next] : []));
}

export function lockJira(place: Place): () => void {
  changeJiraFile(place, ({ pid }) => {
    const other = otherRunning(pid);
    if (other) throw busy(other, 'through Jira');
    return { pid: process.pid };
  });
  return () => changeJiraFile(place, () => ({ pid: undefined }));
}

function fileOf(place: Place): string {
  return besideRecord(place, 'jira');
}

/** Our comments end in one. They are the only memory that all machines share. */
export interface Mark {
  kind: 'done' | 'blocked' | 'escalated';
  /** Names the delivery, so that it is never made twice. */
  ref: string;
  /** A digest of the ticket as it was worked on. */
  seen: string;
}
