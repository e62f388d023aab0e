import { oneLine } from '../base/text.ts';
import { isAndon, type Loop, reasonOf } from '../loop/loop.ts';
import { readIfPresent, removeFile, writeAtomic } from '../system/files.ts';
import { redact } from '../system/secrets.ts';
import { besideRecord, type Place } from './place.ts';

/** A pulled cord. It has a file of its own, so that neither a new loop nor an edit of the state releases it. */
export interface Andon {
  reason: string;
  /** The story or ticket, in a queue. */
  story?: string;
}

export function andonOf(loop: Loop, story?: string): Andon {
  return { reason: oneLine(redact(reasonOf(loop)), 1000) || 'No reason was given.', story };
}

export function saveAndon(place: Place, andon: Andon): void {
  writeAtomic(fileOf(place), JSON.stringify({ version: 1, ...andon }));
}

/** Saves the cord that `loop` has ended on, and returns it. One that is pulled already stays as it is. */
export function keepAndon(place: Place, loop: Loop, story?: string): Andon | undefined {
  if (!isAndon(loop) || loadAndon(place)) return undefined;
  const andon = andonOf(loop, story);
  saveAndon(place, andon);
  return andon;
}

export function loadAndon(place: Place): Andon | undefined {
  const bytes = readIfPresent(fileOf(place));
  try {
    return bytes && JSON.parse(bytes.toString());
  } catch {
    return { reason: 'Its reason cannot be read.' };
  }
}

export function removeAndon(place: Place): void {
  removeFile(fileOf(place));
}

function fileOf(place: Place): string {
  return besideRecord(place.main ?? place, 'andon');
}
