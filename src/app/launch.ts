import { durationMs } from '../base/duration.ts';
import { ResumableError, UsageError } from '../base/error.ts';
import { onlyGiven } from '../base/fields.ts';
import { keepAnswers, refreshNote } from '../control/parked.ts';
import { isToResume } from '../control/queue-next.ts';
import { loadProjectSecrets } from '../git/env-files.ts';
import type { RunOptions } from '../loop/loop.ts';
import { AFTER_ERROR } from '../loop/next-step.ts';
import { hasBudget } from '../loop/usage.ts';
import { requestFor } from '../queue/item/edits.ts';
import { runQueue } from '../queue/run/run-queue.ts';
import { readFiles } from '../queue/source-files.ts';
import { mergeRunOptions, withAgentSettings } from '../run/agent-options.ts';
import type { RunRequest } from '../run/begin.ts';
import type { RunHost } from '../run/context.ts';
import { noticeCord } from '../run/cord.ts';
import { type DryRun, dryRun } from '../run/dry-run.ts';
import type { Emit, RunEnded } from '../run/events.ts';
import { runTask } from '../run/run-task.ts';
import { inSandbox } from '../run/sandboxed.ts';
import { appendActivity } from '../store/activity.ts';
import { type QueueOptions, type QueueRequest, usesCopies } from '../store/ledger.ts';
import { loadLedger } from '../store/ledger-file.ts';
import { withLock } from '../store/lock.ts';
import type { Place } from '../store/place.ts';
import { loadSettings } from '../store/settings-file.ts';
import { remedyFile, sandboxFile } from '../store/side-file.ts';
import { readLoop } from '../store/transaction.ts';
import { waitFile } from '../store/wait-file.ts';
import { stayAwake } from '../system/executor/executor.ts';
import { attempt } from '../system/files.ts';

import { reviewPlans } from './manager/review-plans.ts';
import { withNotifications } from './run-notifier.ts';
import { SOURCE_KINDS, sourceKind, sourceOf } from './sources.ts';

const DEFAULT_QUEUE = { commit: true, parallel: 1, maxAttempts: 3, once: false, stopOnFailure: false };

/** What the user asked to be run. With neither a task nor a queue, the last run is resumed. */
export interface Launch extends RunRequest {
  /** Only those that were given. */
  queue: Partial<QueueOptions>;
  resume?: boolean;
}

export async function launch(host: RunHost, given: Launch): Promise<RunEnded> {
  const { place } = host;
  const request = queueRequest(place, given);
  const options = request?.options ?? taskOptions(place, given);
  // Answers that stand in RALPH-BLOCKED.md are kept before anything can replace that file.
  keepAnswers(place);
  await loadProjectSecrets(place.project);
  let letSleep: (() => void) | undefined;
  const report: Emit = (event) => {
    if (event.type === 'run_started') {
      letSleep = stayAwake();
      remedyFile(place).remove();
      sandboxFile(place).save({ name: event.sandbox, notice: event.sandbox_notice });
    }
    if (event.type === 'retry' && event.wait_ms > 0)
      attempt(() =>
        waitFile(place).save(
          { pid: process.pid, cause: event.cause, untilMs: Date.now() + event.wait_ms },
          false,
        ),
      );
    if (letSleep) appendActivity(place, event);
    host.emit(event);
  };
  // A tracker's runs are mostly scheduled, and nobody sees a schedule fail to start.
  const isScheduled = request !== undefined && !request.queue.backlog;
  return withNotifications({ place, emit: report }, isScheduled, async (emit) => {
    const sourceFor = (it: QueueRequest) => sourceOf({ place, emit }, it);
    try {
      return await inSandbox({ ...host, emit }, options, (inside) =>
        request
          ? runQueue(inside, {
              request,
              isResume: Boolean(given.resume),
              hasNewBudget: hasBudget(given.flags),
              whenIdle: reviewPlans,
              sourceFor,
            })
          : runTask(inside, { ...given, options }),
      );
    } catch (error) {
      noticeCord({ place, emit });
      if (letSleep) attempt(() => keepRemedy(place, error));
      throw error;
    }
  }).finally(() => letSleep?.());
}

/** So that `status`, RALPH-BLOCKED.md and the report give the step that the error does. */
function keepRemedy(place: Place, error: unknown): void {
  withLock(place, () => {
    remedyFile(place).save(error instanceof ResumableError ? error.remedy : AFTER_ERROR);
    refreshNote(place);
  });
}

export async function planLaunch(place: Place, given: Launch): Promise<DryRun> {
  const request = queueRequest(place, given);
  if (!request) return dryRun(place, { ...given, options: taskOptions(place, given) });
  const source = sourceOf({ place, emit() {} }, request);
  await source.refresh();
  const files = readFiles(place.project, source.paths);
  const { open, branch, notices = [] } = source.list(files);
  const item = open.find(({ isReady }) => isReady)?.item;
  const { once, stopOnFailure, maxAttempts, ...shown } = request.queue;
  const settings = {
    ...shown,
    max_attempts: maxAttempts,
    branch,
    story: item?.id ?? null,
    ...(notices.length > 0 && { notices }),
  };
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

function taskOptions(place: Place, { resume, options }: Launch): Partial<RunOptions> {
  const resumed = resume ? attempt(() => readLoop(place).loop)?.run?.options : undefined;
  return resumed ? mergeRunOptions(resumed, options) : withAgentSettings(place, loadSettings(place), options);
}

function queueRequest(place: Place, { queue, flags, options, resume }: Launch): QueueRequest | undefined {
  const ledger = resume ? loadLedger(place) : undefined;
  const isLast = ledger && isToResume(place, ledger);
  const namesSource = sourceKind(queue) !== undefined;
  const last = isLast || namesSource ? ledger?.request : undefined;
  if (!namesSource && !last) {
    if (Object.entries(queue).every(([key, value]) => key === 'commit' || (key === 'pr' && !value)))
      return undefined;
    throw new UsageError(
      '--once, --parallel, --worktree, --pr, --max-attempts and --stop-on-failure go with --backlog, --jira or --github.',
    );
  }
  // A source that is named now replaces the last one.
  const replaced = namesSource && Object.fromEntries(SOURCE_KINDS.map((kind) => [kind, undefined]));
  // A resumed run keeps what it took from the settings, and a flag that rules out a copy wins over them.
  const settings = last ? {} : loadSettings(place);
  const usual =
    queue.commit !== false &&
    queue.worktree !== false &&
    onlyGiven({ pr: settings.pr, parallel: settings.parallel });
  const request = {
    queue: { ...DEFAULT_QUEUE, ...usual, ...last?.queue, ...replaced, ...queue },
    flags: { ...last?.flags, ...flags },
    options: last ? mergeRunOptions(last.options, options) : withAgentSettings(place, settings, options),
  };
  const { pr, parallel, commit } = request.queue;
  // An option that needs a copy replaces a --no-worktree of the last run.
  if (queue.pr || (queue.parallel ?? 1) > 1) request.queue.worktree = queue.worktree;
  const needsCopy = pr ? '--pr' : parallel > 1 ? '--parallel' : request.queue.worktree && '--worktree';
  if (needsCopy && !usesCopies(request.queue)) {
    const why = commit
      ? 'works in a copy, so it cannot go with --no-worktree'
      : 'needs commits, so it cannot go with --no-commit';
    throw new UsageError(`${needsCopy} ${why}.`);
  }
  return request;
}
