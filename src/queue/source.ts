import type { Learning } from '../loop/learnings.ts';
import type { Account, Item } from '../store/ledger.ts';

/** File contents by their path in the project; `undefined` for a file that does not exist. */
export type Files = Record<string, Buffer | undefined>;

export type ItemEnding = 'passed' | 'parked' | 'regressed';

export type ItemOutcome = Account &
  (
    | { kind: 'passed'; commit: string | null; pull?: Omit<ItemPull, 'id'> }
    | { kind: 'blocked' | 'andon'; reason: string; branch: string | null }
  );

/** The newest pull request of an item. */
export interface ItemPull {
  id: string;
  url: string;
  state: 'open' | 'merged' | 'closed';
  /** It has been pushed, and is yet to be opened. `url` then names its branch. */
  isUnopened?: boolean;
}

export interface Listing {
  /** The open items, best first. One that is not `isReady` waits for another. With `waitsFor`, nothing else holds it. */
  open: { item: Item; isReady: boolean; waitsFor?: string[] }[];
  /** The ids of the items that its files show as passed. */
  ticked?: string[];
  /** The branch that the work belongs on. */
  branch?: string;
  /** Said if it holds no item at all, open or not. */
  whyEmpty?: string;
  /** What it holds that was not understood, or is not worked on. */
  notices?: string[];
  /** What has gone wrong with it in this run. */
  trouble?: string;
}

/**
 * Hands out items, and is told how each ended. What it keeps in the project, at `paths`, it sees
 * only as `Files`, which no agent has touched.
 */
export interface Source {
  name: string;
  /** A run goes on from an unfinished one whose source had the same. */
  id: string;
  /** What its items are called. */
  itemsName: string;
  /** The first is the one that holds the ticks. */
  paths: string[];
  /** How many runs an item's agent may fail in before the item is parked. Each before the last stops the queue. */
  maxCrashes: number;
  /** Brings `list` up to date, and changes nothing. Only the first call throws: later trouble is listed. */
  refresh(signal?: AbortSignal): Promise<void>;
  list(files: Files): Listing;
  /** Marks an item as taken, and says whether that worked. */
  take(item: Item, signal: AbortSignal): Promise<boolean>;
  /** Paragraphs for the item's work prompt. */
  notes(files: Files, item: Item): string[];
  /** What the user has asked for as a whole, of which the item is a part. */
  requestOf?(files: Files, item: Item): string;
  /** The items that its files show as passed, as they are worded now. */
  tickedItems?(files: Files): Item[];
  /** Those of its files that change when an item ends so. It may be asked before that is certain. */
  filesAfter(files: Files, item: Item, ending: ItemEnding, learnings: Learning[]): Files;
  /** Keeps an item's outcome for `flush`. A second call for the item does nothing. */
  report(item: Item, outcome: ItemOutcome): void;
  /** Of a source that keeps its items' state in a service, and not in `paths`: what pull requests need of it. Such items cannot be reopened. */
  tickets?: {
    /** Tells it how they stand, for `flush`. */
    updatePulls(pulls: ItemPull[]): void;
    /** An item that is no longer listed, unless it may not be worked on. */
    read(id: string, signal?: AbortSignal): Promise<Item | undefined>;
    /** The line of a pull request that closes the item. */
    closingLine?(id: string): string;
  };
  /** Passes on what has been reported, in this run or an earlier one. It throws only before the first `refresh`. */
  flush(signal?: AbortSignal): Promise<void>;
}
