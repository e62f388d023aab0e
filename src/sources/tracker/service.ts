import type { Block } from './blocks.ts';
import type { PendingUpdate } from './tracker-file.ts';

export interface TicketSummary {
  key: string;
  summary: string;
  status: string;
  assignee?: string;
}

export interface TicketState extends TicketSummary {
  description: string;
  /** What else it says. This changes by itself, as a subtask's status does, and so is no answer from a person. */
  details?: string;
  isClosed: boolean;
  /** The keys of the open tickets that must be done first. */
  blockedBy?: string[];
  /** It stays in the queue while it is blocked, so only new words send it back to work. */
  awaitsAnswer?: boolean;
}

export interface Comment {
  author: string;
  isByPerson: boolean;
  created: string;
  text: string;
}

/** What a service may use while it is talked to. */
export interface Session {
  signal?: AbortSignal;
  tell(text: string): void;
  /** For what a person must put right. */
  complain(text: string): void;
  /** Makes a write, with retries. If the service refuses, `onRefusal` is told, and the result is false. */
  write(what: string, action: () => Promise<unknown>, onRefusal?: (text: string) => void): Promise<boolean>;
}

/** What is particular to one issue tracker. All that trackers have in common is in source.ts. */
export interface Service {
  /** Throws unless the credentials work. */
  logIn(): Promise<unknown>;
  /** The tickets in the queue, best first. */
  search(): Promise<TicketSummary[]>;
  /** Whether the last search, being out of date, may have found this ticket by mistake. The next will not. */
  markIfStale(key: string): boolean;
  /** Nothing for a ticket that has been deleted or hidden. */
  read(key: string): Promise<TicketState | undefined>;
  /** Why a ticket that has just been read may not be worked on, if so. */
  refusal?(key: string): Promise<string | undefined>;
  comments(key: string): Promise<Comment[]>;
  comment(key: string, blocks: Block[]): Promise<unknown>;
  /** Shows that work has begun. If that changes the status, it calls `willMove` first, and returns the new one. */
  begin(ticket: TicketState, willMove: (status: string) => void): Promise<string | undefined>;
  /** Moves the ticket to the status for `update.kind`, perhaps again. Returns whether it has left the queue. */
  finish(update: PendingUpdate, mark: Block): Promise<boolean>;
}

/** A queue in a service. */
export interface Tracker {
  /** The service's name, which also names its stored file and so never changes; and the queue's. */
  title: string;
  name: string;
  /** The last sentence of the comment on a blocked ticket. */
  howToAnswer: string;
  closingLine?(key: string): string;
  connect(session: Session): Service | Promise<Service>;
}
