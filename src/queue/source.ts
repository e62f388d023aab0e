import type { Learning } from '../loop/learnings.ts';
import type { Item, ItemOutcome } from '../store/ledger.ts';

/** File contents by their path in the project; `undefined` for a file that does not exist. */
export type Files = Record<string, Buffer | undefined>;

/**
 * Hands out tasks, and is told how each ended. What it keeps in the project it sees only as `Files`,
 * in the run's own copy, which the agent cannot touch.
 */
export interface Source {
  name: string;
  paths: string[];
  branch(files: Files): string | undefined;
  /** The open items, best first. One that is not `isReady` waits for another. */
  open(files: Files): (Item & { isReady: boolean })[];
  /** Paragraphs for the item's work prompt. */
  notes(files: Files, item: Item): string[];
  /** The files after an item has ended. */
  ended(files: Files, item: Item, outcome: 'passed' | 'parked' | 'regressed', learnings: Learning[]): Files;
  remote?: Remote;
}

/** What more a source needs that lives in a service. */
export interface Remote {
  /** Keeps other runs away from the service, until the result is called. */
  lock(): () => void;
  /** Delivers what the service is owed. Only the first call throws: later trouble ends the queue instead. */
  settle(signal?: AbortSignal): Promise<void>;
  /** Brings `open` up to date, and changes nothing. Likewise, only the first call throws. */
  refresh(signal?: AbortSignal): Promise<void>;
  /** Marks an item as taken, and says whether that worked. */
  take(item: Item, signal: AbortSignal): Promise<boolean>;
  /** Keeps an item's outcome for `settle`. A second call for the item does nothing. */
  owe(item: Item, outcome: ItemOutcome): void;
  /** What has gone wrong with the service, if anything has. */
  trouble(): string | undefined;
}
