import { withLock } from './lock.ts';
import type { Place } from './place.ts';
import { sideFile } from './side-file.ts';

/** What the forge is owed once `commit` is on the remote's `branch`: a pull request to `base`, or else a comment on the one there. */
export interface PullDebt {
  branch: string;
  commit?: string;
  opens?: { id: string; base: string; title: string };
  body: string;
}

interface Stored {
  version: 1;
  owed: PullDebt[];
  /** As the last run with --pr saw them, for commands that do not ask the forge. */
  inReview: { source: string; id: string; url: string }[];
}

export function pullsFile(place: Place) {
  const file = sideFile<Stored>(place, 'pulls');
  const load = (): Stored =>
    file.loadVersioned('The record of pull requests', [1]) ?? { version: 1, owed: [], inReview: [] };
  return {
    load,
    change: (edit: (stored: Stored) => Partial<Stored>): void =>
      withLock(place, () => {
        const stored = load();
        file.save({ ...stored, ...edit(stored) });
      }),
    /** By id, the addresses of a source's open pull requests. */
    inReview: (source: string) =>
      new Map(load().inReview.flatMap((it) => (it.source === source ? [[it.id, it.url] as const] : []))),
  };
}
