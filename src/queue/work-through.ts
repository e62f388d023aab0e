import type { Agent } from '../agent/agent.ts';
import { refuseOverAndon } from '../control/andon.ts';
import { steerLoop } from '../control/commands.ts';
import { end, isLive, type Loop, reasonOf } from '../loop/loop.ts';
import { claimLoop, type RunLoop } from '../run/claim.ts';
import { pullCord } from '../run/cord.ts';
import { letGo, RUN_OWNER } from '../run/drive.ts';
import { Halted, type Hold, holdLoop } from '../run/hold.ts';
import type { Parked, QueueRequest } from '../store/ledger.ts';
import type { Place } from '../store/place.ts';
import { type Transaction, transact } from '../store/transaction.ts';
import { runAfter } from './after.ts';
import { findRegressions } from './regressions.ts';
import { schedule } from './schedule.ts';
import type { Shift } from './shift.ts';
import type { Source } from './source.ts';

const STEER_POLL_MS = 250;

export interface ShiftEnding {
  loop: Loop;
  /** Nothing was left that this run could do. */
  isFinished: boolean;
  regressed: Parked[];
  hasAfterFailed?: boolean;
}

export async function workThrough(
  shift: Shift,
  agents: Agent[],
  interrupt: AbortSignal,
): Promise<ShiftEnding> {
  const { place, source, request, books } = shift;
  // An item that was cut off in the project itself goes on there, before any worktree is made.
  const inPlace = request.queue.parallel === 1;
  const places = new Set<Place>();
  const plan = schedule(shift, places);
  const stopped = await plan.run(agents.slice(0, 1), interrupt, inPlace ? 'all' : 'resumed');
  if (stopped) return { loop: stopped, isFinished: false, regressed: [] };

  // From here on the project's own loop stands for the whole run, so that cancel and hand edits reach it.
  const claimed = transact(place, (tx) => {
    refuseOverAndon(tx);
    return claimQueueLoop(tx, source, request);
  });
  const hold = holdLoop(place, claimed.id, RUN_OWNER, interrupt);
  const forwarding = setInterval(() => forwardMessages(hold, places), STEER_POLL_MS);
  try {
    if (!isLive(claimed)) throw new Halted(claimed);
    const halted = inPlace ? undefined : await hold.watch((signal) => plan.run(agents, signal, 'all'));
    if (halted) {
      const { phase, state } = halted;
      const stoppedBy = { ...claimed, state: { ...claimed.state, andon: state.andon } };
      const ending = phase.kind === 'ended' ? end(stoppedBy, phase.stopReason, reasonOf(halted)) : undefined;
      return { loop: letGo(place, claimed, new Halted(ending)), isFinished: false, regressed: [] };
    }
    // A service's items have no checks of their own, so the last one has just passed them all.
    const regressed = source.remote ? [] : await hold.watch((signal) => findRegressions(shift, signal));
    const isDrained = (await hold.watch(plan.isDrained)) && regressed.length === 0;
    const afterFailure = isDrained ? await hold.watch((signal) => runAfter(shift, signal)) : undefined;
    const open = source.open(books.files()).length;
    const { passed, parked } = books.read();
    const counts = `${passed.length - regressed.length} passed, ${open} left open.`;
    const problem = afterFailure ?? source.remote?.trouble();
    const reason = `${source.remote ? 'Tickets' : 'Stories'}: ${counts}${problem ? ` ${problem}` : ''}`;
    const hasDoneItsOne = request.queue.once && passed.length > 0 && parked.length + regressed.length === 0;
    const loop = end(
      claimed,
      (open === 0 || hasDoneItsOne) && !problem ? 'task_complete' : 'task_blocked',
      reason,
    );
    hold.step((tx) => tx.publish(loop));
    return { loop, isFinished: true, regressed, hasAfterFailed: Boolean(afterFailure) };
  } catch (error) {
    const loop = letGo(place, claimed, error);
    pullCord(place, loop, shift.emit);
    if (error instanceof Halted) return { loop, isFinished: false, regressed: [] };
    throw error;
  } finally {
    clearInterval(forwarding);
  }
}

function forwardMessages(hold: Hold, places: Set<Place>): void {
  try {
    if (places.size === 0) return;
    const messages = hold.step((tx, { loop }) => {
      tx.remember({ ...loop, steering: [] });
      return loop.steering;
    });
    for (const place of places) for (const text of messages) transact(place, (tx) => steerLoop(tx, text));
  } catch {
    // The loop has just ended, which its watcher will see.
  }
}

export function claimQueueLoop(tx: Transaction, source: Source, { options }: QueueRequest): RunLoop {
  return claimLoop(
    tx,
    { task: taskOf(source), flags: { max_iterations: -1, protect: [] }, options },
    RUN_OWNER,
  );
}

export function taskOf({ name }: Source): string {
  return `Work through ${name}`;
}
