import type { IterationEvent, IterationOutcome, PhaseName } from '../loop/history.ts';
import type { KeptTrees } from '../store/tree-file.ts';
import { readTree, type TreeState } from '../system/tree-snapshot.ts';
import type { Failure, Rig, Trace } from './phase.ts';

export const MAX_FAILURES = 3;

/** What carries over from one iteration of a run to the next. */
export interface Course extends Rig {
  /** The tree when the task began. */
  start: KeptTrees;
  /** Phases in a row that failed. */
  failures: number;
  /** The whole tree, until the next phase begins. */
  tree?: TreeState;
}

/** What an iteration has come to so far, for its entry in the history. */
export interface Notes {
  phases: { phase: PhaseName; atMs: number }[];
  trace: Trace;
  failure?: Failure & { outcome: IterationOutcome };
  review?: IterationEvent['review'];
  reviewTrace?: Trace;
}

export function fail(
  course: Course,
  notes: Notes,
  outcome: IterationOutcome,
  { cause, isTimeout, isFinal }: Failure,
): void {
  course.failures = isFinal ? MAX_FAILURES : course.failures + 1;
  notes.failure = { outcome, cause, isTimeout };
  if (outcome === 'review_failed' && course.failures < MAX_FAILURES)
    course.emit({ type: 'retry', cause, wait_ms: 0 });
}

export function begin(course: Course, notes: Notes, phase: PhaseName): void {
  notes.phases.push({ phase, atMs: Date.now() });
  const { iteration, max_iterations } = course.hold.observation().loop.state;
  course.tree = undefined;
  course.emit({ type: 'phase_started', iteration, max_iterations, phase });
}

export function wholeTree(course: Course): TreeState | undefined {
  course.tree ??= readTree(course.hold.place.project);
  return course.tree;
}
