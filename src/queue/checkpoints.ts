import { loadCheckpoints } from '../checkpoint/checkpoints-file.ts';
import { goOnWithout } from '../checkpoint/notices.ts';
import { checkpointEnd, checkpointStart } from '../checkpoint/record.ts';
import { queueTask } from '../loop/queue-view.ts';
import { QUIET_MS } from '../run/checkpoints.ts';
import type { Place } from '../store/place.ts';
import type { QueueRun } from './queue-run.ts';

/** A queue's run is one job among the checkpoints, also across a resume. */
export function jobOfRun(place: Place, sourceName: string, isResume: boolean): string {
  const last = loadCheckpoints(place).worker?.job;
  return isResume && last?.startsWith(`${sourceName} `) ? last : `${sourceName} ${Date.now()}`;
}

/** While agents work in worktrees, only what `land` does to the project's own checkout is the run's work there. */
export async function landWithCheckpoints<T>(run: QueueRun, land: () => Promise<T>): Promise<T> {
  const { place, job, source, isInPlace } = run;
  if (isInPlace) return land();
  const worker = { job, loop: job, title: queueTask(source.name), owner: job, quietMs: QUIET_MS };
  // The work is in a commit, so a checkpoint that fails need not hold it up.
  await checkpointStart(place, worker, { ownFiles: source.paths }).catch(goOnWithout(place, worker));
  return land().finally(() => checkpointEnd(place).catch(goOnWithout(place)));
}
