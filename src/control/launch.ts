import { existsSync } from 'node:fs';
import { backlogSource } from '../backlog/source.ts';
import { durationMs } from '../loop/duration.ts';
import { RalphError } from '../loop/error.ts';
import { readFiles } from '../queue/guarded-files.ts';
import { runQueue } from '../queue/run-queue.ts';
import { itemNotes, requestFor } from '../queue/work-item.ts';
import { mergeRunOptions, type RunRequest } from '../run/claim.ts';
import { type DryRun, dryRun } from '../run/dry-run.ts';
import type { Emit, RunEnded } from '../run/events.ts';
import { runTask } from '../run/run-task.ts';
import { loadLedger, type QueueOptions, type QueueRequest } from '../store/ledger.ts';
import type { Place } from '../store/place.ts';
import { loadRecord } from '../store/record-file.ts';
import { loadSettings } from '../store/settings-file.ts';

const DEFAULT_QUEUE = { commit: true, parallel: 1, maxAttempts: 3, once: false, stopOnFailure: false };

/** What the user asked to be run. With neither a task nor a backlog, the last run is resumed. */
export interface Launch extends RunRequest {
  /** Only those that were given. */
  queue: Partial<QueueOptions>;
  resume?: boolean;
}

export function launch(place: Place, given: Launch, emit: Emit, interrupt: AbortSignal): Promise<RunEnded> {
  const request = queueRequest(place, given);
  if (!request) return runTask(place, given, emit, interrupt);
  const sourceFor = ({ queue }: QueueRequest) => backlogSource(place, queue.backlog);
  return runQueue(place, { request, isResume: Boolean(given.resume), sourceFor }, emit, interrupt);
}

export function planLaunch(place: Place, given: Launch): DryRun {
  const request = queueRequest(place, given);
  if (!request) return dryRun(place, given);
  const source = backlogSource(place, request.queue.backlog);
  const files = readFiles(place.project, source.paths);
  const item = source.open(files).find(({ isReady }) => isReady);
  const { backlog, commit, parallel, maxAttempts } = request.queue;
  const settings = {
    backlog,
    commit,
    parallel,
    max_attempts: maxAttempts,
    branch: source.branch(files),
    story: item?.id ?? null,
  };
  if (!item) return { type: 'dry_run', settings, prompt: '' };
  const options = { ...loadSettings(place), ...request.flags };
  const deadlineMs = Date.now() + durationMs(options.max_time ?? '');
  const plan = dryRun(
    place,
    requestFor({ options, request, deadlineMs }, item),
    itemNotes({ source }, files, item),
  );
  return { ...plan, settings: { ...settings, ...plan.settings } };
}

function queueRequest(place: Place, { queue, flags, options, resume }: Launch): QueueRequest | undefined {
  const ledger = resume ? loadLedger(place) : undefined;
  // A task that was started after the backlog stopped is the one to resume.
  const isLast =
    ledger && (ledger.pid || !existsSync(place.stateFile) || ledger.lastLoopId === loadRecord(place)?.id);
  const last = isLast || queue.backlog ? ledger?.request : undefined;
  const backlog = queue.backlog ?? last?.queue.backlog;
  if (backlog === undefined) {
    if (Object.keys(queue).every((key) => key === 'commit')) return undefined;
    throw new RalphError(
      'usage',
      '--once, --parallel, --max-attempts and --stop-on-failure go with --backlog.',
    );
  }
  const request = {
    queue: { ...DEFAULT_QUEUE, ...last?.queue, ...queue, backlog },
    flags: { ...last?.flags, ...flags },
    options: mergeRunOptions(last?.options, options),
  };
  if (request.queue.parallel > 1 && !request.queue.commit) {
    throw new RalphError('usage', '--parallel merges commits, so it cannot go with --no-commit.');
  }
  return request;
}
