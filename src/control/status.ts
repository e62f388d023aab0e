import { durationText } from '../base/duration.ts';
import { STATE_PATH } from '../base/paths.ts';
import { oneLine } from '../base/text.ts';
import { noticesOf } from '../checkpoint/notices.ts';
import { readFileReport } from '../checkpoint/work.ts';
import { checksOf, hasChecks } from '../loop/checks.ts';
import { receiptOf } from '../loop/claim.ts';
import {
  haltOf,
  isLive,
  type Loop,
  reasonOf,
  runningRun,
  type StopReason,
  startNotes,
} from '../loop/loop.ts';
import { type FileReport, lostWorkText } from '../loop/lost-work.ts';
import { unheardOf } from '../loop/messages.ts';
import type { Absent, Present } from '../loop/observe.ts';
import { keepsPromise } from '../loop/promise.ts';
import type { FailedCheck, Proof } from '../loop/proof.ts';
import { assuranceOf } from '../loop/proof.ts';
import { type State, UNLIMITED } from '../loop/state.ts';
import { costOf, type Usage, usageOf } from '../loop/usage.ts';
import { loadSnapshot, unmatchedGlobs } from '../proof/protect.ts';
import { contentDigest, GLANCE_MS } from '../snapshot/digest.ts';
import type { Transaction } from '../store/transaction.ts';
import { presentWait } from '../store/wait-file.ts';
import { isRunning } from '../system/process.ts';
import { whyNotAdopted } from './adopt.ts';
import { andonText, pulledCord } from './andon.ts';
import { queueStatus } from './queue-status.ts';
import { readWhatNext } from './what-next.ts';

/** What `status --json` prints. */
export interface Status extends FileReport {
  status: State['status'] | 'none' | 'invalid';
  project: string;
  task: string | null;
  /** What the user has said since, newest last. */
  messages: string[];
  iteration: number;
  max_iterations: number;
  stop_reason: StopReason | null;
  verified: boolean;
  /** Only once it is done. */
  proof: Proof | null;
  shown_by: string[] | null;
  unchanged?: boolean;
  caveats: string[];
  last_failure: FailedCheck | null;
  usage: Usage | null;
  cost: number | null;
  /** While a run waits for its provider. */
  waiting: { cause: string; next_try_at: string } | null;
  /** Whether the working tree differs from the one that passed the checks. */
  tree_changed: boolean | null;
  paused: boolean;
  andon: boolean;
  owner: string | null;
  completion_promise: string | null;
  reason: string;
  evidence: string[];
  verify: string[];
  accept: string[];
  protect: string[];
  updated_at: string | null;
  /** Until it is done, the last is `what_next`. */
  notices: string[];
  what_next: string | null;
}

type Notice = string | false | undefined;
/** `provenTree` is a digest of the content that passed the checks. */
export type Shown = Partial<Omit<Status, 'notices'>> & { provenTree?: string; notices: Notice[] };

export function readStatus(tx: Transaction): Status {
  const { observation, place } = tx;
  const andon = pulledCord(tx);
  const shown = observation.kind === 'queue' ? queueStatus(tx, observation) : loopStatus(tx, observation);
  const { provenTree, notices, ...fields } = shown;
  const waiting = shown.owner && !shown.paused ? presentWait(place, tx.nowMs) : undefined;
  const tree = provenTree && tx.waitFor('content', () => contentDigest(place));
  const files = tx.waitFor('files', () => readFileReport(place, AbortSignal.timeout(GLANCE_MS)));
  const next = readWhatNext(tx);
  return {
    status: 'none',
    project: place.project,
    task: null,
    messages: [],
    iteration: 0,
    max_iterations: UNLIMITED,
    stop_reason: null,
    verified: false,
    proof: null,
    shown_by: null,
    caveats: [],
    last_failure: null,
    usage: null,
    cost: null,
    waiting: waiting ? { cause: waiting.cause, next_try_at: new Date(waiting.untilMs).toISOString() } : null,
    tree_changed: tree ? tree !== provenTree : null,
    paused: false,
    andon: andon !== undefined,
    owner: null,
    completion_promise: null,
    reason: '',
    evidence: [],
    verify: [],
    accept: [],
    protect: [],
    updated_at: null,
    ...files,
    ...fields,
    notices: [
      andon && andonText(andon),
      waiting &&
        `Waiting for the provider: ${waiting.cause.replace(/\.$/, '')}. The next try is in ${durationText(Math.max(1000, waiting.untilMs - tx.nowMs))}.`,
      ...lostWorkText(files.lost_work),
      ...notices,
      ...(shown.status === 'active' ? noticesOf(place, tx.loop?.id) : []),
      (shown.status === 'active' || shown.status === 'blocked') && next,
    ].filter((notice) => typeof notice === 'string'),
    what_next: next ?? null,
  };
}

function loopStatus(tx: Transaction, observation: Present | Absent): Shown {
  if (observation.kind === 'absent') {
    const workflow = observation.foreignWorkflow && oneLine(observation.foreignWorkflow, 60);
    return {
      notices: [workflow && `${STATE_PATH} belongs to the workflow "${workflow}", and is left alone.`],
    };
  }
  const { loop, problem } = observation;
  const { state, stage, options } = loop;
  const { accept = [], protect = [] } = options;
  const receipt = receiptOf(loop);
  const assurance = assuranceOf(loop);
  const verified = assurance.proof !== 'evidence';
  const isInvalid = problem && (isLive(loop) || tx.record?.stage.kind === 'ended');
  const status = isInvalid ? 'invalid' : isUnprovenClaim(loop) ? 'active' : state.status;
  return {
    status,
    ...(status === 'done' && assurance),
    last_failure: loop.lastFailure ?? null,
    usage: usageOf(loop.spent),
    cost: costOf(loop.spent, options.prices),
    task: loop.task,
    messages: loop.messages,
    iteration: state.iteration,
    max_iterations: state.max_iterations,
    stop_reason: haltOf(loop)?.stopReason ?? null,
    verified,
    provenTree: verified ? receipt?.tree : undefined,
    paused: stage.kind === 'paused',
    owner: 'owner' in stage ? stage.owner.id : null,
    completion_promise: state.completion_promise,
    reason: state.reason || reasonOf(loop),
    evidence: state.evidence,
    verify: checksOf(loop),
    accept,
    protect,
    updated_at: state.updated_at ?? null,
    notices: loopNotices(tx, observation),
  };
}

export function problemNotice(problem: string): string {
  return `${STATE_PATH}: ${problem}. Correct the file; nothing in it has been lost.`;
}

export function steeringNotice(steering: string[]): string | false {
  return steering.length > 0 && `Not yet given to the agent: ${oneLine(steering.join(' / '), 200)}`;
}

function isUnprovenClaim(loop: Loop): boolean {
  if (!isLive(loop) || loop.state.status === 'active') return false;
  return loop.run !== undefined || hasChecks(loop) || !keepsPromise(loop.state);
}

function loopNotices(tx: Transaction, { loop, problem }: Present): Notice[] {
  const globs = isLive(loop) ? (loop.options.protect ?? []) : [];
  const unmatched = globs.length > 0 ? unmatchedGlobs(globs, loadSnapshot(tx.place)) : [];
  return [
    problem && problemNotice(problem),
    stageNotice(tx, loop),
    isLive(loop) && loop.state.iteration === 0 && loop.replaced,
    loop.stage.kind === 'running' &&
      loop.lastFailure?.only_old_failures &&
      'To accept the work in spite of tests that failed before it, run `omk-ralph resume --allow-old-failures`.',
    ...(loop.state.stop_reason !== 'task_complete' && !loop.lastFailure
      ? startNotes(loop).filter((text) => !loop.state.reason.includes(text))
      : []),
    loop.baseline?.kind === 'taking' &&
      isRunning(loop.baseline.pid) &&
      'The checks are being run once before the first change.',
    isUnprovenClaim(loop) &&
      `The agent has claimed "${loop.state.status}", and the claim has not been accepted yet.`,
    loop.ignoredLimit !== undefined &&
      `An edit of max_iterations to ${loop.ignoredLimit} was ignored: the file cannot raise a limit. \`omk-ralph resume --max-iterations N\` can.`,
    loop.state.task !== loop.task &&
      'The task in the state file differs from the one above. The agent is shown both.',
    ...unmatched.map((glob) => `--protect ${glob} matched no file at the start.`),
    steeringNotice(unheardOf(loop)),
  ];
}

function stageNotice(tx: Transaction, loop: Loop): Notice {
  const { stage, run } = loop;
  if (stage.kind === 'running') return runningRun(loop) && `A run (pid ${stage.owner.pid}) is working on it.`;
  if (stage.kind === 'paused') return `Paused: ${stage.cause.replace(/\.$/, '')}.`;
  if (stage.kind !== 'waiting' || run) return undefined;
  const why = whyNotAdopted(tx);
  return why ? `This loop is left alone, because ${why}.` : 'No conversation has this loop yet.';
}

/** For where `what_next` has a place of its own. */
export function otherNotices({ notices, what_next }: Status): string[] {
  return notices.filter((notice) => notice !== what_next);
}
