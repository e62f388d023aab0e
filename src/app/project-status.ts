import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { RalphError } from '../base/error.ts';
import { listSome } from '../base/text.ts';
import { readUndoneWork } from '../checkpoint/undone-loops.ts';
import { type ProjectView, readProjectView } from '../control/project-view.ts';
import { statusOf } from '../control/status.ts';
import type { Status } from '../control/status-fields.ts';
import { fileOf } from '../sources/backlog/backlog.ts';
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
  const { backlog, isAnyReady, problem } = readBacklogStatus(place);
  const status = await transact(place, (tx) => {
    const view = readProjectView(tx);
    const undone = () => tx.waitFor('undone', () => readUndoneWork(place));
    if (view.work.kind === 'queue' && view.nextStep && !view.andon && undone().uncommitted.length > 0)
      return statusOf(tx, { ...view, nextStep: { kind: 'look_over', what: 'undone_commits' } });
    if (view.nextStep?.kind === 'look_over' && tx.loop && undone().loops.has(tx.loop.id))
      view.nextStep = { kind: 'look_over', what: 'undone' };
    return statusOf(tx, backlog && isAnyReady ? withReadyStories(view, backlog.file) : view);
  });
  return { ...status, backlog, notices: [problem ?? [], pendingUpdateNotices(place), status.notices].flat() };
}

function readBacklogStatus(place: Place): {
  backlog: BacklogStatus | null;
  isAnyReady?: boolean;
  problem?: string;
} {
  const file = backlogPath(place);
  if (!existsSync(resolve(place.project, fileOf(file)))) return { backlog: null };
  try {
    const backlog = loadBacklog(place, file);
    const { format, notices } = backlog;
    const stories = listStories(place, file, backlog).filter((story) => story.status !== 'dropped');
    const undone = stories.filter((story) => story.status !== 'passed');
    const open = undone.filter((story) => story.status !== 'review').length;
    const counts = { total: stories.length, passed: stories.length - undone.length, open };
    return {
      backlog: { file, format, notices, ...counts, next: undone.slice(0, SHOWN_STORIES) },
      isAnyReady: undone.some((story) => story.status === 'ready'),
    };
  } catch (error) {
    if (!(error instanceof RalphError)) throw error;
    return { backlog: null, problem: error.message };
  }
}

/** The last run's next step is out of date where stories have been added or reopened since. */
function withReadyStories(view: ProjectView, file: string): ProjectView {
  const { nextStep, work } = view;
  if (nextStep?.kind === 'start_task')
    return { ...view, nextStep: { kind: 'run_backlog', command: runCommandFor(file) } };
  const isOver = nextStep?.kind === 'none_is_ready' || nextStep?.kind === 'look_over';
  return isOver && work.kind === 'queue' && work.name === file
    ? { ...view, nextStep: { kind: 'more_is_ready' } }
    : view;
}

/** What a tracker or a forge could not be told at the time. */
function pendingUpdateNotices(place: Place): string[] {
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
