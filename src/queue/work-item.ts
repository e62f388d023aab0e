import { isDeepStrictEqual } from 'node:util';
import type { Agent } from '../agent/agent.ts';
import { pinToProject } from '../control/terms.ts';
import { RalphError } from '../loop/error.ts';
import { readLearnings } from '../loop/learnings.ts';
import type { Loop } from '../loop/loop.ts';
import type { Options } from '../loop/options.ts';
import { oneLine } from '../loop/text.ts';
import { note } from '../prompt/template.ts';
import type { Assignment } from '../run/assignment.ts';
import { claimLoop, type RunRequest } from '../run/claim.ts';
import { driveLoop, RUN_OWNER } from '../run/drive.ts';
import type { Emit } from '../run/events.ts';
import { GUARDRAILS_PATH } from '../run/material.ts';
import { transact } from '../store/desk.ts';
import type { Underway } from '../store/ledger.ts';
import type { Place } from '../store/place.ts';
import { firstFailure } from './commands.ts';
import { readFiles, writeFiles } from './guarded-files.ts';
import { type Bench, land } from './land.ts';
import { parkWork } from './put-down.ts';
import { headOf, rewind, snapshot } from './repository.ts';
import { checkoutOf, type Shift } from './shift.ts';
import type { Files, Item } from './source.ts';
import { addWorktree, placeIn, removeWorktree, worktreePath } from './worktrees.ts';

/** `stopped` ends the whole queue, as `loop` has ended or been paused. */
export type ItemResult = { kind: 'passed' | 'parked' } | { kind: 'stopped'; loop: Loop };

export interface Worker {
  agent: Agent;
  interrupt: AbortSignal;
  /** The loops that are running, so that messages can be passed on to them. */
  places: Set<Place>;
}

/** Takes one item through the runner, to a commit or a parked branch. */
export async function workItem(
  shift: Shift,
  item: Item,
  worker: Worker,
  resumed?: Underway,
): Promise<ItemResult> {
  const { books } = shift;
  const emit: Emit = (event) => shift.emit({ ...event, story: item.id });
  emit({ type: 'story_started', title: item.title });
  const bench = prepare(shift, item, resumed);
  const { place, underway } = bench;
  const hasPassed = () => books.read().passed.some(({ id }) => id === item.id);
  try {
    if (underway.worktree) await setUp(shift, place, worker.interrupt);
    const request = requestFor(shift, item);
    const claimed = transact(place, (desk) =>
      claimLoop(
        desk,
        resumed ? { ...request, task: undefined, flags: { max_time: request.flags.max_time } } : request,
        RUN_OWNER,
      ),
    );
    underway.loopId = claimed.id;
    books.note(underway);
    worker.places.add(place);
    const { loop, last } = await driveLoop(place, claimed, {
      ...worker,
      emit,
      assignment: assignmentFor(shift, bench, emit),
    });

    if (hasPassed()) {
      const commit = shift.request.queue.commit ? (headOf(place.project) ?? null) : null;
      emit({ type: 'story_ended', outcome: 'passed', commit, branch: null, reason: '' });
    }
    if (!last || isQueueWideStop(loop)) return { kind: 'stopped', loop };
    if (hasPassed()) return { kind: 'passed' };
    const reason = oneLine(loop.state.blocker_reason ?? loop.state.reason, 1000);
    const branch = parkWork(shift, underway, reason);
    books.putDown(item, { id: item.id, reason, branch });
    emit({ type: 'story_ended', outcome: 'parked', commit: null, branch, reason });
    return { kind: 'parked' };
  } finally {
    worker.places.delete(place);
    if (underway.worktree && hasPassed()) removeWorktree(shift.place, underway.worktree);
  }
}

/** The STOP file and the time limit are the whole queue's, not one item's. */
export function isQueueWideStop({ state }: Loop): boolean {
  return state.stop_reason === 'stop_file_detected' || state.stop_reason === 'max_time_reached';
}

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

export function itemNotes({ source }: Pick<Shift, 'source'>, files: Files, item: Item): string[] {
  return [note('queue-rules', { files: source.paths.join(', ') }), ...source.notes(files, item)];
}

function prepare(shift: Shift, item: Item, resumed?: Underway): Bench {
  const { place: main, request, books } = shift;
  const base = headOf(main.project);
  const worktree = request.queue.parallel > 1 && !resumed ? worktreePath(main, item.id) : undefined;
  // Without commits, the tree also holds the items before this one.
  const piled = () => resumed?.startTree ?? snapshot(checkoutOf(shift, main.project));
  const startTree = base && (request.queue.commit ? base : piled());
  const underway: Underway = {
    learnings: [],
    ...resumed,
    item,
    base,
    startTree,
    worktree,
    isCommitting: undefined,
  };
  books.note(underway);
  if (worktree && base) addWorktree(main, worktree, base);
  const place = worktree ? placeIn(main, worktree) : main;
  if (worktree)
    writeFiles(place.project, { ...books.files(), ...readFiles(main.project, [GUARDRAILS_PATH]) });
  return { place, underway, checkout: checkoutOf(shift, place.project) };
}

export async function setUp(shift: Shift, place: Place, interrupt: AbortSignal): Promise<void> {
  const { setup } = shift.options;
  const failure = await firstFailure(shift, place, setup ? [setup] : [], interrupt);
  if (!failure || interrupt.aborted) return;
  throw new RalphError(
    'refused',
    `The setup command \`${setup}\` failed in a new worktree (${failure.ending}); see ${failure.logPath}. Correct "setup" in .omk/ralph.json.`,
  );
}

function assignmentFor(shift: Shift, bench: Bench, emit: Emit): Assignment {
  const { books, source } = shift;
  const { place, underway } = bench;
  let lastReport: string | undefined;
  return {
    id: underway.item.id,
    maxAttempts: shift.request.queue.maxAttempts,
    ownFiles: source.paths,
    notes: () => itemNotes(shift, books.files(), underway.item),
    afterWork({ learnings }) {
      if (underway.base) rewind(place.project, underway.worktree ? undefined : shift.branch, underway.base);
      if (underway.worktree) writeFiles(place.project, books.files());
      books.guard();
      followEdits(shift, bench);
      if (JSON.stringify(learnings) === lastReport) return;
      lastReport = JSON.stringify(learnings);
      const { kept, dropped } = readLearnings(learnings);
      for (const text of dropped) emit({ type: 'notice', text: `An empty learning was dropped: "${text}"` });
      underway.learnings.push(
        ...kept.filter(({ text }) => !underway.learnings.some((old) => old.text === text)),
      );
      books.note(underway);
    },
    land: async (signal) =>
      followEdits(shift, bench)
        ? { kind: 'not_landed', cause: 'edited', detail: underway.item.id }
        : land(shift, bench, signal),
  };
}

/** Gives the loop the item's terms as they are now. Returns whether they had changed. */
function followEdits(shift: Shift, { place, underway }: Bench): boolean {
  const { isReady, ...item } = shift.source
    .open(shift.books.files())
    .find(({ id }) => id === underway.item.id) ?? { ...underway.item, isReady: true };
  if (isDeepStrictEqual(item, underway.item)) return false;
  const { verify, accept, protect } = requestFor(shift, item).flags;
  const changesProtection = !isDeepStrictEqual(item.protect, underway.item.protect);
  transact(place, (desk) => {
    if (desk.sight.kind === 'absent') return;
    const { loop, problem } = desk.sight;
    const options = {
      ...loop.options,
      verify,
      accept,
      ...(changesProtection && pinToProject(desk, { protect })),
    };
    const edited = { ...loop, task: item.task, options, state: { ...loop.state, task: item.task } };
    if (problem) desk.remember(edited);
    else desk.publish(edited);
  });
  underway.item = item;
  shift.books.note(underway);
  return true;
}
