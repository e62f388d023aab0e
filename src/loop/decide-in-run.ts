import { oneLine, plural } from '../base/text.ts';
import { awaitsJudgement, type Decision, decide, type Facts, type Refusal, refuse } from './decide.ts';
import { end, isLive, type Loop } from './loop.ts';
import type { Present } from './observe.ts';
import type { Review } from './review.ts';

export interface RunFacts extends Facts {
  /** Nothing in scope differs from the start of the task. */
  isUnchanged: boolean;
  /** The verdict on the claim or blocker that stands now, once `run_review` has been answered. */
  review?: Review;
  /** In a queue, a claim must also be committed, and may be refused only so often. */
  landing?: 'due' | 'landed' | Refusal;
  maxAttempts?: number;
}

export type RunDecision = Decision | { loop: Loop; verdict: { kind: 'run_review' | 'land' } };

/** `decide`, and around it what only the runner can ask for: a change, and a second opinion. */
export function decideInRun(observation: Present, facts: RunFacts): RunDecision {
  const decision = weigh(observation, facts);
  const { run, refusal } = decision.loop;
  const isJudged = decision.verdict.kind === 'continue';
  const isNoFault =
    refusal?.kind === 'blocker_rejected' ||
    (refusal?.kind === 'not_landed' && ['conflict', 'edited'].includes(refusal.cause));
  if (!run || !refusal || !isJudged || isNoFault) return decision;

  const refusedClaims = (run.refusedClaims ?? 0) + 1;
  if (refusedClaims < (facts.maxAttempts ?? Number.POSITIVE_INFINITY)) {
    return { ...decision, loop: { ...decision.loop, run: { ...run, refusedClaims } } };
  }
  const reason = `Given up after ${plural(refusedClaims, 'refused claim')}.`;
  return weigh(observation, { ...facts, halt: { stopReason: 'task_blocked', reason } });
}

function weigh(observation: Present, facts: RunFacts): RunDecision {
  const { loop, problem } = observation;
  if (!isLive(loop)) return decide(observation, facts);
  if (!problem && loop.state.status === 'blocked') return judgeBlocker(loop, facts);
  if (awaitsJudgement(observation) && facts.isUnchanged && !loop.state.no_change_justification?.trim()) {
    return refuse(loop, { kind: 'nothing_changed' }, facts);
  }

  // No conversation is left to ask for a summary.
  const decision = decide({ ...observation, loop: { ...loop, summaryWaived: true } }, facts);
  const { phase } = decision.loop;
  if (phase.kind !== 'ended' || phase.stopReason !== 'task_complete') {
    return { ...decision, loop: { ...decision.loop, summaryWaived: undefined } };
  }
  const { review, landing = 'landed' } = facts;
  if (!loop.run?.options.review || review?.decision === 'SHIP') {
    if (landing === 'due') return { loop, verdict: { kind: 'land' } };
    return landing === 'landed' ? decision : refuse(loop, landing, facts);
  }
  if (!review) return { loop, verdict: { kind: 'run_review' } };
  if (review.decision === 'REVISE') return refuse(loop, { kind: 'revise', review }, facts);
  return block(loop, review.feedback || review.assessment);
}

function judgeBlocker(loop: Loop, facts: RunFacts): RunDecision {
  const { review } = facts;
  const blocker = loop.state.blocker_reason ?? '';
  if (!loop.run?.options.review || review?.decision === 'BLOCKED') return block(loop, blocker);
  if (!review) return { loop, verdict: { kind: 'run_review' } };
  return refuse(loop, { kind: 'blocker_rejected', blocker: oneLine(blocker, 500), review }, facts);
}

function block(loop: Loop, blocker: string): Decision {
  const blocked = { ...loop, state: { ...loop.state, blocker_reason: blocker } };
  return { loop: end(blocked, 'task_blocked', oneLine(blocker, 300)), verdict: { kind: 'allow' } };
}
