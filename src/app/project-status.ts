import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { RalphError } from '../base/error.ts';
import { listSome } from '../base/text.ts';
import { readStatus, type Status } from '../control/status.ts';
import { JIRA } from '../sources/jira/tracker.ts';
import { trackerFile } from '../sources/tracker/tracker-file.ts';
import type { Place } from '../store/place.ts';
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
  const { owed } = trackerFile(place, JIRA).load();
  const keys = listSome(
    owed.map(({ key }) => key),
    10,
  );
  if (keys) status.notices.push(`Jira has not been told of ${keys} yet. The next \`run --jira\` does that.`);
  const file = backlogPath(place);
  if (!existsSync(resolve(place.project, file))) return { ...status, backlog: null };
  try {
    const backlog = loadBacklog(place, file);
    const { format, notices } = backlog;
    const stories = listStories(place, file, backlog).filter((story) => story.status !== 'dropped');
    const open = stories.filter((story) => story.status !== 'passed');
    const counts = { total: stories.length, passed: stories.length - open.length, open: open.length };
    return { ...status, backlog: { file, format, notices, ...counts, next: open.slice(0, SHOWN_STORIES) } };
  } catch (error) {
    if (!(error instanceof RalphError)) throw error;
    return { ...status, backlog: null, notices: [...status.notices, error.message] };
  }
}
