import { isDeepStrictEqual } from 'node:util';
import { oneLine } from '../base/text.ts';
import { pinToProject } from '../control/terms.ts';
import { withDecisions } from '../loop/decisions.ts';
import { briefEvidence } from '../loop/history.ts';
import { readLearnings } from '../loop/learnings.ts';
import { type Loop, summaryOf } from '../loop/loop.ts';
import type { Options } from '../loop/options.ts';
import type { RunRequest } from '../run/begin.ts';
import type { Assignment } from '../run/context.ts';
import type { Account, Item, Underway } from '../store/ledger.ts';
import type { Place } from '../store/place.ts';
import { transact } from '../store/transaction.ts';
import type { QueueRun } from './queue-run.ts';
import type { Workspace } from './workspace.ts';

/** The task and the terms of an item's loop. */
export function requestFor(
  { options, request, deadlineMs }: Pick<QueueRun, 'options' | 'request' | 'deadlineMs'>,
  item: Item,
): RunRequest {
  const flags: Options = { ...options };
  for (const key of ['verify', 'accept', 'protect'] as const)
    flags[key] = [...new Set([...(options[key] ?? []), ...item[key]])];
  // The time limit is the whole queue's.
  if (options.max_time) flags.max_time = `${Math.max(1, Math.ceil((deadlineMs - Date.now()) / 1000))}s`;
  return { task: item.task, flags, options: request.options };
}

/** Starts the clock for an item, and returns the way to sum up its work. `earlier` is from a run before this one. */
export function openAccount(earlier: Account | undefined): (loop: Loop) => Account {
  const sinceMs = Date.now();
  return (loop) => ({
    summary: oneLine(summaryOf(loop), 1000),
    evidence: briefEvidence(loop),
    checks: loop.options.verify ?? [],
    isReviewed: Boolean(loop.run?.options.review),
    decisions: withDecisions(loop).decisions ?? [],
    startedAtMs: earlier?.startedAtMs ?? sinceMs,
    spentMs: (earlier?.spentMs ?? 0) + Date.now() - sinceMs,
  });
}

export function assignmentFor(
  run: QueueRun,
  workspace: Workspace,
  underway: Underway,
  accountFor: (loop: Loop) => Account,
): Assignment {
  const { ledger, source } = run;
  const { id } = underway.item;
  let lastReport: string | undefined;
  return {
    id,
    maxAttempts: run.request.queue.maxAttempts,
    ownFiles: source.paths,
    notes: () => source.notes(ledger.files(), underway.item),
    async afterWork(loop) {
      if (underway.start) await workspace.rewind(underway.start.base);
      await run.inRepository(ledger.guard);
      await followEdits(run, workspace.place, underway);
      const report = JSON.stringify(loop.state.learnings);
      const { kept, dropped } = readLearnings(report === lastReport ? [] : loop.state.learnings);
      lastReport = report;
      for (const text of dropped)
        run.emit({ type: 'notice', story: id, text: `An empty learning was dropped: "${text}"` });
      const fresh = kept.filter(({ text }) => !underway.learnings.some((old) => old.text === text));
      ledger.note(underway, { account: accountFor(loop), learnings: [...underway.learnings, ...fresh] });
    },
    async deliver(loop, signal) {
      if (await followEdits(run, workspace.place, underway))
        return { kind: 'not_landed', cause: 'edited', detail: id };
      ledger.note(underway, { account: accountFor(loop) });
      return run.delivery.deliver(run, workspace, underway, signal);
    },
  };
}

/** Gives the loop the item's terms as they are now. Returns whether they had changed. */
export async function followEdits(run: QueueRun, place: Place, underway: Underway): Promise<boolean> {
  const item = run.ledger.list().open.find((it) => it.item.id === underway.item.id)?.item;
  if (!item || isDeepStrictEqual(item, underway.item)) return false;
  const { verify, accept, protect } = requestFor(run, item).flags;
  const changesProtection = !isDeepStrictEqual(item.protect, underway.item.protect);
  await transact(place, (tx) => {
    if (tx.observation.kind !== 'present') return;
    const { loop, problem } = tx.observation;
    const options = {
      ...loop.options,
      verify,
      accept,
      ...(changesProtection && pinToProject(tx, { protect })),
    };
    const edited = { ...loop, task: item.task, options, state: { ...loop.state, task: item.task } };
    if (problem) tx.remember(edited);
    else tx.publish(edited);
  });
  run.ledger.note(underway, { item });
  return true;
}
