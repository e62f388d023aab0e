import { plural } from '../base/text.ts';
import type { CommandFailure } from '../loop/check-run.ts';
import type { Halt } from '../loop/loop.ts';
import { failedCheckOf } from '../loop/proof.ts';
import { MORE_IS_READY, NONE_IS_READY } from '../loop/what-next.ts';
import { contentDigest } from '../snapshot/digest.ts';
import type { Parked } from '../store/ledger.ts';
import { heedUser } from './checkout.ts';
import { keepParked } from './parked-work.ts';
import { type QueueRun, runEach } from './queue-run.ts';
import { readStanding } from './standing.ts';
import { leaveOut } from './work-files.ts';
import { workspaceOf } from './workspace.ts';
import { worktreePath } from './worktree-folder.ts';

/** How a run that found nothing more to do has come out. */
export interface Finish {
  halt: Halt;
  regressed: Parked[];
  hasAfterFailed: boolean;
  /** A digest of the content that passed the last checks. */
  provenTree?: string;
}

/** What follows the last item: the final checks, and the settings' `after`. */
export async function finishQueue(run: QueueRun, isDrained: () => Promise<boolean>, signal: AbortSignal) {
  const { source, ledger, request } = run;
  const { regressed, place } = await findRegressions(run, signal);
  const provenTree = await contentDigest(place);
  const mayRunAfter = (await isDrained()) && regressed.length === 0 && !run.view.halt() && !signal.aborted;
  const afterFailure = mayRunAfter ? await runAfter(run, signal) : undefined;
  if (run.isInGit && run.isInPlace && !run.delivery.pilesUp)
    leaveOut(run, (await readStanding(run.place.project, source.paths)).changes);
  const { open, trouble } = ledger.list();
  const { passed, parked } = ledger.read();
  const problem = afterFailure ?? trouble;
  const counts = `${passed.length - regressed.length} passed, ${open.length} left open.`;
  const reason = `${source.itemsName}: ${counts}${problem ? ` ${problem}` : ''}`;
  const hasDoneItsOne = request.queue.once && passed.length > 0 && parked.length + regressed.length === 0;
  const stopReason = (open.length === 0 || hasDoneItsOne) && !problem ? 'task_complete' : 'task_blocked';
  const isReady = open.some((it) => it.isReady);
  const remedy =
    (afterFailure && `Run \`${run.options.after}\` yourself.`) ||
    (hasDoneItsOne && isReady && MORE_IS_READY) ||
    (source.canReopen && open.length > 0 && !isReady && NONE_IS_READY) ||
    undefined;
  return {
    halt: { stopReason, reason, remedy } as Halt,
    regressed,
    provenTree,
    hasAfterFailed: !!afterFailure,
  };
}

/** Runs the checks of this run's items once more, each command once, and reopens those that now fail. */
async function findRegressions(run: QueueRun, signal: AbortSignal) {
  const { ledger, options, emit } = run;
  const passed = ledger.read().passed.filter(({ verify }) => verify.length > 0 || options.verify?.length);
  if (passed.length === 0 || !run.source.canReopen || run.delivery.goesElsewhere)
    return { regressed: [], place: run.place };
  emit({ type: 'notice', text: `Running the checks of ${plural(passed.length, 'passed task')} once more.` });
  // The project's own folder may hold the user's edits, and lack what `setup` would install now.
  const workspace = await workspaceOf(run, run.isInPlace ? undefined : await worktreePath(run.place, ''));
  await workspace.prepare(run, 'HEAD', signal);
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
      await heedUser(run);
      ledger.regressed(item);
      keepParked(run, { id: item.id, title: item.title, isReopened: true, ...details });
      regressed.push({ id: item.id, ...details });
      emit({ type: 'story_ended', story: item.id, outcome: 'regressed', commit: null, ...details });
      break;
    }
  }
  return { regressed, place: workspace.place };
}

/** Runs the settings' `after`, if anything has been committed since the queue was last drained. Returns why it failed. */
async function runAfter(run: QueueRun, signal: AbortSignal): Promise<string | undefined> {
  const { ledger, options, place, emit } = run;
  if (!ledger.read().isAfterDue) return undefined;
  // Noted first: a deploy that fails or is cut off is for a person to repeat, not for the next scheduled run.
  ledger.change((stored) => Object.assign(stored, { isAfterDue: false }));
  if (!options.after) return undefined;
  emit({ type: 'notice', text: `The queue is drained. Running \`${options.after}\`.` });
  const { failure } = await runEach(run, place, [options.after], signal);
  if (!failure) return undefined;
  return `The after command failed (${failure.ending}), and no run repeats it; see ${failure.logPath}.`;
}
