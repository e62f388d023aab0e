import { awaitsJudgement, type Decision, decide, type Facts, refuse } from './decide.ts';
import { end, isLive, type Loop } from './loop.ts';
import type { Present } from './observe.ts';
import type { Review } from './review.ts';
import { oneLine } from './text.ts';

export interface RunFacts extends Facts {
  /** Nothing in scope differs from the start of the task. */
  isUnchanged: boolean;
  /** The verdict on the claim or blocker that stands now, once `run_review` has been answered. */
  review?: Review;
}

export type RunDecision = Decision | { loop: Loop; verdict: { kind: 'run_review' } };

/** `decide`, and around it what only the runner can ask for: a change, and a second opinion. */
export function decideInRun(sight: Present, facts: RunFacts): RunDecision {
  const { loop, problem } = sight;
  if (!isLive(loop)) return decide(sight, facts);
  if (!problem && loop.state.status === 'blocked') return judgeBlocker(loop, facts);
  if (awaitsJudgement(sight) && facts.isUnchanged && !loop.state.no_change_justification?.trim()) {
    return refuse(loop, { kind: 'nothing_changed' }, facts);
  }

  // No conversation is left to ask for a summary.
  const decision = decide({ ...sight, loop: { ...loop, summaryWaived: true } }, facts);
  const { phase } = decision.loop;
  if (phase.kind !== 'ended' || phase.stopReason !== 'task_complete') {
    return { ...decision, loop: { ...decision.loop, summaryWaived: undefined } };
  }
  const { review } = facts;
  if (!loop.run?.options.review || review?.decision === 'SHIP') return decision;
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
