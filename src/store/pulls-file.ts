import { readsAlike, type StoryText } from '../loop/story-identity.ts';
import { withLock } from './lock.ts';
import type { Place } from './place.ts';
import { partOf } from './side-file.ts';

/** What the forge is owed once `commit` is on the remote's `branch`: a comment, or with `opens` an item's place in a pull request to `base`. */
export interface PendingPullUpdate {
  branch: string;
  commit?: string;
  opens?: {
    base: string;
    title: string;
    request?: string;
    /** The branches whose pull requests go into this one. */
    absorbs?: string[];
  };
  body: string;
}

interface Stored {
  version: 1;
  owed: PendingPullUpdate[];
  /** As the last run with --pr saw them, for commands that do not ask the forge. */
  inReview: { source: string; id: string; url: string; title?: string }[];
  /** What `story answer` has said to stories in review. Once a run has taken one, its round follows. */
  answers?: { url: string; id: string; text: string; at: string; isTaken?: boolean }[];
  /** Stories that are to be done again, though the pull request at `url` has ended. The next run fills that in. */
  reopened?: { source: string; id: string; url?: string }[];
}

export function pullsFile(place: Place) {
  const file = partOf<Stored>(place, 'outbox', 'pulls', [1]);
  const load = (): Stored => file.load() ?? { version: 1, owed: [], inReview: [] };
  return {
    load,
    change: (edit: (stored: Stored) => Partial<Stored>): void =>
      withLock(place, () => {
        const stored = load();
        file.save({ ...stored, ...edit(stored) });
      }),
    /** Returns the way to find the address of a story's open pull request. */
    inReview(source: string) {
      const pulls = new Map(
        load().inReview.flatMap((it) => (it.source === source ? [[it.id, it] as const] : [])),
      );
      return ({ id, title }: StoryText): string | undefined => {
        const pull = pulls.get(id);
        return pull && readsAlike({ title: pull.title ?? '' }, { title }) ? pull.url : undefined;
      };
    },
  };
}
