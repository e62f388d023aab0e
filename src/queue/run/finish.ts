import { plural } from '../../base/text.ts';
import type { CommandFailure } from '../../loop/check-run.ts';
import type { Halt } from '../../loop/halt.ts';
import { failedCheckOf } from '../../loop/proof.ts';
import { contentDigest } from '../../snapshot/digest.ts';
import { allPassed, type Parked } from '../../store/ledger.ts';
import { lookAtChanges } from '../changes.ts';
import { assertCheckoutUsable } from '../checkout.ts';
import { runEach } from '../checks.ts';
import type { QueueRun, Workspace } from '../context.ts';
import { withCheckpoints } from '../delivery/land.ts';
import { keepParked } from '../parking/parked-items.ts';
import { filesOfCheckout } from '../workspace/checkout-workspace.ts';

/** How a run that found nothing more to do has come out. */
export interface Finish {
  halt: Halt;
  regressed: Parked[];
  hasAfterFailed: boolean;
  /** A digest of the content that passed the last checks. */
  provenTree?: string;
}

/** What follows the last item: the final checks, and the settings' `after`. */
export async function finishQueue(
  run: QueueRun,
  workspace: Workspace,
  isDrained: () => Promise<boolean>,
  signal: AbortSignal,
) {
  const { source, ledger, request } = run;
  const regressed = await findRegressions(run, workspace, signal);
  // The user's uncommitted changes were no part of what has been proven.
  const files = run.repository && workspace.place.main && filesOfCheckout(run, run.repository);
  const isUsersAsProven = (await lookAtChanges(run, files)).changes.length === 0;
  const provenTree = await contentDigest(isUsersAsProven ? run.place : workspace.place);
  const mayRunAfter = (await isDrained()) && regressed.length === 0 && !run.view.halt() && !signal.aborted;
  const afterFailure = mayRunAfter ? await runAfter(run, signal) : undefined;
  const { open, trouble } = run.sourceFiles.list();
  const { passed, parked } = ledger.read();
  const problem = afterFailure ?? trouble;
  const standing = passed.filter(({ id }) => !regressed.some((it) => it.id === id));
  const counts = `${standing.length} passed, ${open.length} left open.`;
  const reason = `${source.itemsName}: ${counts}${problem ? ` ${problem}` : ''}`;
  const hasDoneItsOne = request.queue.once && passed.length > 0 && parked.length + regressed.length === 0;
  const stopReason = (open.length === 0 || hasDoneItsOne) && !problem ? 'task_complete' : 'task_blocked';
  const isReady = open.some((it) => it.isReady);
  const sequel =
    (afterFailure && { kind: 'run_after', command: run.options.after }) ||
    (hasDoneItsOne && isReady && { kind: 'more_is_ready' }) ||
    (!source.tickets && open.length > 0 && !isReady && { kind: 'none_is_ready' }) ||
    undefined;
  return {
    halt: { stopReason, reason, sequel } as Halt,
    regressed,
    provenTree,
    hasAfterFailed: !!afterFailure,
  };
}

/** Runs the checks of the items that have passed once more, each command once, and reopens those that now fail. */
async function findRegressions(run: QueueRun, workspace: Workspace, signal: AbortSignal): Promise<Parked[]> {
  const { ledger, options, emit } = run;
  const stored = ledger.read();
  if (stored.passed.length === 0 || run.source.tickets || run.request.queue.pr) return [];
  // The user may have changed an item's checks since it passed.
  const checksNow = new Map(run.source.tickedItems?.(run.sourceFiles.read()).map((it) => [it.id, it.verify]));
  const passed = allPassed(stored).flatMap((item) => {
    const verify = checksNow.get(item.id);
    return verify && (verify.length > 0 || options.verify?.length) ? { ...item, verify } : [];
  });
  if (passed.length === 0) return [];
  emit({ type: 'notice', text: `Running the checks of ${plural(passed.length, 'passed task')} once more.` });
  await workspace.prepare(undefined, run.repository && (await assertCheckoutUsable(run)), signal);
  const results = new Map<string, CommandFailure | undefined>();
  const failsTwice = async (command: string) => {
    const fails = async () =>
      (await runEach(run, workspace.place, [command], signal, passed.at(-1)?.excused)).failure;
    const first = await fails();
    if (!first || signal.aborted) return first;
    const second = await fails();
    if (!second)
      emit({
        type: 'notice',
        text: `\`${command}\` is flaky: it failed, then passed. See ${first.logPath}.`,
      });
    return second;
  };
  const regressed: Parked[] = [];
  for (const item of passed) {
    for (const command of [...(options.verify ?? []), ...item.verify]) {
      if (!results.has(command) && !signal.aborted) results.set(command, await failsTwice(command));
      const failure = results.get(command);
      if (!failure || signal.aborted) continue;
      const reason = `\`${command}\` now fails (${failure.ending}); see ${failure.logPath}`;
      const details = { branch: null, reason, failure: failedCheckOf(failure) };
      await withCheckpoints(run, () => run.sourceFiles.writeEnding(item, 'regressed', []));
      keepParked(run, { item }, { ...details, isReopened: true, landed: item.commit ?? undefined });
      regressed.push({ id: item.id, ...details });
      emit({ type: 'story_ended', story: item.id, outcome: 'regressed', commit: null, ...details });
      break;
    }
  }
  return regressed;
}

/** Runs the settings' `after`, if anything has been committed since the queue was last drained. Returns why it failed. */
async function runAfter(run: QueueRun, signal: AbortSignal): Promise<string | undefined> {
  const { ledger, options, place, emit } = run;
  if (!ledger.read().isAfterDue) return undefined;
  // Noted first: a deploy that fails or is cut off is for a person to repeat, not for the next scheduled run.
  ledger.change((stored) => Object.assign(stored, { isAfterDue: false }));
  if (!options.after) return undefined;
  emit({ type: 'notice', text: `The queue is drained. Running \`${options.after}\`.` });
  // It deploys or publishes, so it runs outside the sandbox, with the user's credentials.
  const { failure } = await runEach(run, { ...place, site: undefined }, [options.after], signal);
  if (!failure) return undefined;
  return `The after command failed (${failure.ending}), and no run repeats it; see ${failure.logPath}.`;
}
