import type { Learning } from '../loop/learnings.ts';

/** One task of a queue, with what it adds to the run's checks. */
export interface Item {
  id: string;
  title: string;
  task: string;
  verify: string[];
  accept: string[];
  protect: string[];
}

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
}
