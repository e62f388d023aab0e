import { loadIfWhole, removeFile, writeAtomic } from '../system/files.ts';
import { withLock } from './lock.ts';
import { besideRecord, type Place } from './place.ts';

/** What `steer` has left for a queue's run, to be passed on to the items at work or else the next. */
export function loadQueueMessages(place: Place): string[] {
  return loadIfWhole(besideRecord(place, 'messages')) ?? [];
}

export function saveQueueMessages(place: Place, messages: string[]): void {
  writeAtomic(besideRecord(place, 'messages'), JSON.stringify(messages));
}

export function takeQueueMessages(place: Place): string[] {
  return withLock(place, () => {
    const messages = loadQueueMessages(place);
    removeFile(besideRecord(place, 'messages'));
    return messages;
  });
}
