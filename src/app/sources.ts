import { DEFAULT_BACKLOG } from '../base/paths.ts';
import type { SourceWithDelivery } from '../queue/context.ts';
import type { Source } from '../queue/source.ts';
import type { Project } from '../run/context.ts';
import type { Emit } from '../run/events.ts';
import { backlogSource } from '../sources/backlog/source.ts';
import { gitHubTracker } from '../sources/github/tracker.ts';
import { jiraTracker } from '../sources/jira/tracker.ts';
import { withoutThoseInReview } from '../sources/pulls/in-review.ts';
import { withPullRequests } from '../sources/pulls/source.ts';
import { trackerSource } from '../sources/tracker/source.ts';
import type { QueueOptions, QueueRequest } from '../store/ledger.ts';
import type { Place } from '../store/place.ts';

/** Each kind of source, under the option that names a queue of it. */
const SOURCES = {
  backlog: backlogSource,
  jira: (place, jql, emit) => trackerSource(place, jiraTracker(place, jql), emit),
  github: (place, label, emit) => trackerSource(place, gitHubTracker(place, label), emit),
} satisfies Record<string, (place: Place, name: string, emit: Emit) => Source>;

export const SOURCE_KINDS = Object.keys(SOURCES) as (keyof typeof SOURCES)[];

/** The kind of source that the options name, if any. */
export function sourceKind(queue: Partial<QueueOptions> = {}) {
  return SOURCE_KINDS.find((kind) => queue[kind] !== undefined);
}

export function sourceOf({ place, emit }: Project, { queue }: QueueRequest): SourceWithDelivery {
  const kind = sourceKind(queue) ?? 'backlog';
  const source = SOURCES[kind](place, queue[kind] ?? DEFAULT_BACKLOG, emit);
  return queue.pr ? withPullRequests(place, source, emit) : withoutThoseInReview(place, source);
}
