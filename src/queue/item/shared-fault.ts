import { oneLine } from '../../base/text.ts';
import { refusalOf } from '../../loop/claim.ts';
import type { IterationEvent } from '../../loop/history.ts';
import type { Loop } from '../../loop/loop.ts';
import type { ItemRun } from '../context.ts';

/** Why an item was parked, where that may be no fault of its own. Alike faults have the same `signature`. */
export interface Fault {
  signature: string;
  cause: string;
}

/** An agent that fails, a git hook that refuses, or a check that every item has. */
export async function faultOf(run: ItemRun, loop: Loop, last: IterationEvent): Promise<Fault | undefined> {
  const { id, title, shared = [] } = run.underway.item;
  const fault = (cause: string, said = cause): Fault => ({
    cause: oneLine(cause, 400).replace(/\.$/, ''),
    // Without what differs by story or by the clock.
    signature: said
      .replaceAll(run.workspace.place.project, '')
      .replaceAll(title, '')
      .replaceAll(id, '')
      .replace(/\d+/g, ''),
  });
  const { outcome, reason, failure_class } = last;
  if (outcome === 'agent_failed' || outcome === 'review_failed')
    return failure_class === 'timeout' ? undefined : fault(reason);
  const refusal = refusalOf(loop);
  if (refusal?.kind === 'not_landed' && ['commit', 'push'].includes(refusal.cause))
    return fault(`\`git ${refusal.cause}\` fails: ${refusal.detail}`);
  const common = [...(run.options.verify ?? []), ...shared, ...(loop.detected ?? [])];
  if (refusal?.kind !== 'command_failed' || !common.includes(refusal.command)) return undefined;
  const { command, ending, outputTail, tests = [], logPath } = refusal;
  const before = await run.latest.runs.get(command);
  // Two silent failures of a check that passed without the work are not known to be alike.
  if (!outputTail.trim() && before && !before.failure) return undefined;
  return fault(
    `\`${command}\` fails (${ending}); see ${logPath}`,
    [command, tests.join() || outputTail].join(),
  );
}
