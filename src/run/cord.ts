import { firstLine } from '../base/text.ts';
import type { Loop } from '../loop/loop.ts';
import { keepAndon } from '../store/andon-file.ts';
import type { Place } from '../store/place.ts';
import { preview } from '../store/transaction.ts';
import { attempt } from '../system/files.ts';
import type { Emit } from './events.ts';

/** Holds later runs and raises the alarm, if `loop` has ended on the cord and nobody has done so yet. */
export function pullCord(place: Place, loop: Loop, emit: Emit, story?: string): void {
  const andon = keepAndon(place, loop, story);
  if (andon) emit({ type: 'andon', task: firstLine(loop.task), reason: andon.reason, story });
}

/** For a cord that was written into the state file while no loop was watching it. */
export function noticeCord(place: Place, emit: Emit): void {
  const observation = attempt(() => preview(place, (tx) => tx.observation));
  if (observation?.kind === 'present') pullCord(place, observation.loop, emit);
}
