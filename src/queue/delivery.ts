import type { CheckRun } from '../loop/check-run.ts';
import type { Refusal } from '../loop/claim.ts';
import type { Item } from '../store/ledger.ts';
import type { ItemRun } from './queue-run.ts';
import { passOn } from './queue-run.ts';

/** What becomes of an item's proven work. */
export interface Delivery {
  /** Whether delivered work is still uncommitted, so that each item's lies on top of the last one's. */
  pilesUp: boolean;
  /** Whether work goes elsewhere than to the project's branch, and so holds no tick. */
  goesElsewhere?: boolean;
  /** The commit that an item begins from, if that is not the branch's tip. */
  baseFor?(item: Item): Promise<string>;
  /** Throws if the project cannot take work this way. */
  check(project: string): Promise<void>;
  /** Delivers the work and notes the item as passed, or says why the agent must go on. */
  deliver(run: ItemRun, runs: CheckRun[], signal: AbortSignal): Promise<Refusal | undefined>;
}

export const leftInPlace: Delivery = {
  pilesUp: true,
  check: async () => {},
  async deliver(run, runs) {
    run.ledger.passed(run.underway, null);
    passOn(run, run.underway.start?.base, runs);
    return undefined;
  },
};
