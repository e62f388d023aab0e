import { isDeepStrictEqual } from 'node:util';
import { pinToProject } from '../control/terms.ts';
import { readLearnings } from '../loop/learnings.ts';
import type { Options } from '../loop/options.ts';
import type { Assignment } from '../run/assignment.ts';
import type { RunRequest } from '../run/claim.ts';
import type { Emit } from '../run/events.ts';
import type { Item } from '../store/ledger.ts';
import { transact } from '../store/transaction.ts';
import { rewind } from '../system/repository.ts';
import { writeFiles } from './guarded-files.ts';
import { type Bench, land } from './land.ts';
import type { Shift } from './shift.ts';

export function requestFor(
  { options, request, deadlineMs }: Pick<Shift, 'options' | 'request' | 'deadlineMs'>,
  item: Item,
): RunRequest {
  const flags: Options = { ...options };
  for (const key of ['verify', 'accept', 'protect'] as const)
    flags[key] = [...new Set([...(options[key] ?? []), ...item[key]])];
  // The time limit is the whole queue's.
  if (options.max_time) flags.max_time = `${Math.max(1, Math.ceil((deadlineMs - Date.now()) / 1000))}s`;
  return { task: item.task, flags, options: request.options };
}

export function assignmentFor(shift: Shift, bench: Bench, emit: Emit): Assignment {
  const { books, source } = shift;
  const { place, underway } = bench;
  let lastReport: string | undefined;
  return {
    id: underway.item.id,
    maxAttempts: shift.request.queue.maxAttempts,
    ownFiles: source.paths,
    notes: () => source.notes(books.files(), underway.item),
    afterWork(loop) {
      const { learnings } = loop.state;
      underway.account = bench.accountFor(loop);
      if (underway.base) rewind(place.project, underway.worktree ? undefined : shift.branch, underway.base);
      if (underway.worktree) writeFiles(place.project, books.files());
      books.guard();
      followEdits(shift, bench);
      if (JSON.stringify(learnings) === lastReport) return books.note(underway);
      lastReport = JSON.stringify(learnings);
      const { kept, dropped } = readLearnings(learnings);
      for (const text of dropped) emit({ type: 'notice', text: `An empty learning was dropped: "${text}"` });
      underway.learnings.push(
        ...kept.filter(({ text }) => !underway.learnings.some((old) => old.text === text)),
      );
      books.note(underway);
    },
    async land(loop, signal) {
      if (followEdits(shift, bench)) return { kind: 'not_landed', cause: 'edited', detail: underway.item.id };
      underway.account = bench.accountFor(loop);
      books.note(underway);
      return land(shift, bench, signal);
    },
  };
}

/** Gives the loop the item's terms as they are now. Returns whether they had changed. */
export function followEdits(shift: Shift, { place, underway }: Bench): boolean {
  const { isReady, ...item } = shift.source
    .open(shift.books.files())
    .find(({ id }) => id === underway.item.id) ?? { ...underway.item, isReady: true };
  if (isDeepStrictEqual(item, underway.item)) return false;
  const { verify, accept, protect } = requestFor(shift, item).flags;
  const changesProtection = !isDeepStrictEqual(item.protect, underway.item.protect);
  transact(place, (tx) => {
    if (tx.observation.kind === 'absent') return;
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
  underway.item = item;
  shift.books.note(underway);
  return true;
}
