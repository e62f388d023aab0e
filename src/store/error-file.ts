import { attempt, loadIfWhole, removeFile, writeAtomic } from '../system/files.ts';
import { besideRecord, type Place } from './place.ts';

/** Why the last run that nobody watched has failed. The next that works takes it away. */
export interface LastError {
  text: string;
  atMs: number;
}

export function loadLastError(place: Place): LastError | undefined {
  return loadIfWhole(fileOf(place));
}

/** Returns whether it is news: a schedule meets the same error every few minutes. */
export function saveLastError(place: Place, text: string): boolean {
  const isNews = loadLastError(place)?.text !== text;
  attempt(() => writeAtomic(fileOf(place), JSON.stringify({ text, atMs: Date.now() })));
  return isNews;
}

export function removeLastError(place: Place): void {
  removeFile(fileOf(place));
}

function fileOf(place: Place): string {
  return besideRecord(place, 'error');
}
