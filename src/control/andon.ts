import { RalphError } from '../base/error.ts';
import { isAndon } from '../loop/loop.ts';
import { type Andon, andonOf, loadAndon, removeAndon } from '../store/andon-file.ts';
import type { Place } from '../store/place.ts';
import { type Transaction, transact } from '../store/transaction.ts';

/** Also one that only the state file shows: a person's edit, or the last act of an agent whose run was killed. */
export function pulledCord({ place, observation }: Transaction): Andon | undefined {
  const isInFile = observation.kind === 'present' && isAndon(observation.loop);
  return loadAndon(place) ?? (isInFile ? andonOf(observation.loop) : undefined);
}

export function andonText({ story, reason }: Andon): string {
  const where = story ? ` on ${story}` : '';
  return `The andon cord was pulled${where}: "${reason}" No run starts here until a person has looked, and run \`omk-ralph resume\`.`;
}

export function refuseOverAndon(tx: Transaction): void {
  const andon = pulledCord(tx);
  if (andon) throw new RalphError('blocked', andonText(andon));
}

/** `run --resume` is a person's word to go on, as `resume` is. */
export function heedCordAtStart(place: Place, isResume: boolean): void {
  transact(place, (tx) => (isResume ? onlyReleaseCord(tx) : refuseOverAndon(tx)));
}

/**
 * Releases the cord where that is all that `resume` should do, and says whether it did.
 * A queue's loop stays ended, or the next conversation in the folder would take up the dangerous task.
 */
export function onlyReleaseCord(tx: Transaction): boolean {
  const { observation, place } = tx;
  const andon = pulledCord(tx);
  const loop = observation.kind === 'present' && isAndon(observation.loop) ? observation.loop : undefined;
  const isResumable = loop && !loop.run && loop.state.status === 'blocked';
  if (!andon || isResumable) return false;
  if (loop) tx.publish({ ...loop, state: { ...loop.state, andon: undefined } });
  tx.alsoWrite(() => removeAndon(place));
  return true;
}
