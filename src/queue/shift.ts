import type { Options } from '../loop/options.ts';
import type { Emit } from '../run/events.ts';
import type { QueueRequest } from '../store/ledger.ts';
import type { Place } from '../store/place.ts';
import type { Checkout } from '../system/repository.ts';
import type { Books } from './books.ts';
import type { Source } from './source.ts';

/** What all the items of one run through a queue share. */
export interface Shift {
  place: Place;
  source: Source;
  request: QueueRequest;
  /** Flags over settings, as they were at the start. */
  options: Options;
  books: Books;
  emit: Emit;
  /** The ref that commits go to, unless HEAD is detached. */
  branch?: string;
  deadlineMs: number;
  /** Lets one item at a time move the branch. */
  inTurn<T>(action: () => Promise<T>): Promise<T>;
}

export function oneAtATime(): Shift['inTurn'] {
  let last: Promise<unknown> = Promise.resolve();
  return (action) => {
    const result = last.then(action);
    last = result.catch(() => {});
    return result;
  };
}

export function checkoutOf({ source, books }: Pick<Shift, 'source' | 'books'>, folder: string): Checkout {
  return { folder, ownFiles: source.paths, spared: books.read().spared };
}
