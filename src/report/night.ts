import { hoursToMilliseconds } from 'date-fns/hoursToMilliseconds';
import { git, splitNul } from '../checks/git.ts';
import { type LogEntry, readLog } from '../control/log.ts';
import { type ProjectStatus, projectStatus } from '../control/project-status.ts';
import type { StoryEnded } from '../loop/history.ts';
import { readHistory } from '../store/history.ts';
import type { Place } from '../store/place.ts';

const DEFAULT_SPAN_MS = hoursToMilliseconds(24);
const MOST_COMMITS = 200;

export interface Commit {
  hash: string;
  at: string;
  subject: string;
}

/** All that the report tells of. */
export interface Night {
  status: ProjectStatus;
  entries: LogEntry[];
  /** How each story or ticket of the period last ended. */
  stories: Map<string, StoryEnded>;
  /** Newest first. */
  commits: Commit[];
}

/** Without `since`, the day that ends with the newest entry, so that Friday night can be read on Monday. */
export function readNight(place: Place, since: string | undefined): Night {
  const log = readLog(place, { since });
  const earliestMs = since === undefined ? Date.parse(log.at(-1)?.at ?? '') - DEFAULT_SPAN_MS : 0;
  const entries = log.filter(({ at }) => Date.parse(at) >= earliestMs);
  const [first] = entries;
  const fromMs = first ? startOf(first) : Date.now();
  const stories = new Map<string, StoryEnded>();
  for (const line of readHistory(place)) {
    if (line.type === 'iteration' && line.story) stories.delete(line.story);
    if (line.type === 'story_ended' && line.story && Date.parse(line.at) >= fromMs)
      stories.set(line.story, line);
  }
  return {
    status: projectStatus(place),
    entries,
    stories,
    commits: first ? commitsSince(place, fromMs) : [],
  };
}

export function startOf({ at, duration_ms }: LogEntry): number {
  return Date.parse(at) - duration_ms;
}

function commitsSince({ project }: Place, fromMs: number): Commit[] {
  const since = `--since=${new Date(fromMs).toISOString()}`;
  const log = git(project, [
    'log',
    '-z',
    `-${MOST_COMMITS}`,
    since,
    '--no-show-signature',
    '--format=%h%n%cI%n%s',
  ]);
  return splitNul(log ?? '').map((entry) => {
    const [hash = '', at = '', subject = ''] = entry.split('\n');
    return { hash, at, subject };
  });
}
