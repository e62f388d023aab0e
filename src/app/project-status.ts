import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { RalphError } from '../base/error.ts';
import { listSome } from '../base/text.ts';
import { otherNotices, readStatus, type Status } from '../control/status.ts';
import { START_A_TASK } from '../control/what-next.ts';
import { queueTask } from '../loop/queue-view.ts';
import { MORE_IS_READY, NONE_IS_READY } from '../loop/what-next.ts';
import { GITHUB } from '../sources/github/tracker.ts';
import { JIRA } from '../sources/jira/tracker.ts';
import { trackerFile } from '../sources/tracker/tracker-file.ts';
import type { Place } from '../store/place.ts';
import { pullsFile } from '../store/pulls-file.ts';
import { transact } from '../store/transaction.ts';
import { backlogPath, loadBacklog, runCommandFor } from './backlog-file.ts';
import { type ListedStory, listStories } from './story-list.ts';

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
  status.notices.unshift(...debtNotices(place));
  const file = backlogPath(place);
  if (!existsSync(resolve(place.project, file))) return { ...status, backlog: null };
  try {
    const backlog = loadBacklog(place, file);
    const { format, notices } = backlog;
    const stories = listStories(place, file, backlog).filter((story) => story.status !== 'dropped');
    const undone = stories.filter((story) => story.status !== 'passed');
    const open = undone.filter((story) => story.status !== 'review').length;
    const counts = { total: stories.length, passed: stories.length - undone.length, open };
    const isReady = undone.some((story) => story.status === 'ready');
    return {
      ...(isReady ? withReadyStories(status, file) : status),
      backlog: { file, format, notices, ...counts, next: undone.slice(0, SHOWN_STORIES) },
    };
  } catch (error) {
    if (!(error instanceof RalphError)) throw error;
    return { ...status, backlog: null, notices: [error.message, ...status.notices] };
  }
}

/** The last run's next step is out of date where stories have been added or reopened since. */
function withReadyStories(status: Status, file: string): Status {
  const { what_next, task } = status;
  if (what_next === START_A_TASK) return { ...status, what_next: `Run \`${runCommandFor(file)}\`.` };
  if (what_next === NONE_IS_READY)
    return { ...status, what_next: MORE_IS_READY, notices: [...otherNotices(status), MORE_IS_READY] };
  return status.status === 'done' && task === queueTask(file)
    ? { ...status, what_next: MORE_IS_READY }
    : status;
}

/** What a tracker or a forge could not be told at the time. */
function debtNotices(place: Place): string[] {
  const notice = (title: string, flag: string, names: string[]) =>
    names.length > 0
      ? `${title} has not been told of ${listSome(names, 10)} yet. The next \`run ${flag}\` does that.`
      : [];
  const tickets = (title: string) =>
    trackerFile(place, title)
      .load()
      .owed.map(({ key }) => key);
  const branches = pullsFile(place)
    .load()
    .owed.map(({ branch }) => branch);
  return [
    notice(JIRA, '--jira', tickets(JIRA)),
    notice(GITHUB, '--github', tickets(GITHUB)),
    notice('The forge', '--pr', branches),
  ].flat();
}
