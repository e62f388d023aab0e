import { type Mutex, newMutex } from '../base/async.ts';
import { durationMs } from '../base/duration.ts';
import { oneLine } from '../base/text.ts';
import type { CheckRun } from '../loop/check-run.ts';
import { checksOf } from '../loop/checks.ts';
import { withDecisions } from '../loop/decisions.ts';
import { briefEvidence } from '../loop/history.ts';
import { type Loop, summaryOf } from '../loop/loop.ts';
import type { Options } from '../loop/options.ts';
import type { KnownRuns } from '../proof/baseline.ts';
import { failsOnly } from '../proof/compare-runs.ts';
import { commandRunner } from '../proof/run-command.ts';
import { DEFAULT_RUN_OPTIONS } from '../run/begin.ts';
import type { Budget } from '../run/budget.ts';
import type { Project } from '../run/context.ts';
import { type Account, type QueueRequest, type Underway, usesWorktrees } from '../store/ledger.ts';
import type { Place } from '../store/place.ts';
import { asCommit } from './commit.ts';
import type { Crowding } from './crowding.ts';
import { type Delivery, leftInPlace } from './delivery.ts';
import { type OpenLedger, openLedger } from './open-ledger.ts';
import { headOf } from './repository.ts';
import type { Source } from './source.ts';
import type { Change } from './standing.ts';
import type { StateView } from './state-view.ts';
import { type Workspace, workspaceOf } from './workspace.ts';

/** What it takes to tidy up after a queue's run, also one that has died. */
export interface QueueContext extends Project {
  source: Source;
  delivery: Delivery;
  ledger: OpenLedger;
  /** The ref that commits go to, unless HEAD is detached. */
  branch?: string;
  isInGit: boolean;
  /** Whether the agents work in the project's own folder, and not in worktrees. */
  isInPlace: boolean;
  /** Held to change the project's checkout, or its branches and worktrees, which git does not lock for us. */
  inRepository: Mutex;
}

/** One run through a queue: what all its items share. */
export interface QueueRun extends QueueContext {
  /** Its id among the checkpoints, which a resume keeps. */
  job: string;
  request: QueueRequest;
  /** Flags over settings, as they were at the start. */
  options: Options;
  deadlineMs: number;
  budget: Budget;
  crowding: Crowding;
  view: StateView;
  /** A notice that every item would give. */
  sayOnce(text: string): void;
  /** Lets one item at a time land. */
  inTurn: Mutex;
  /** The checks' last runs, on the commit `head` with whatever has piled up on it: the next item's baseline. */
  latest: { head?: string; runs: KnownRuns };
}

/** One item that is underway, in a run or in the tidying up after one. */
export interface ItemContext extends QueueContext {
  underway: Underway;
  workspace: Workspace;
  /** What the agent wrote, as it last left it. */
  handedIn?: Change[];
  /** Sums up the work on it so far. */
  accountFor(loop: Loop): Account;
}

export type ItemRun = QueueRun & ItemContext;

export async function queueContext(
  { place, emit }: Project,
  source: Source,
  request: QueueRequest,
): Promise<QueueContext> {
  const delivery = source.delivery ?? (request.queue.commit ? asCommit : leftInPlace);
  const [isInGit, isInPlace] = [(await headOf(place.project)) !== undefined, !usesWorktrees(request.queue)];
  const ledger = openLedger(place, source, emit);
  return { place, emit, source, delivery, ledger, isInGit, isInPlace, inRepository: newMutex() };
}

export function commandTimeoutMs({ options, request }: Pick<QueueRun, 'options' | 'request'>): number {
  return durationMs(options.check_timeout ?? request.options.hardTimeout ?? DEFAULT_RUN_OPTIONS.hardTimeout);
}

/** Runs each command once, up to the first that fails in more than its `excused` tests. */
export async function runEach(
  run: QueueRun,
  place: Place,
  commands: string[],
  signal: AbortSignal,
  excused: Account['excused'] = {},
) {
  const runCommand = commandRunner(place, { timeMs: commandTimeoutMs(run), signal });
  const runs: CheckRun[] = [];
  for (const command of new Set(commands)) {
    const result = await runCommand(command);
    if (result.failure && !failsOnly(result, excused[command] ?? []))
      return { runs, failure: result.failure };
    runs.push(result);
  }
  return { runs };
}

/** An item has landed, and the checks that it passed are the baseline of those to come. */
export function passOn({ latest }: QueueRun, head: string | undefined, runs: CheckRun[]): void {
  Object.assign(latest, { head, runs: new Map(runs.map((run) => [run.command, Promise.resolve(run)])) });
}

/** A detected check that was too slow for one item's baseline is not waited for again. */
export async function rememberSlowChecks({ latest }: QueueRun, known: KnownRuns): Promise<void> {
  for (const [command, run] of known) {
    if (!latest.runs.has(command) && (await run).failure?.failureClass === 'timeout')
      latest.runs.set(command, run);
  }
}

/** Starts the item's clock, and finds its workspace. */
export async function openItem<Context extends QueueContext>(context: Context, underway: Underway) {
  const [earlier, sinceMs] = [underway.account, Date.now()];
  const accountFor = (loop: Loop): Account => ({
    summary: oneLine(summaryOf(loop), 1000),
    evidence: briefEvidence(loop),
    checks: checksOf(loop),
    isReviewed: Boolean(loop.run?.options.review),
    decisions: withDecisions(loop).decisions ?? [],
    startedAtMs: earlier?.startedAtMs ?? sinceMs,
    spentMs: (earlier?.spentMs ?? 0) + Date.now() - sinceMs,
  });
  return { ...context, underway, accountFor, workspace: await workspaceOf(context, underway.worktree) };
}
