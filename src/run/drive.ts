import type { IterationEvent } from '../loop/history.ts';
import { end, isLive, isOwnedBy, type Loop, type Owner, pause } from '../loop/loop.ts';
import type { Place } from '../store/place.ts';
import { transact } from '../store/transaction.ts';
import { loadTrees } from '../store/tree-file.ts';
import { describeError } from '../system/describe-error.ts';
import type { RunLoop } from './claim.ts';
import { pullCord } from './cord.ts';
import type { Course } from './course.ts';
import { Halted, holdLoop } from './hold.ts';
import { runIteration } from './iteration.ts';

export const RUN_OWNER: Owner = { id: `run-${process.pid}`, pid: process.pid, isRun: true };

export interface Driven {
  loop: Loop;
  /** The iteration that ended the loop. Without one, it was stopped from outside, or interrupted. */
  last?: IterationEvent;
}

export type Driver = Pick<Course, 'agent' | 'emit' | 'assignment'> & { interrupt: AbortSignal };

/** Drives a loop that has been claimed to its end. On an error, the loop is left paused, to be resumed. */
export async function driveLoop(
  place: Place,
  claimed: RunLoop,
  { interrupt, ...driver }: Driver,
): Promise<Driven> {
  const hold = holdLoop(place, claimed.id, RUN_OWNER, interrupt);
  const start = loadTrees(place, 'start', claimed.id) ?? {};
  const course: Course = { ...driver, hold, options: claimed.run.options, start, failures: 0 };
  let driven: Driven = { loop: claimed };
  try {
    while (isLive(driven.loop)) driven = await runIteration(course);
    return driven;
  } catch (error) {
    await driver.agent.close();
    const loop = letGo(place, driven.loop, error);
    pullCord(place, loop, driver.emit, driver.assignment?.id);
    if (error instanceof Halted) return { loop };
    throw error;
  }
}

/** With the agent gone, puts back an ending that it may have written over, or else pauses the loop. */
export function letGo(place: Place, last: Loop, error: unknown): Loop {
  const ending = error instanceof Halted ? error.ending : undefined;
  const cause = error instanceof Halted ? 'its run was interrupted' : describeError(error);
  return transact(place, ({ observation, record, publish, remember }) => {
    const isElsewhere =
      record?.id !== last.id || (record.phase.kind === 'running' && !isOwnedBy(record, RUN_OWNER.id));
    if (isElsewhere) return ending ?? end(last, 'cancelled', 'Another loop has taken its place.');
    const now = observation.kind === 'present' ? observation.loop : (observation.orphan ?? record);
    const loop = ending ?? (isLive(record) ? pause(now, cause) : record);
    if (observation.kind === 'present' && !isLive(loop)) publish(loop);
    else remember(loop);
    return loop;
  });
}
