import { ResumableError } from '../base/error.ts';
import type { IterationEvent } from '../loop/history.ts';
import { end, haltOf, isLive, isOwnedBy, type Loop, pause } from '../loop/loop.ts';
import { markStop } from '../proof/baseline.ts';
import type { Place } from '../store/place.ts';
import { isWiped, WIPED } from '../store/state-file.ts';
import { transact } from '../store/transaction.ts';
import { describeError } from '../system/describe-error.ts';
import { GitError } from '../system/git.ts';
import { redact } from '../system/secrets.ts';
import { beforeFirstChange } from './baseline.ts';
import type { RunLoop } from './begin.ts';
import { beginCheckpoints, endCheckpoints } from './checkpoints.ts';
import type { RunContext } from './context.ts';
import { pullCord } from './cord.ts';
import { runIteration } from './iteration.ts';
import { guardLoop, Halted, RUN_OWNER } from './loop-guard.ts';

type Driver = Pick<RunContext, 'place' | 'emit' | 'team' | 'assignment'>;

export interface Driven {
  loop: Loop;
  /** The iteration that ended the loop. Without one, it was stopped from outside, or interrupted. */
  last?: IterationEvent;
  /** It ended because the provider never came back. */
  isOutage?: boolean;
  /** Its agent last did nothing but talk. */
  isIdle?: boolean;
}

/** Drives a loop that has been begun to its end. On an error, the loop is left paused, to be resumed. */
export async function driveLoop(begun: RunLoop, driver: Driver, interrupt: AbortSignal): Promise<Driven> {
  const guard = guardLoop(driver.place, begun.id, interrupt);
  const log = { phases: [], traces: {} };
  const context: RunContext = { ...driver, guard, options: begun.run.options, failures: 0, log };
  let driven: Driven = { loop: begun };
  let stopHeartbeat: (() => void) | undefined;
  try {
    stopHeartbeat = await beginCheckpoints(context, begun);
    await beforeFirstChange(context, begun);
    await guard.watch(async (signal) => driver.assignment?.afterBaseline(signal));
    while (isLive(driven.loop)) driven = await runIteration(context);
    await endCheckpoints(context, false);
    await markStop(driver.place, driven.loop);
    const { kind } = context.log.failure ?? {};
    return { ...driven, isOutage: kind === 'provider_error', isIdle: kind === 'idle' };
  } catch (thrown) {
    // Ctrl-C also ends a git command that is under way.
    let error = interrupt.aborted && thrown instanceof GitError ? new Halted() : thrown;
    await driver.team.close();
    if (stopHeartbeat) await endCheckpoints(context, true);
    const isCancelled = error instanceof Halted && error.ending?.state.stop_reason === 'cancelled';
    if (isCancelled && driver.assignment && isWiped(driver.place)) {
      error = new ResumableError(WIPED, 'See that nothing else was lost');
      await transact(
        driver.place,
        (tx) => tx.record?.id === begun.id && isLive(tx.record) && tx.publish(tx.record),
      );
    }
    const loop = await releaseLoop(driver.place, driven.loop, error);
    await markStop(driver.place, loop);
    pullCord(driver, loop.task, haltOf(loop), driver.assignment?.id);
    if (error instanceof Halted) return { loop };
    throw error;
  } finally {
    stopHeartbeat?.();
  }
}

/** With the agent gone, puts back an ending that it may have written over, or else pauses the loop. */
function releaseLoop(place: Place, last: Loop, error: unknown): Promise<Loop> {
  const ending = error instanceof Halted ? error.ending : undefined;
  const cause = causeOf(error);
  return transact(place, (tx) => {
    const { observation, record } = tx;
    const isElsewhere =
      record?.id !== last.id || (record.stage.kind === 'running' && !isOwnedBy(record, RUN_OWNER.id));
    if (isElsewhere) return ending ?? end(last, 'cancelled', 'Another loop has taken its place.');
    const now = (observation.kind === 'absent' ? observation.orphan : tx.loop) ?? record;
    const loop = ending ?? (isLive(record) ? pause(now, cause) : record);
    if (tx.loop && !isLive(loop)) tx.publish(loop);
    else tx.remember(loop);
    return loop;
  });
}

function causeOf(error: unknown): string {
  if (error instanceof Halted) return 'its run was interrupted';
  return error instanceof ResumableError ? redact(error.problem) : describeError(error);
}
