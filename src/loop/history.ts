import { firstLine, oneLine } from '../base/text.ts';
import type { Assurance, FailedCheck } from './assurance.ts';
import type { FailureClass } from './check-run.ts';
import { type ClaimInReview, type Refusal, receiptOf, refusalOf } from './claim.ts';
import { type Choice, newDecisions } from './decisions.ts';
import type { StopReason } from './halt.ts';
import { isAndon, isShipped, type Loop, reasonOf, summaryOf } from './loop.ts';
import type { LostWork } from './lost-work.ts';
import { assuranceOf, failedCheckOf } from './proof.ts';
import type { Review } from './review.ts';
import type { State } from './state.ts';
import { costOf, type Spent, type Usage, usageOf } from './usage.ts';

const LISTED_FILES = 100;
const KEPT_EVIDENCE = 5;

export type IterationOutcome =
  | 'continued'
  | 'claim_refused'
  | 'check_failed'
  | 'revise'
  | 'not_landed'
  | 'blocker_rejected'
  | 'state_invalid'
  | 'agent_failed'
  | 'review_failed'
  | 'interrupted'
  | StopReason;

type Driver = 'hook' | 'run';
export type PhaseName = 'work' | 'checks' | 'review' | 'commit';

/** What was seen of an iteration from outside. */
export interface Activity {
  /** How often each tool was called. */
  tools: Record<string, number>;
  files: string[];
  durationMs: number;
  conversation?: string;
  /** The path of the saved prompt. */
  prompt?: string;
  spent?: Spent;
  lost?: LostWork;
}

/** How a loop ended, in enough words to be understood after the next one has replaced its state. */
export interface Ending extends Partial<Assurance> {
  task: string;
  stop_reason: StopReason;
  /** What was done, or what is needed. */
  text: string;
  /** The commands that passed. */
  checks: string[];
  evidence: string[];
  andon: boolean;
  /** A reviewer has shipped it. */
  reviewed?: boolean;
  /** Our copies of those that the agent's evidence names. */
  screenshots?: string[];
  /** The last refusal by the checks, if the loop ended without getting past it. */
  failure?: FailedCheck;
}

export interface IterationEvent {
  type: 'iteration';
  loop: string;
  driver: Driver;
  story?: string;
  /** It tells this story from another that has had its id. */
  story_title?: string;
  iteration: number;
  outcome: IterationOutcome;
  failure_class: FailureClass | null;
  reason: string;
  duration_ms: number;
  /** Without these, it was all work. */
  phases?: { phase: PhaseName; duration_ms: number }[];
  tools: Record<string, number>;
  /** Entries of the first release have none. */
  usage?: Usage | null;
  cost?: number | null;
  files_changed: string[];
  files_changed_count: number;
  conversation_id: string | null;
  prompt: string | null;
  /** Those recorded in this iteration. */
  decisions?: Choice[];
  failure?: FailedCheck;
  /** As it stood after this iteration. */
  lost_work?: LostWork;
  ending?: Ending;
  review?: Review;
  /** Of the last review, valid or not. */
  review_conversation_id?: string;
  review_prompt?: string;
  /** The saved output of the worker, and of the last reviewer. */
  output?: string;
  review_output?: string;
}

export interface StoryEnded {
  type: 'story_ended';
  story?: string;
  outcome: 'passed' | 'parked' | 'regressed';
  commit: string | null;
  branch: string | null;
  reason: string;
  failure?: FailedCheck;
  /** What the user had said to one that has passed. */
  messages?: string[];
  /** Of this try at it. */
  usage?: Usage | null;
}

/** A plan's stories have all landed, and were held against its request. */
export interface PlanReviewed {
  type: 'plan_reviewed';
  spec: string;
  review: Review;
  /** The ids of those that were added for what is missing. */
  stories: string[];
}

export type HistoryEvent =
  | IterationEvent
  | StoryEnded
  | PlanReviewed
  | { type: 'loop_replaced'; loop: string; task: string; state: State }
  | { type: 'mark'; label: string };

const REFUSED: Record<Refusal['kind'], IterationOutcome> = {
  promise_missing: 'claim_refused',
  nothing_changed: 'claim_refused',
  unheard: 'claim_refused',
  unshown: 'claim_refused',
  doubtful: 'claim_refused',
  protected_changed: 'check_failed',
  command_failed: 'check_failed',
  revise: 'revise',
  not_landed: 'not_landed',
  blocker_rejected: 'blocker_rejected',
};

/** The iteration that has just left `loop` as it is. */
export function iterationEvent(loop: Loop, driver: Driver, activity: Activity): IterationEvent {
  const { state } = loop;
  const refusal = refusalOf(loop);
  const decisions = newDecisions(loop);
  const ending = endingOf(loop);
  return {
    type: 'iteration',
    loop: loop.id,
    driver,
    iteration: state.iteration,
    outcome: refusal ? REFUSED[refusal.kind] : (ending?.stop_reason ?? 'continued'),
    failure_class: refusal?.kind === 'command_failed' ? refusal.failureClass : null,
    reason: oneLine(state.reason, 300),
    duration_ms: Math.round(activity.durationMs),
    tools: activity.tools,
    usage: usageOf(activity.spent),
    cost: costOf(activity.spent, loop.options.prices),
    files_changed: activity.files.slice(0, LISTED_FILES),
    files_changed_count: activity.files.length,
    conversation_id: activity.conversation ?? null,
    prompt: activity.prompt ?? null,
    ...(decisions.length > 0 && { decisions }),
    failure: failedCheckOf(refusal),
    lost_work: activity.lost,
    ending,
  };
}

export function reviewFields(review: Review | undefined, trace: ClaimInReview['trace']) {
  const { conversation, prompt, output } = trace ?? {};
  return { review, review_conversation_id: conversation, review_prompt: prompt, review_output: output };
}

export function endingOf(loop: Loop): Ending | undefined {
  const { stage } = loop;
  if (stage.kind !== 'ended') return undefined;
  return {
    task: firstLine(loop.task),
    stop_reason: stage.stopReason,
    text: oneLine(stage.stopReason === 'task_complete' ? summaryOf(loop) : reasonOf(loop), 1000),
    checks: receiptOf(loop)?.commands ?? [],
    evidence: briefEvidence(loop),
    andon: isAndon(loop),
    ...(stage.stopReason === 'task_complete'
      ? { ...assuranceOf(loop), reviewed: isShipped(loop) }
      : { failure: loop.lastFailure }),
  };
}

export function briefEvidence({ state }: Loop): string[] {
  return state.evidence.slice(-KEPT_EVIDENCE).map((item) => oneLine(item, 300));
}

export function isFailure({ outcome }: IterationEvent): boolean {
  return !['continued', 'task_complete', 'cancelled', 'stop_file_detected', 'interrupted'].includes(outcome);
}
