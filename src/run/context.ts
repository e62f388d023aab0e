import type { Trace } from '../agent/call.ts';
import type { chooseAgent } from '../agent/choose-agent.ts';
import type { Attempt } from '../agent/retry.ts';
import type { Team } from '../agent/team.ts';
import { RalphError } from '../base/error.ts';
import type { PassedChecks, Refusal } from '../loop/claim.ts';
import type { Halt } from '../loop/halt.ts';
import type { IterationOutcome, PhaseName } from '../loop/history.ts';
import type { Loop, RunOptions } from '../loop/loop.ts';
import type { LostWork } from '../loop/lost-work.ts';
import type { Review } from '../loop/review.ts';
import type { Spent } from '../loop/usage.ts';
import type { KnownRuns } from '../proof/baseline.ts';
import type { SandboxKind } from '../sandbox/kind.ts';
import type { Place } from '../store/place.ts';
import type { Budget } from './budget.ts';
import type { Emit } from './events.ts';
import type { LoopGuard } from './loop-guard.ts';

export const MAX_FAILURES = 3;
export const STOP_FILE_HALT: Halt = {
  stopReason: 'stop_file_detected',
  reason: 'Stopped by .omk/state/STOP.',
};

/** A queue ends an item's loop over something that no further iteration could put right. */
export class NotDelivered extends RalphError {}

/** A project, and where to say what happens in it. */
export interface Project {
  place: Place;
  emit: Emit;
}

/** What any run is given from outside. */
export interface RunHost extends Project {
  interrupt: AbortSignal;
  chooseAgent: typeof chooseAgent;
  sandboxKinds: SandboxKind[];
}

/** What a queue adds to the run of one of its items. */
export interface Assignment {
  id: string;
  title: string;
  /** The id of the queue's run, which `undo` takes back whole. */
  job: string;
  /** How many refused claims end the task. */
  maxAttempts: number;
  /** Files that the queue writes, and so are not the worker's change. */
  ownFiles: string[];
  /** The item's own checks, whose failures are never excused. */
  ownChecks(): string[];
  /** The runs of the checks on the tree that the item begins from. */
  knownRuns: KnownRuns;
  budget: Budget;
  /** More paragraphs for the work prompt. */
  notes(): string[];
  /** The diff that the commit will hold, if there is to be one, and paragraphs on what it will lack. */
  forReview(): Promise<{ patch?: string; notes: string[] }>;
  /** What the last work phase has left that refuses a claim before any check. */
  objection?: Refusal;
  /** Runs once, before the first iteration. */
  afterBaseline(signal: AbortSignal): Promise<void>;
  beforeWork(): Promise<void>;
  /** Runs after each work phase, before anything is judged. */
  afterWork(loop: Loop): Promise<void>;
  /** The last step of a claim that has passed all others. */
  deliver(
    loop: Loop,
    checks: PassedChecks | undefined,
    signal: AbortSignal,
    review?: Review,
  ): Promise<Refusal | undefined>;
}

/** What the iterations of one task share. */
export interface RunContext extends Project {
  team: Team;
  options: RunOptions;
  guard: LoopGuard;
  assignment?: Assignment;
  /** Phases in a row that failed. */
  failures: number;
  /** As at the last checkpoint. */
  lost?: LostWork;
  log: IterationLog;
}

/** What the present iteration has come to so far, for its entry in the history. */
export interface IterationLog {
  phases: { phase: PhaseName; atMs: number }[];
  traces: { work?: Trace; review?: Trace };
  /** An `idle` agent has finished without a change or a report. */
  failure?: { outcome: IterationOutcome; cause: string; kind?: Attempt['kind'] | 'idle' };
  spent?: Spent;
  review?: Review;
  /** A limit was reached before the reviewer had answered. */
  isReviewCutOff?: boolean;
}
