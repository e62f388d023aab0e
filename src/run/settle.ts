import { existsSync } from 'node:fs';
import { durationMs } from '../base/duration.ts';
import type { Halt } from '../loop/decide.ts';
import { decideInRun, type RunDecision, type RunFacts } from '../loop/decide-in-run.ts';
import { spendIteration } from '../loop/limits.ts';
import { end, isLive, type Loop } from '../loop/loop.ts';
import { withoutOutcome } from '../loop/state.ts';
import { runChecks } from '../proof/run-checks.ts';
import { stopFile } from '../store/place.ts';
import { loadTrees } from '../store/tree-file.ts';
import { changedFiles, progressDigest, readTree } from '../system/tree-snapshot.ts';
import { agentsFiles } from './assignment.ts';
import { begin, type Course, fail, MAX_FAILURES, type Notes, wholeTree } from './course.ts';
import { diffSince } from './material.ts';
import { keepMessages } from './messages.ts';
import { STOP_FILE_HALT } from './phase.ts';
import { runReview } from './review.ts';

/** Judges what a work phase has left, through checks, review and commit as far as it gets. */
export async function settle(course: Course, notes: Notes): Promise<Loop> {
  const { hold, start, assignment } = course;
  const { place } = hold;
  const { options } = hold.observation().loop;
  const tree = options.progress_scope?.length
    ? readTree(place.project, options.progress_scope)
    : wholeTree(course);
  const changes =
    start.inScope && tree && changedFiles(place.project, start.inScope, tree, options.progress_scope);
  const look = { tree: progressDigest(tree), unprompted: true };
  const isUnchanged = changes !== undefined && agentsFiles(changes, assignment).length === 0;
  const facts: RunFacts = {
    nowMs: 0,
    look,
    isUnchanged,
    landing: assignment && 'due',
    maxAttempts: assignment?.maxAttempts,
  };

  for (;;) {
    const { loop, verdict } = judge(course, { ...facts, halt: reasonToHalt(course, notes) }, notes);
    if (verdict.kind === 'run_checks') {
      begin(course, notes, 'checks');
      const timeoutMs = durationMs(loop.options.check_timeout ?? course.options.hardTimeout);
      facts.checks = await hold.watch((signal) => runChecks(place, loop.options, timeoutMs, signal));
    } else if (verdict.kind === 'run_review') {
      begin(course, notes, 'review');
      const voided = notes.failure?.outcome === 'review_failed' ? notes.failure.cause : undefined;
      notes.reviewTrace = { tools: {} };
      const material = {
        ...facts,
        diff: diffSince(place.project, start.whole, assignment),
        voided,
      };
      const result = await runReview(course, material, notes.reviewTrace);
      if (result.kind === 'valid') {
        notes.review = result.review;
        [notes.failure, course.failures] = [undefined, 0];
        // What the user has said meanwhile gets a review of its own.
        if (hold.observation().loop.steering.length === 0) facts.review = result.review;
      } else {
        fail(course, notes, 'review_failed', result.failure);
        if (result.hasChangedTree) facts.checks = undefined;
      }
    } else if (verdict.kind === 'land' && assignment) {
      begin(course, notes, 'commit');
      facts.landing = (await hold.watch((signal) => assignment.land(loop, signal))) ?? 'landed';
      // It may have been moved onto a newer base.
      course.start = loadTrees(place, 'start', loop.id) ?? start;
    } else return loop;
  }
}

/** Decides, and writes what was decided. */
function judge({ hold }: Course, facts: RunFacts, notes: Notes): RunDecision {
  return hold.step((tx, observation) => {
    const { nowMs } = tx;
    const { halt, look } = facts;
    const decision = decideInRun(
      { ...observation, loop: keepMessages(observation.loop) },
      { ...facts, nowMs },
    );
    const { verdict } = decision;
    let { loop } = decision;
    if (verdict.kind === 'repair') {
      notes.failure ??= { outcome: 'state_invalid', cause: verdict.problem };
      loop = halt ? end(loop, halt.stopReason, halt.reason) : spendIteration(loop, nowMs, look);
    }
    if (verdict.kind === 'run_review' && halt) loop = end(loop, halt.stopReason, halt.reason);
    if (loop.run && loop.refusal?.kind === 'revise')
      loop = { ...loop, run: { ...loop.run, revise: loop.refusal.review } };
    // A leftover `blocker_reason` would make the user's own "blocked" look like the worker's.
    if (verdict.kind === 'continue') loop = { ...loop, state: withoutOutcome(loop.state) };

    if (isLive(loop) && verdict.kind === 'repair') tx.remember(loop);
    else tx.publish(loop);
    return isLive(loop) ? ({ loop, verdict } as RunDecision) : { loop, verdict: { kind: 'allow' } };
  });
}

function reasonToHalt({ hold, failures }: Course, { failure }: Notes): Halt | undefined {
  if (existsSync(stopFile(hold.place))) return STOP_FILE_HALT;
  if (failures < MAX_FAILURES) return undefined;
  return {
    stopReason: 'max_consecutive_failures_reached',
    reason: `Stopped after failures in a row. The last: ${failure?.cause}.`,
  };
}
