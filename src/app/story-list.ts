import { readParkedAmong } from '../control/parked.ts';
import type { Backlog } from '../sources/backlog/backlog.ts';
import { openStories } from '../sources/backlog/order.ts';
import { itemOf } from '../sources/backlog/source.ts';
import type { Story } from '../sources/backlog/story.ts';
import type { Ledger } from '../store/ledger.ts';
import { loadLedger } from '../store/ledger-file.ts';
import type { Place } from '../store/place.ts';
import { pullsFile } from '../store/pulls-file.ts';
import { loadBacklog } from './backlog-file.ts';

const STATUSES = ['parked', 'held', 'waiting', 'review', 'dropped', 'passed'];

export interface ListedStory {
  id: string;
  title: string;
  status: 'passed' | 'working' | 'parked' | 'waiting' | 'ready' | 'held' | 'dropped' | 'review';
  priority: number | null;
  waits_for: string[];
  /** Why it was parked, held or dropped, and on which branch its work is. */
  reason?: string;
  branch?: string | null;
  /** It goes on from its parked work. */
  answered?: boolean;
}

/** Open stories in the order of work, then the others. */
export function listStories(place: Place, path: string, backlog = loadBacklog(place, path)): ListedStory[] {
  const stored = loadLedger(place);
  const ledger = stored?.request.queue.backlog === path ? stored : undefined;
  const listed = ({ id, title, priority }: Story) => ({ id, title, priority: priority ?? null });
  const allParked = parkedStories(place, path, backlog).filter(({ isReopened }) => !isReopened);
  const inReview = pullsFile(place).inReview(path);
  const open = openStories(backlog).map(({ waitsFor, ...story }): ListedStory => {
    const parked = allParked.find(({ id }) => id === story.id);
    const pull = inReview(story);
    const idle = pull ? 'review' : story.held ? 'held' : waitsFor.length > 0 ? 'waiting' : 'ready';
    return {
      ...listed(story),
      status: isAtWorkOn(ledger, story.id) ? 'working' : parked && !parked.isDue ? 'parked' : idle,
      waits_for: waitsFor,
      ...((pull ?? story.held) && { reason: pull ?? story.held }),
      ...(parked && { reason: parked.reason, branch: parked.branch, answered: Boolean(parked.isDue) }),
    };
  });
  const closed = backlog.stories
    .filter(({ passes, isDropped }) => passes || isDropped)
    .map(
      (story): ListedStory => ({
        ...listed(story),
        status: story.passes ? 'passed' : 'dropped',
        waits_for: [],
        ...(story.held && { reason: story.held }),
      }),
    );
  return [...open, ...closed].sort((a, b) => STATUSES.indexOf(a.status) - STATUSES.indexOf(b.status));
}

export function isAtWorkOn(ledger: Ledger | undefined, id: string): boolean {
  return ledger?.underway.some(({ item, stage }) => item.id === id && stage.kind !== 'saved') ?? false;
}

export function openItems(backlog: Backlog) {
  return openStories(backlog).map((story) => itemOf(story, backlog));
}

export function parkedStories(place: Place, path: string, backlog: Backlog) {
  return readParkedAmong(place, path, () => openItems(backlog));
}
