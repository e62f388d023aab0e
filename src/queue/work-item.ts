import type { Agent } from '../agent/agent.ts';
import { RalphError } from '../base/error.ts';
import { GUARDRAILS_PATH } from '../base/paths.ts';
import { oneLine } from '../base/text.ts';
import { refuseOverAndon } from '../control/andon.ts';
import type { IterationEvent } from '../loop/history.ts';
import { activate, isAndon, type Loop, reasonOf } from '../loop/loop.ts';
import { claimLoop } from '../run/claim.ts';
import { driveLoop, RUN_OWNER } from '../run/drive.ts';
import type { Emit } from '../run/events.ts';
import type { Item, Underway } from '../store/ledger.ts';
import type { Place } from '../store/place.ts';
import { transact } from '../store/transaction.ts';
import { headOf, snapshot } from '../system/repository.ts';
import { openAccount } from './account.ts';
import { assignmentFor, followEdits, requestFor } from './assignment.ts';
import { firstFailure } from './commands.ts';
import { readFiles, writeFiles } from './guarded-files.ts';
import type { Bench } from './land.ts';
import { noteBlocked, parkWork } from './put-down.ts';
import { checkoutOf, type Shift } from './shift.ts';
import { addWorktree, placeIn, removeWorktree, worktreePath } from './worktrees.ts';

const MAX_CRASHES = 3;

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
  const { books, source } = shift;
  const emit: Emit = (event) => shift.emit({ ...event, story: item.id });
  emit({ type: 'story_started', title: item.title });
  const bench = prepare(shift, item, resumed);
  const { place, underway } = bench;
  const hasPassed = () => books.read().passed.some(({ id }) => id === item.id);
  try {
    if (underway.worktree) await setUp(shift, place, worker.interrupt);
    const request = requestFor(shift, item);
    const claimed = transact(place, (tx) => {
      if (!underway.worktree) refuseOverAndon(tx);
      const goOn = { ...request, task: undefined, flags: { max_time: request.flags.max_time } };
      return claimLoop(tx, resumed ? goOn : request, RUN_OWNER);
    });
    // A claim that was waiting to be judged is about the old wording.
    if (resumed && followEdits(shift, bench)) {
      transact(
        place,
        ({ observation, publish }) =>
          observation.kind === 'present' && publish(activate(observation.loop, 'The task has changed.')),
      );
    }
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
    const isStuck = !last && (isAndon(loop) || loop.state.stop_reason === 'task_blocked');
    if (isStuck) noteBlocked(shift, underway, loop, bench.accountFor(loop), null);
    if (!last || isQueueWideStop(loop)) return { kind: 'stopped', loop };
    if (source.remote && isAgentBroken(loop, last)) {
      underway.crashes = (underway.crashes ?? 0) + 1;
      books.note(underway);
      if (underway.crashes < MAX_CRASHES) return { kind: 'stopped', loop };
    }
    if (hasPassed()) return { kind: 'passed' };
    const reason = oneLine(reasonOf(loop), 1000);
    const branch = parkWork(shift, underway, reason);
    noteBlocked(shift, underway, loop, bench.accountFor(loop), branch);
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

/** That is seldom the ticket's fault, and going on would block a team's whole queue. */
function isAgentBroken({ state }: Loop, { outcome, failure_class }: IterationEvent): boolean {
  const hasFailed = state.stop_reason === 'max_consecutive_failures_reached';
  return hasFailed && outcome === 'agent_failed' && failure_class !== 'timeout';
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
  return {
    place,
    underway,
    checkout: checkoutOf(shift, place.project),
    accountFor: openAccount(resumed?.account),
  };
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
