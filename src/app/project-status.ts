import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { RalphError } from '../base/error.ts';
import { listSome } from '../base/text.ts';
import { readStatus, type Status } from '../control/status.ts';
import { GITHUB } from '../sources/github/tracker.ts';
import { JIRA } from '../sources/jira/tracker.ts';
import { trackerFile } from '../sources/tracker/tracker-file.ts';
import type { Place } from '../store/place.ts';
import { pullsFile } from '../store/pulls-file.ts';
import { transact } from '../store/transaction.ts';
import { backlogPath, loadBacklog } from './backlog-file.ts';
import { type ListedStory, listStories } from './stories.ts';

const SHOWN_STORIES = 10;

export interface BacklogStatus {
  file: string;
  /** How it was read, and what in it was not understood. */
  format: string;
  notices: string[];
  total: number;
  passed: number;
  open: number;
  /** The first open stories, in the order of work. */
  next: ListedStory[];
}

export type ProjectStatus = Status & { backlog: BacklogStatus | null };

/** The loop, and the backlog if there is one. */
export async function projectStatus(place: Place): Promise<ProjectStatus> {
  const status = await transact(place, readStatus);
  const debts = [
    ...[JIRA, GITHUB].map(
      (title) =>
        [
          title,
          title.toLowerCase(),
          trackerFile(place, title)
            .load()
            .owed.map(({ key }) => key),
        ] as const,
    ),
    [
      'The forge',
      'pr',
      pullsFile(place)
        .load()
        .owed.map(({ branch }) => branch),
    ] as const,
  ];
  for (const [title, flag, keys] of debts.filter(([, , keys]) => keys.length > 0))
    status.notices.push(
      `${title} has not been told of ${listSome(keys, 10)} yet. The next \`run --${flag}\` does that.`,
    );
  const file = backlogPath(place);
  if (!existsSync(resolve(place.project, file))) return { ...status, backlog: null };
  try {
    const backlog = loadBacklog(place, file);
    const { format, notices } = backlog;
    const stories = listStories(place, file, backlog).filter((story) => story.status !== 'dropped');
    const undone = stories.filter((story) => story.status !== 'passed');
    const open = undone.filter((story) => story.status !== 'review').length;
    const counts = { total: stories.length, passed: stories.length - undone.length, open };
    return { ...status, backlog: { file, format, notices, ...counts, next: undone.slice(0, SHOWN_STORIES) } };
  } catch (error) {
    if (!(error instanceof RalphError)) throw error;
    return { ...status, backlog: null, notices: [...status.notices, error.message] };
  }
}
