import type { Team } from '../agent/team.ts';
import { UsageError } from '../base/error.ts';
import { refuseUnpriced, unenforceableBudgetText } from '../control/terms.ts';
import type { Halt } from '../loop/halt.ts';
import type { Options } from '../loop/options.ts';
import { addSpent, budgetHalt, hasBudget, type Spent } from '../loop/usage.ts';

/** What the items of a queue's run may spend between them. One task has its loop's own. */
export interface Budget {
  add(spent: Spent): void;
  halt(): Halt | undefined;
}

export function newBudget(
  options: Options,
  earlier: Spent | undefined,
  onSpent: (spent: Spent) => void,
): Budget {
  let total = earlier;
  return {
    add(spent) {
      total = addSpent(total, spent);
      onSpent(spent);
    },
    halt: () => budgetHalt(options, total),
  };
}

export function refuseUnheldBudget(options: Options, { worker, reviewer }: Team): void {
  refuseUnpriced(options);
  const silent = [worker.agent, reviewer.agent].find(({ mayReportUsage }) => !mayReportUsage);
  if (hasBudget(options) && silent) throw new UsageError(unenforceableBudgetText(silent.name));
}
