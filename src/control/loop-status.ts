import { STATE_PATH } from '../base/paths.ts';
import { checksOf, hasChecks } from '../loop/checks.ts';
import { isReviewUnderWay, receiptOf } from '../loop/claim.ts';
import {
  haltOf,
  isLive,
  isShipped,
  type Loop,
  reasonOf,
  runningRun,
  startNotes,
  wantsReview,
} from '../loop/loop.ts';
import { unheardOf } from '../loop/messages.ts';
import type { Absent, Present } from '../loop/observe.ts';
import { keepsPromise } from '../loop/promise.ts';
import { assuranceOf } from '../loop/proof.ts';
import { costOf, usageOf } from '../loop/usage.ts';
import { loadProtectedDigests, unmatchedGlobs } from '../proof/protect.ts';
import type { Transaction } from '../store/transaction.ts';
import { isRunning } from '../system/process.ts';
import { whyNotAdopted } from './adopt.ts';
import { type Notice, problemNotice, type Shown, steeringNotice } from './status-fields.ts';

export function loopStatus(tx: Transaction, observation: Present | Absent): Shown {
  if (observation.kind === 'absent') {
    const workflow = observation.foreignWorkflow;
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
    ...(status === 'done' ? assurance : { criteria: loop.review?.criteria ?? [] }),
    reviewed: isShipped(loop),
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

function isUnprovenClaim(loop: Loop): boolean {
  if (!isLive(loop) || loop.state.status === 'active') return false;
  return loop.run !== undefined || wantsReview(loop) || hasChecks(loop) || !keepsPromise(loop.state);
}

function loopNotices(tx: Transaction, { loop, problem }: Present): Notice[] {
  const globs = isLive(loop) ? (loop.options.protect ?? []) : [];
  const unmatched = globs.length > 0 ? unmatchedGlobs(globs, loadProtectedDigests(tx.place)) : [];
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
      `The agent has claimed "${loop.state.status}", and the claim ${isReviewUnderWay(loop) ? 'is being reviewed' : 'has not been accepted yet'}.`,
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
