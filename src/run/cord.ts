import { firstLine } from '../base/text.ts';
import { type Halt, haltOf } from '../loop/loop.ts';
import { queueTask } from '../loop/queue-view.ts';
import { keepAndon } from '../store/andon-file.ts';
import { readLoop } from '../store/transaction.ts';
import { attempt } from '../system/files.ts';
import type { RunHost } from './context.ts';

/** Holds later runs and raises the alarm, if `halt` is the cord and nobody has done so yet. */
export function pullCord(
  { place, emit }: Pick<RunHost, 'place' | 'emit'>,
  task: string,
  halt: Halt | undefined,
  story?: string,
): void {
  const andon = keepAndon(place, halt, story);
  if (andon) emit({ type: 'andon', task: firstLine(task), reason: andon.reason, story });
}

/** For a cord that was written into the state file while no loop was watching it. */
export function noticeCord(host: Pick<RunHost, 'place' | 'emit'>): void {
  const observation = attempt(() => readLoop(host.place).observation);
  if (observation?.kind === 'present') pullCord(host, observation.loop.task, haltOf(observation.loop));
  if (observation?.kind === 'queue') pullCord(host, queueTask(observation.name), observation.halt);
}
