import { isDeepStrictEqual } from 'node:util';
import { pinToProject } from '../control/terms.ts';
import { readLearnings } from '../loop/learnings.ts';
import type { Options } from '../loop/options.ts';
import { assuranceOf } from '../loop/proof.ts';
import { note } from '../prompt/template.ts';
import type { KnownRuns } from '../proof/baseline.ts';
import { failureKeys } from '../proof/test-results.ts';
import type { Assignment } from '../run/context.ts';
import type { Item } from '../store/ledger.ts';
import { parkedIn } from '../store/parked-file.ts';
import { transact } from '../store/transaction.ts';
import { inspector } from './inspect.ts';
import { AGENT_MARK } from './moves.ts';
import type { ItemRun, QueueRun } from './queue-run.ts';

/** The task and the terms of an item's loop. */
export function requestFor(run: Pick<QueueRun, 'options' | 'request' | 'deadlineMs'>, item: Item) {
  const { options, request, deadlineMs } = run;
  const flags: Options = { ...options };
  for (const key of ['verify', 'accept', 'protect'] as const)
    flags[key] = [...new Set([...(options[key] ?? []), ...item[key]])];
  // The time limit is the whole queue's.
  if (options.max_time) flags.max_time = `${Math.max(1, Math.ceil((deadlineMs - Date.now()) / 1000))}s`;
  return { task: item.task, flags, options: request.options, detectsChecks: !options.verify?.length };
}

export function assignmentFor(run: ItemRun, knownRuns: KnownRuns): Assignment {
  const { ledger, source, underway, accountFor } = run;
  const { id } = underway.item;
  const parked = parkedIn(run.place, source.name).find((it) => it.id === id && !it.isReopened);
  let lastReport: string | undefined;
  const { notes, ...inspection } = inspector(run);
  const assignment: Assignment = {
    id,
    job: run.job,
    maxAttempts: run.request.queue.maxAttempts,
    env: AGENT_MARK,
    ownFiles: source.paths,
    ownChecks: () => underway.item.verify.filter((command) => !underway.item.shared?.includes(command)),
    knownRuns,
    budget: run.budget,
    notes: () => [
      ...source.notes(ledger.files(), underway.item),
      ...(parked ? [note('parked-before', { reason: parked.reason })] : []),
      ...notes(),
    ],
    beforeWork: inspection.beforeWork,
    forReview: inspection.forReview,
    async afterWork(loop) {
      assignment.objection = await inspection.afterWork();
      await followEdits(run);
      const report = JSON.stringify(loop.state.learnings);
      const { kept, dropped } = readLearnings(report === lastReport ? [] : loop.state.learnings);
      lastReport = report;
      for (const text of dropped)
        run.emit({ type: 'notice', story: id, text: `An empty learning was dropped: "${text}"` });
      const fresh = kept.filter(({ text }) => !underway.learnings.some((old) => old.text === text));
      ledger.note(underway, { account: accountFor(loop), learnings: [...underway.learnings, ...fresh] });
    },
    async deliver(loop, checks, signal, review) {
      if (await followEdits(run)) return { kind: 'not_landed', cause: 'edited', detail: id };
      const { runs = [], receipt } = checks ?? {};
      const excused = Object.fromEntries(
        runs.filter((it) => it.failure).map((it) => [it.command, failureKeys(it.tests)]),
      );
      // The delivery writes it down.
      underway.account = {
        ...accountFor(loop),
        ...assuranceOf(loop, receipt),
        excused,
        assessment: review?.assessment,
      };
      return run.delivery.deliver(run, runs, signal);
    },
  };
  return assignment;
}

/** Gives the loop the item's terms as they are now. Returns whether they had changed. */
export async function followEdits(run: ItemRun): Promise<boolean> {
  const { underway, workspace } = run;
  const item = run.ledger.list().open.find((it) => it.item.id === underway.item.id)?.item;
  if (!item || isDeepStrictEqual(item, underway.item)) return false;
  const { verify, accept, protect } = requestFor(run, item).flags;
  const changesProtection = !isDeepStrictEqual(item.protect, underway.item.protect);
  await transact(workspace.place, (tx) => {
    if (tx.observation.kind !== 'present') return;
    const { loop, problem } = tx.observation;
    const protection = changesProtection && pinToProject(tx, { protect });
    const options = { ...loop.options, verify, accept, ...protection };
    const edited = { ...loop, task: item.task, options, state: { ...loop.state, task: item.task } };
    if (problem) tx.remember(edited);
    else tx.publish(edited);
  });
  run.ledger.note(underway, { item });
  return true;
}
