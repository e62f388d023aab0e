import { existsSync } from 'node:fs';
import { durationMs } from '../base/duration.ts';
import { UsageError } from '../base/error.ts';
import { requestFor } from '../queue/assignment.ts';
import { readFiles } from '../queue/guarded-files.ts';
import { runQueue } from '../queue/run-queue.ts';
import type { Source } from '../queue/source.ts';
import { mergeRunOptions, type RunRequest } from '../run/begin.ts';
import type { RunHost } from '../run/context.ts';
import { noticeCord } from '../run/cord.ts';
import { type DryRun, dryRun } from '../run/dry-run.ts';
import type { Emit, RunEnded } from '../run/events.ts';
import { runTask } from '../run/run-task.ts';
import { backlogSource } from '../sources/backlog/source.ts';
import { jiraTracker } from '../sources/jira/tracker.ts';
import { trackerSource } from '../sources/tracker/source.ts';
import type { QueueOptions, QueueRequest } from '../store/ledger.ts';
import { loadLedger } from '../store/ledger-file.ts';
import type { Place } from '../store/place.ts';
import { loadSettings } from '../store/settings-file.ts';
import { readLoop } from '../store/transaction.ts';
import { withNotifications } from './run-notifier.ts';

const DEFAULT_QUEUE = { commit: true, parallel: 1, maxAttempts: 3, once: false, stopOnFailure: false };

/** What the user asked to be run. With neither a task nor a queue, the last run is resumed. */
export interface Launch extends RunRequest {
  /** Only those that were given. */
  queue: Partial<QueueOptions>;
  resume?: boolean;
}

export function launch(host: RunHost, given: Launch): Promise<RunEnded> {
  const { place } = host;
  const request = queueRequest(place, given);
  // Jira runs are mostly scheduled, and nobody sees a schedule fail to start.
  return withNotifications(host, request?.queue.jira !== undefined, async (emit) => {
    const sourceFor = (it: QueueRequest) => sourceOf(place, it, emit);
    try {
      return await (request
        ? runQueue({ ...host, emit }, { request, isResume: Boolean(given.resume), sourceFor })
        : runTask({ ...host, emit }, given));
    } catch (error) {
      noticeCord({ place, emit });
      throw error;
    }
  });
}

export async function planLaunch(place: Place, given: Launch): Promise<DryRun> {
  const request = queueRequest(place, given);
  if (!request) return dryRun(place, given);
  const source = sourceOf(place, request, () => {});
  await source.refresh();
  const files = readFiles(place.project, source.paths);
  const { open, branch } = source.list(files);
  const item = open.find(({ isReady }) => isReady)?.item;
  const { backlog, jira, commit, parallel, maxAttempts: max_attempts } = request.queue;
  const settings = { backlog, jira, commit, parallel, max_attempts, branch, story: item?.id ?? null };
  if (!item) return { type: 'dry_run', settings, prompt: '' };
  const options = { ...loadSettings(place), ...request.flags };
  const deadlineMs = Date.now() + durationMs(options.max_time ?? '');
  const plan = await dryRun(
    place,
    requestFor({ options, request, deadlineMs }, item),
    source.notes(files, item),
  );
  return { ...plan, settings: { ...settings, ...plan.settings } };
}

function sourceOf(place: Place, { queue: { backlog, jira = '' } }: QueueRequest, emit: Emit): Source {
  return backlog === undefined
    ? trackerSource(place, jiraTracker(place, jira), emit)
    : backlogSource(place, backlog);
}

function queueRequest(place: Place, { queue, flags, options, resume }: Launch): QueueRequest | undefined {
  const ledger = resume ? loadLedger(place) : undefined;
  // A task that was started after the queue stopped is the one to resume.
  const isLastLoop = (id?: string) =>
    !existsSync(place.stateFile) || [undefined, id].includes(readLoop(place).record?.id);
  const isLast = ledger && (ledger.stage.kind === 'running' || isLastLoop(ledger.stage.lastLoopId));
  const namesSource = queue.backlog ?? queue.jira;
  const last = isLast || namesSource ? ledger?.request : undefined;
  const { backlog, jira } = namesSource ? queue : (last?.queue ?? {});
  if (!backlog && !jira) {
    if (Object.keys(queue).every((key) => key === 'commit')) return undefined;
    throw new UsageError(
      '--once, --parallel, --max-attempts and --stop-on-failure go with --backlog or --jira.',
    );
  }
  const request = {
    queue: { ...DEFAULT_QUEUE, ...last?.queue, ...queue, backlog, jira },
    flags: { ...last?.flags, ...flags },
    options: mergeRunOptions(last?.options, options),
  };
  if (request.queue.parallel > 1 && !request.queue.commit) {
    throw new UsageError('--parallel merges commits, so it cannot go with --no-commit.');
  }
  return request;
}
