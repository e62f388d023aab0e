import { AndonError } from '../base/error.ts';
import { isAndon } from '../loop/loop.ts';
import { nextStepText } from '../loop/next-step.ts';
import { shownHalt } from '../loop/observe.ts';
import { type Andon, andonFile, andonOf, loadAndon } from '../store/andon-file.ts';
import type { Place } from '../store/place.ts';
import { type Transaction, transact } from '../store/transaction.ts';
import { refreshNote } from './parked.ts';

/** Also one that only the state file shows: a person's edit, or the last act of an agent whose run was killed. */
export function pulledCord({ place, observation }: Transaction): Andon | undefined {
  return loadAndon(place) ?? andonOf(shownHalt(observation));
}

export function andonText({ story, reason }: Andon): string {
  const where = story ? ` on ${story}` : '';
  return `The andon cord was pulled${where}: "${reason}" No run starts here until a person releases it.`;
}

export function refuseOverAndon(tx: Transaction): void {
  const andon = pulledCord(tx);
  if (andon) throw new AndonError(`${andonText(andon)} ${nextStepText({ kind: 'release_cord' })}`);
}

/** `run --resume` is a person's word to go on, as `resume` is. */
export async function checkAndonAtStart(place: Place, isResume: boolean): Promise<void> {
  await transact(place, (tx) => (isResume ? onlyReleaseCord(tx) : refuseOverAndon(tx)));
}

/**
 * Releases the cord where that is all that `resume` should do, and says whether it did.
 * A run's loop stays ended, or the next conversation in the folder would take up the dangerous task.
 */
export function onlyReleaseCord(tx: Transaction): boolean {
  const { observation, place } = tx;
  const andon = pulledCord(tx);
  const loop = tx.loop && isAndon(tx.loop) ? tx.loop : undefined;
  const isResumable = loop && !loop.run && loop.state.status === 'blocked';
  if (!andon || isResumable) return false;
  if (loop) tx.publish({ ...loop, state: { ...loop.state, andon: undefined } });
  if (observation.kind === 'queue' && observation.halt)
    tx.showQueue({ ...observation, halt: { ...observation.halt, isAndon: false } });
  tx.alsoWrite(() => {
    andonFile(place).remove();
    refreshNote(place);
  });
  return true;
}
