import { hoursToMilliseconds } from 'date-fns/hoursToMilliseconds';
import { loadCheckpoints } from '../checkpoint/checkpoints-file.ts';
import { readUndoneWork } from '../checkpoint/undone-loops.ts';
import { changesAlong, stepsOfLoop } from '../checkpoint/work.ts';
import { loadProjectSecrets } from '../git/env-files.ts';
import { headOf } from '../git/repository.ts';
import { lastHeardAtMs } from '../hook/conversation-file.ts';
import type { PlanReviewed, StoryEnded } from '../loop/history.ts';
import { isLive, runningRun } from '../loop/loop.ts';
import { isInProject, patchOf } from '../snapshot/compare.ts';
import { openStore } from '../snapshot/store.ts';
import { readHistory } from '../store/history.ts';
import { loadParked } from '../store/parked-file.ts';
import type { Place } from '../store/place.ts';
import { screenshotAsUrl } from '../store/screenshots.ts';
import { errorFile } from '../store/side-file.ts';
import { readLoop } from '../store/transaction.ts';
import { attempt } from '../system/files.ts';
import { git, splitNul } from '../system/git.ts';
import { backlogPath } from './backlog-file.ts';
import { type LogEntry, readLog } from './log.ts';
import { type ProjectStatus, projectStatus } from './project-status.ts';
import { listStories } from './story-list.ts';

const DEFAULT_SPAN_MS = hoursToMilliseconds(24);
const MOST_COMMITS = 200;
const MOST_DIFFS = 200;

export interface Commit {
  hash: string;
  at: string;
  subject: string;
}

/** All that the report tells of. */
export interface ReportData {
  status: ProjectStatus;
  entries: LogEntry[];
  /** The last entry of each loop that ended in the period, and has not gone on since. */
  endings: LogEntry[];
  /** The id of the loop that `status` is about. */
  loopId?: string;
  /** How each story or ticket last ended. */
  stories: Map<string, StoryEnded & { title: string }>;
  /** By loop, the diffs of the newest finished tasks, as far as they are still kept. */
  diffs: Map<string, string>;
  /** The loops whose work has been taken back. */
  undone: Set<string>;
  plans: PlanReviewed[];
  /** By their kept paths, as data URLs. */
  screenshots: Map<string, string | undefined>;
  /** For a conversation's loop: its agent's last sign of life. */
  heardAtMs?: number;
  /** Why a run has failed since the last entry. */
  error?: { text: string; atMs: number };
  /** Newest first. */
  commits: Commit[];
}

/** Without `since`, the day that ends with the newest entry, so that Friday night can be read on Monday. */
export async function readReportData(place: Place, since: string | undefined): Promise<ReportData> {
  await loadProjectSecrets(place.project);
  const log = readLog(place, { since });
  const earliestMs = since === undefined ? Date.parse(log.at(-1)?.at ?? '') - DEFAULT_SPAN_MS : 0;
  const entries = log.filter(({ at }) => Date.parse(at) >= earliestMs);
  const [first] = entries;
  const fromMs = first ? startOf(first) : Date.now();
  const status = await projectStatus(place);
  const { record } = readLoop(place);
  const lastOfLoops = new Map(entries.map((entry) => [entry.loop, entry]));
  if (record && isLive(record)) lastOfLoops.delete(record.id);
  const owner = record?.stage.kind === 'running' && !runningRun(record) ? record.stage.owner.id : undefined;
  const error = errorFile(place).load();
  const endings = [...lastOfLoops.values()].filter(({ ending }) => ending);
  const stories = storiesOf(place, fromMs);
  const plans = [...readHistory(place)].flatMap((line) =>
    line.type === 'plan_reviewed' && Date.parse(line.at) >= fromMs ? line : [],
  );
  const shots = [
    ...[...plans, ...entries].map(({ review }) => review),
    ...endings.map(({ ending }) => ending),
  ].flatMap((it) => it?.screenshots ?? []);
  return {
    status,
    entries,
    endings,
    loopId: record?.id,
    stories,
    undone: (await readUndoneWork(place)).loops,
    plans,
    screenshots: new Map(shots.map((path) => [path, screenshotAsUrl(place, path)])),
    diffs: await diffsOf(place, endings, stories),
    heardAtMs: owner
      ? Math.max(lastHeardAtMs(place.home, owner), Date.parse(status.updated_at ?? '') || 0)
      : undefined,
    error: error && error.atMs > (Date.parse(log.at(-1)?.at ?? '') || 0) ? error : undefined,
    commits: first ? await commitsSince(place, fromMs) : [],
  };
}

/** A story waits for a person for as long as it is open and unanswered. Of a ticket, only the period is known. */
function storiesOf(place: Place, fromMs: number): ReportData['stories'] {
  const listed = new Map(
    attempt(() => listStories(place, backlogPath(place)))?.map((story) => [story.id, story]),
  );
  const stories: ReportData['stories'] = new Map();
  const titles = new Map<string, string | undefined>();
  const parked = new Set(loadParked(place).items.map(({ id }) => id));
  for (const line of readHistory(place)) {
    if ((line.type !== 'iteration' && line.type !== 'story_ended') || !line.story) continue;
    stories.delete(line.story);
    if (line.type === 'iteration') titles.set(line.story, line.ending?.task);
    else {
      const isOpen = line.outcome !== 'passed' && listed.has(line.story);
      const { status, answered } = listed.get(line.story) ?? {};
      const counts = isOpen ? status !== 'passed' && !answered : Date.parse(line.at) >= fromMs;
      const isRemoved = line.outcome !== 'passed' && !isOpen && !parked.has(line.story);
      if (counts && !isRemoved)
        stories.set(line.story, { ...line, title: titles.get(line.story) ?? line.story });
    }
  }
  return stories;
}

async function diffsOf(place: Place, endings: LogEntry[], stories: ReportData['stories']) {
  const diffs = new Map<string, string>();
  const finished = endings.filter(({ ending }) => ending?.stop_reason === 'task_complete');
  for (const { loop, story = '' } of finished.slice(-MOST_DIFFS)) {
    const commit = stories.get(story)?.commit;
    const diff = await (commit ? diffOfCommit(place, commit) : diffOfLoop(place, loop)).catch(() => '');
    if (diff) diffs.set(loop, diff);
  }
  return diffs;
}

/** The history is in the project, where anyone may have written it. */
function diffOfCommit({ project }: Place, commit: string): Promise<string> {
  return git(project, ['diff-tree', '-p', '--find-renames', '--no-commit-id', '--end-of-options', commit]);
}

async function diffOfLoop(place: Place, loopId: string): Promise<string> {
  const steps = stepsOfLoop(loadCheckpoints(place).list, loopId);
  if (steps.length === 0) return '';
  const store = await openStore(place);
  return (await patchOf(store, (await changesAlong(store, steps)).filter(isInProject))).toString();
}

export function startOf({ at, duration_ms }: LogEntry): number {
  return Date.parse(at) - duration_ms;
}

async function commitsSince({ project }: Place, fromMs: number): Promise<Commit[]> {
  if (!(await headOf(project))) return [];
  const filter = [`-${MOST_COMMITS}`, `--since=${new Date(fromMs).toISOString()}`];
  const log = await git(project, ['log', '-z', ...filter, '--no-show-signature', '--format=%h%n%cI%n%s']);
  return splitNul(log).map((entry) => {
    const [hash = '', at = '', subject = ''] = entry.split('\n');
    return { hash, at, subject };
  });
}
