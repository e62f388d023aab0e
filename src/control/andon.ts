import { RalphError } from '../loop/error.ts';
import { isAndon } from '../loop/loop.ts';
import { type Andon, andonOf, loadAndon, removeAndon } from '../store/andon-file.ts';
import { type Desk, transact } from '../store/desk.ts';
import type { Place } from '../store/place.ts';

/** Also one that only the state file shows: a person's edit, or the last act of an agent whose run was killed. */
export function pulledCord({ place, sight }: Desk): Andon | undefined {
  const isInFile = sight.kind === 'present' && isAndon(sight.loop);
  return loadAndon(place) ?? (isInFile ? andonOf(sight.loop) : undefined);
}

export function andonText({ story, reason }: Andon): string {
  const where = story ? ` on ${story}` : '';
  return `The andon cord was pulled${where}: "${reason}" No run starts here until a person has looked, and run \`omk-ralph resume\`.`;
}

export function refuseOverAndon(desk: Desk): void {
  const andon = pulledCord(desk);
  if (andon) throw new RalphError('blocked', andonText(andon));
}

/** `run --resume` is a person's word to go on, as `resume` is. */
export function heedCordAtStart(place: Place, isResume: boolean): void {
  transact(place, (desk) => (isResume ? onlyReleaseCord(desk) : refuseOverAndon(desk)));
}

/**
 * Releases the cord where that is all that `resume` should do, and says whether it did.
 * A queue's loop stays ended, or the next conversation in the folder would take up the dangerous task.
 */
export function onlyReleaseCord(desk: Desk): boolean {
  const { sight, place } = desk;
  const andon = pulledCord(desk);
  const loop = sight.kind === 'present' && isAndon(sight.loop) ? sight.loop : undefined;
  const isResumable = loop && !loop.run && loop.state.status === 'blocked';
  if (!andon || isResumable) return false;
  if (loop) desk.publish({ ...loop, state: { ...loop.state, andon: undefined } });
  desk.alsoWrite(() => removeAndon(place));
  return true;
}
