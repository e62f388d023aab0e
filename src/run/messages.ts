import type { Loop } from '../loop/loop.ts';
import { messagesNote } from '../prompt/loop-notes.ts';
import type { Place } from '../store/place.ts';
import { loadRecord } from '../store/record-file.ts';
import { transact } from '../store/transaction.ts';
import { attempt } from '../system/files.ts';

/** Follows which of the user's messages one worker has been given. */
export function messagesForWorker(place: Place) {
  let heard = 0;
  const markHeard = ({ id, messages }: Loop): void => {
    heard = messages.length;
    // If this cannot be recorded, the next worker is only told again.
    transact(place, ({ record, remember }) => record?.id === id && remember({ ...record, heard })).catch(
      () => {},
    );
  };
  const load = () => attempt(() => loadRecord(place));
  return {
    markHeard,
    has: () => (load()?.messages.length ?? 0) > heard,
    take(): string {
      const loop = load();
      const text = messagesNote(loop?.messages.slice(heard) ?? []);
      if (loop) markHeard(loop);
      return text;
    },
  };
}
