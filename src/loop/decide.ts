import { oneLine, plural } from '../base/text.ts';
import type { Assurance } from './assurance.ts';
import { missingProgramText } from './check-run.ts';
import { hasChecks } from './checks.ts';
import { type CheckResult, type Claim, type Refusal, refusalText } from './claim.ts';
import type { Halt } from './halt.ts';
import { type ProgressCheck, spendIteration } from './limits.ts';
import { activate, end, isLive, type Loop, wantsReview } from './loop.ts';
import { allHeard, unheardOf } from './messages.ts';
import type { Present } from './observe.ts';
import { keepsPromise } from './promise.ts';
import { assuranceOf, failedCheckOf } from './proof.ts';
import { objectionOf, type Review } from './review.ts';
import { isAnswered } from './shortfall.ts';
import { withoutOutcome } from './state.ts';

const MAX_REPAIRS = 3;

/** What the driver must find out before there is a verdict. Only a queue's loop asks for delivery. */
export interface Question {
  kind: 'ask';
  about: 'checks' | 'review' | 'delivery';
  loop: Loop;
}

/** The answers to those questions, for the claim or blocker that stands now. */
export interface Findings {
  checks?: CheckResult;
  review?: Review;
  /** In a conversation: why no review could be had. */
  whyUnreviewed?: string;
  delivery?: Refusal | { kind: 'delivered' };
}

export interface Facts extends Findings {
  nowMs: number;
  progress?: ProgressCheck;
  /** A reason of the driver's own not to call the agent again. */
  halt?: Halt;
  /** Only in a run: nothing in scope differs from the start of the task. */
  isUnchanged?: boolean;
  /** In a queue, a claim must also be delivered, and may be refused only so often. */
  queue?: { maxAttempts: number; objection?: Refusal };
}

/** What happens next, and the loop as that leaves it. */
export type Verdict = { loop: Loop } & (
  | { kind: 'allow' | 'continue' | 'end' }
  | { kind: 'repair'; problem: string }
);

/** Decides what happens when the agent stops, in a conversation and in a run alike. */
export function decide(observation: Present, facts: Facts): Verdict | Question {
  const { loop, problem } = observation;
  if (!isLive(loop)) return { kind: 'allow', loop };
  if (problem) return askForRepair(loop, problem, facts);
  if (loop.state.status === 'active') return continueIfLive(advance(loop, facts));
  return loop.state.status === 'done' ? judgeClaim(loop, facts) : judgeBlocker(loop, facts);
}

/** Whether the file holds a claim that may stand, which is judged before any limit. */
export function awaitsJudgement({ loop, problem }: Present): boolean {
  return !problem && loop.state.status === 'done' && keepsPromise(loop.state);
}

function judgeClaim(loop: Loop, facts: Facts): Verdict | Question {
  const { checks, review, delivery } = facts;
  // Delivery is asked for last, and cannot be taken back.
  if (delivery) return delivery.kind === 'delivered' ? finish(loop, facts) : refuse(loop, delivery, facts);
  if (!keepsPromise(loop.state)) return refuse(loop, { kind: 'promise_missing' }, facts);
  if (facts.queue?.objection) return refuse(loop, facts.queue.objection, facts);
  if (hasChecks(loop) && !checks) return { kind: 'ask', about: 'checks', loop };
  // A change to an ignored file shows only in the checks.
  if (facts.isUnchanged && !loop.state.no_change_justification?.trim() && checks?.kind !== 'doubtful')
    return refuse(loop, { kind: 'nothing_changed' }, facts);
  // No further iteration would install it.
  if (checks?.kind === 'command_failed' && checks.missingProgram) {
    return block(
      { ...loop, lastFailure: failedCheckOf(checks) },
      `${missingProgramText(checks)} Install it, and resume.`,
    );
  }
  if (checks && checks.kind !== 'passed') return refuse(loop, checks, facts);
  const shortfalls = checks?.shortfalls.filter((it) => !isAnswered(it, loop.state)) ?? [];
  // The question must not be what ends the loop, nor come after a review has been paid for.
  if (shortfalls.length > 0 && !loop.wasAskedToShow && !review && isLive(advance(loop, facts)))
    return refuse({ ...loop, wasAskedToShow: true }, { kind: 'unshown', shortfalls }, facts);
  if (review?.decision === 'REVISE') return refuse(loop, { kind: 'revise', review }, facts);
  if (unheardOf(loop).length > 0) return refuse(loop, { kind: 'unheard' }, facts);
  if (wantsReview(loop) && !review && !whyUnreviewed(loop, facts)) return askForReview(loop, facts);
  if (review?.decision === 'BLOCKED') return block({ ...loop, review }, objectionOf(review));
  return facts.queue ? { kind: 'ask', about: 'delivery', loop } : finish(loop, facts);
}

/** Only a run's worker gets here: any other "blocked" has ended the loop already. */
function judgeBlocker(loop: Loop, facts: Facts): Verdict | Question {
  const { review } = facts;
  const blocker = loop.state.blocker_reason ?? '';
  if (unheardOf(loop).length > 0) return refuse(loop, { kind: 'unheard' }, facts);
  if (!loop.run || !wantsReview(loop) || review?.decision === 'BLOCKED') return block(loop, blocker);
  if (!review) return askForReview(loop, facts);
  return refuse(loop, { kind: 'blocker_rejected', blocker: oneLine(blocker, 500), review }, facts);
}

function askForReview(loop: Loop, { halt }: Facts): Verdict | Question {
  return halt
    ? { kind: 'allow', loop: end(loop, halt.stopReason, halt.reason) }
    : { kind: 'ask', about: 'review', loop };
}

/** A conversation's claim stands without a review that cannot be had. A run stops, and is resumed. */
function whyUnreviewed(loop: Loop, facts: Facts): string | undefined {
  if (loop.run || facts.review || !wantsReview(loop)) return undefined;
  return facts.whyUnreviewed ?? facts.halt?.reason;
}

function askForRepair(before: Loop, problem: string, facts: Facts): Verdict {
  const repairs = before.repairs + 1;
  if (repairs >= MAX_REPAIRS) {
    const reason = `The state file was unusable at ${MAX_REPAIRS} stops in a row (${problem}). A copy is kept beside it.`;
    return { kind: 'allow', loop: end(before, 'task_blocked', reason) };
  }
  // In a run, a repair takes a work phase of its own.
  const loop = before.run ? advance({ ...before, repairs }, facts) : { ...before, repairs };
  return isLive(loop) ? { kind: 'repair', problem, loop } : { kind: 'allow', loop };
}

function advance(loop: Loop, { nowMs, progress, halt }: Facts): Loop {
  return halt ? end(loop, halt.stopReason, halt.reason) : spendIteration(loop, nowMs, progress);
}

/** `advanced` has been held to the limits, and may have ended. */
function continueIfLive(advanced: Loop, refusal?: Refusal): Verdict {
  const loop: Loop = { ...advanced, claim: refusal && { kind: 'refused', refusal } };
  if (isLive(loop)) {
    // In a run, a leftover `blocker_reason` would make the user's own "blocked" look like the worker's.
    return {
      kind: 'continue',
      loop: loop.run ? { ...loop, state: withoutOutcome(loop.state) } : allHeard(loop),
    };
  }
  const reason = refusal ? `${loop.state.reason} ${refusalText(refusal)}` : loop.state.reason;
  return { kind: 'allow', loop: { ...loop, state: { ...loop.state, reason } } };
}

function refuse(before: Loop, refusal: Refusal, facts: Facts): Verdict {
  const failures = { ...before.failures };
  if (refusal.kind === 'command_failed' && !refusal.isOld)
    failures[refusal.failureClass] = (failures[refusal.failureClass] ?? 0) + 1;
  const refusedClaims = (before.run?.refusedClaims ?? 0) + Number(usesAttempt(refusal));
  const run = before.run && { ...before.run, refusedClaims };
  const review = refusal.kind === 'revise' ? refusal.review : before.review;
  const lastFailure =
    failedCheckOf(refusal) ?? (facts.checks?.kind === 'passed' ? undefined : before.lastFailure);
  const loop = activate({ ...before, failures, run, review, lastFailure }, refusalText(refusal));

  const givesUp = facts.queue && usesAttempt(refusal) && refusedClaims >= facts.queue.maxAttempts;
  // A limit that is reached at the same time is the one that is named.
  const advanced = advance(loop, facts);
  if (!givesUp || !isLive(advanced)) return continueIfLive(advanced, refusal);
  const reason = `Given up after ${plural(refusedClaims, 'refused claim')}.`;
  return continueIfLive(end(loop, 'task_blocked', reason), refusal);
}

/** What others did meanwhile is not the worker's fault, and of ignored files it is only told. */
function usesAttempt(refusal: Refusal): boolean {
  if (refusal.kind === 'not_landed')
    return !['conflict', 'edited', 'undone', 'ignored'].includes(refusal.cause);
  if (refusal.kind === 'command_failed') return !refusal.isPortTaken && !refusal.sandboxRefusal;
  return !['blocker_rejected', 'unshown', 'unheard'].includes(refusal.kind);
}

function block(loop: Loop, blocker: string): Verdict {
  const blocked = { ...loop, state: { ...loop.state, blocker_reason: blocker } };
  return { kind: 'allow', loop: end(blocked, 'task_blocked', oneLine(blocker, 300)) };
}

function finish(before: Loop, facts: Facts): Verdict {
  const { checks, review = before.review } = facts;
  const claim: Claim | undefined =
    checks?.kind === 'passed' ? { kind: 'proven', receipt: checks.receipt } : undefined;
  const loop = {
    ...end(before, 'task_complete'),
    claim,
    review,
    whyUnreviewed: whyUnreviewed(before, facts),
    lastFailure: undefined,
  };
  // A run has no conversation left to ask for a summary.
  if (loop.run || (loop.summaryWaived && !leavesDoubt(assuranceOf(loop)))) return { kind: 'allow', loop };
  return { kind: 'end', loop: { ...loop, state: { ...loop.state, end_prompt_sent: true } } };
}

function leavesDoubt({ caveats, shown_by }: Assurance): boolean {
  return caveats.length > 0 || shown_by?.length === 0;
}
