import { firstLine } from '../base/text.ts';
import type { Halt } from '../loop/halt.ts';
import { haltOf } from '../loop/loop.ts';
import { queueTask } from '../loop/queue-view.ts';
import { keepAndon } from '../store/andon-file.ts';
import { readLoop } from '../store/transaction.ts';
import { attempt } from '../system/files.ts';
import type { Project } from './context.ts';

/** Holds later runs and raises the alarm, if `halt` is the cord and nobody has done so yet. */
export function pullCord({ place, emit }: Project, task: string, halt: Halt | undefined, story?: string) {
  const andon = keepAndon(place, halt, story);
  if (andon) emit({ type: 'andon', task: firstLine(task), reason: andon.reason, story });
}

/** For a cord that was written into the state file while no loop was watching it. */
export function noticeCord(host: Project): void {
  const observation = attempt(() => readLoop(host.place).observation);
  if (observation?.kind === 'present') pullCord(host, observation.loop.task, haltOf(observation.loop));
  if (observation?.kind === 'queue') pullCord(host, queueTask(observation.name), observation.halt);
}
