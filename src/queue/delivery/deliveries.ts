import { type QueueOptions, usesCopies } from '../../store/ledger.ts';
import { setNextBaseline } from '../checks.ts';
import type { Delivery, ItemRun } from '../context.ts';
import { type Checked, committing } from './gather.ts';
import { commitWithTick, land, markLanded } from './land.ts';

export function usualDelivery(options: QueueOptions): Delivery {
  if (!options.commit) return { deliver: leaveUncommitted };
  return committing(usesCopies(options) ? land : commitInCheckout);
}

const leaveUncommitted: Delivery['deliver'] = async (run, runs) => {
  await run.ledger.markPassed(run.underway, null);
  setNextBaseline(run, run.underway.start?.base, runs);
  return undefined;
};

async function commitInCheckout(run: ItemRun, checked: Checked, signal: AbortSignal) {
  const commit = await commitWithTick(run, checked, signal);
  return typeof commit === 'string' ? markLanded(run, commit, checked) : commit;
}
