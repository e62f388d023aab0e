import { oneLine } from '../base/text.ts';
import type { Halt } from '../loop/halt.ts';
import { readIfPresent } from '../system/files.ts';
import { redact } from '../system/secrets.ts';
import { mainPlace, type Place } from './place.ts';
import { sideFile } from './side-file.ts';

/** A pulled cord. It has a file of its own, so that neither a new loop nor an edit of the state releases it. */
export interface Andon {
  reason: string;
  /** The story or ticket, in a queue. */
  story?: string;
}

export const andonFile = (place: Place) => sideFile<Andon & { version: 1 }>(mainPlace(place), 'andon');

/** Nothing unless it has ended on the cord. */
export function andonOf(halt: Halt | undefined, story?: string): Andon | undefined {
  return halt?.isAndon
    ? { reason: oneLine(redact(halt.reason), 1000) || 'No reason was given.', story }
    : undefined;
}

/** Saves the cord, and returns it. One that is pulled already stays as it is. */
export function keepAndon(place: Place, halt: Halt | undefined, story?: string): Andon | undefined {
  const andon = loadAndon(place) ? undefined : andonOf(halt, story);
  if (andon) andonFile(place).save({ version: 1, ...andon });
  return andon;
}

export function loadAndon(place: Place): Andon | undefined {
  const { path, load } = andonFile(place);
  return load() ?? (readIfPresent(path) && { reason: 'Its reason cannot be read.' });
}
