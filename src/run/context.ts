import type { Agent } from '../agent/agent.ts';
import type { Trace } from '../agent/call.ts';
import type { chooseAgent } from '../agent/choose-agent.ts';
import type { Refusal } from '../loop/claim.ts';
import type { IterationOutcome, PhaseName } from '../loop/history.ts';
import type { Halt, Loop, RunOptions } from '../loop/loop.ts';
import type { Review } from '../loop/review.ts';
import type { Place } from '../store/place.ts';
import { changedFiles, readTree, type TreeState } from '../system/tree-snapshot.ts';
import type { Emit } from './events.ts';
import type { LoopGuard } from './loop-guard.ts';

export const MAX_FAILURES = 3;
export const STOP_FILE_HALT: Halt = {
  stopReason: 'stop_file_detected',
  reason: 'Stopped by .omk/state/STOP.',
};

/** What any run is given from outside. */
export interface RunHost {
  place: Place;
  emit: Emit;
  interrupt: AbortSignal;
  chooseAgent: typeof chooseAgent;
}

/** What a queue adds to the run of one of its items. */
export interface Assignment {
  id: string;
  /** How many refused claims end the task. */
  maxAttempts: number;
  /** Files that the queue writes, and so are not the worker's change. */
  ownFiles: string[];
  /** More paragraphs for the work prompt. */
  notes(): string[];
  /** Runs after each work phase, before anything is judged. */
  afterWork(loop: Loop): Promise<void>;
  /** The last step of a claim that has passed all others. */
  deliver(loop: Loop, signal: AbortSignal): Promise<Refusal | undefined>;
}

/** What the iterations of one task share. */
export interface RunContext {
  place: Place;
  emit: Emit;
  agent: Agent;
  options: RunOptions;
  guard: LoopGuard;
  assignment?: Assignment;
  /** Phases in a row that failed. */
  failures: number;
  /** The whole tree, until the next phase begins. */
  tree?: TreeState;
}

/** What an iteration has come to so far, for its entry in the history. */
export interface IterationLog {
  phases: { phase: PhaseName; atMs: number }[];
  traces: { work?: Trace; review?: Trace };
  failure?: { outcome: IterationOutcome; cause: string; isTimeout?: boolean };
  review?: Review;
}

export async function wholeTree(context: RunContext): Promise<TreeState | undefined> {
  context.tree ??= await context.guard.watch((signal) => readTree(context.place.project, [], signal));
  return context.tree;
}

/** What the agent has changed between two looks at the tree. Nothing if that is unknown. */
export async function agentsChanges(
  { place, assignment }: RunContext,
  before: TreeState | undefined,
  after: TreeState | undefined,
  scope?: string[],
): Promise<string[] | undefined> {
  const files = await changedFiles(place.project, before, after, scope);
  return files?.filter((file) => !assignment?.ownFiles.includes(file));
}
