import { existsSync } from 'node:fs';
import { changedFiles, progressDigest, readTree, type TreeState } from '../checks/progress.ts';
import { runChecks } from '../checks/run-checks.ts';
import type { Halt } from '../loop/decide.ts';
import { decideInRun, type RunDecision, type RunFacts } from '../loop/decide-in-run.ts';
import { withDecisions } from '../loop/decisions.ts';
import { durationMs } from '../loop/duration.ts';
import { type IterationEvent, iterationEvent, type Outcome } from '../loop/history.ts';
import { spendIteration } from '../loop/limits.ts';
import { end, isLive, type Loop } from '../loop/loop.ts';
import { withoutOutcome } from '../loop/state.ts';
import { oneLine } from '../loop/text.ts';
import { workPrompt } from '../prompt/run-prompts.ts';
import { transact } from '../store/desk.ts';
import { describeError } from '../store/fault.ts';
import { appendHistory } from '../store/history.ts';
import type { Place } from '../store/place.ts';
import { type KeptTrees, loadTrees } from '../store/tree-file.ts';
import type { RunPhase } from './events.ts';
import { Halted } from './hold.ts';
import { diffSince, readMaterial } from './material.ts';
import { keepMessages } from './messages.ts';
import { type Failure, type Rig, runPhase, STOP_FILE_HALT, stopFile, type Trace } from './phase.ts';
import { runReview } from './review.ts';

const MAX_FAILURES = 3;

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
interface Notes {
  trace: Trace;
  failure?: Failure & { outcome: Outcome };
  review?: IterationEvent['review'];
  reviewTrace?: Trace;
}

/** Work, then whatever it takes to judge it. Returns the loop as that leaves it. */
export async function runIteration(course: Course): Promise<{ loop: Loop; last: IterationEvent }> {
  const { hold, emit } = course;
  const { project } = hold.place;
  const { loop: begun } = hold.sight();
  const [startedAtMs, treeBefore] = [Date.now(), wholeTree(course)];
  const notes: Notes = { trace: { tools: {} } };
  const record = (loop: Loop, outcome?: Outcome): IterationEvent => {
    const tree = wholeTree(course);
    const failure = loop.refusal ? undefined : notes.failure;
    const files = (treeBefore && tree ? changedFiles(project, treeBefore, tree) : []).filter(
      (file) => !course.assignment?.ownFiles.includes(file),
    );
    const event: IterationEvent = {
      ...iterationEvent(loop, 'run', { ...notes.trace, files, durationMs: Date.now() - startedAtMs }),
      iteration: begun.state.iteration,
      story: course.assignment?.id,
      ...(failure && {
        outcome: failure.outcome,
        reason: failure.cause,
        failure_class: failure.isTimeout ? 'timeout' : null,
      }),
      ...(outcome && { outcome }),
      review: notes.review,
      review_conversation_id: notes.reviewTrace?.conversation,
      review_prompt: notes.reviewTrace?.prompt,
    };
    if (existsSync(hold.place.stateFolder)) appendHistory(hold.place, event);
    if (event.decisions) keepDecisions(hold.place, loop);
    emit(event);
    return event;
  };

  try {
    await work(course, notes);
    const loop = await settle(course, notes);
    return { loop, last: record(loop) };
  } catch (error) {
    const ending = error instanceof Halted ? error.ending : undefined;
    if (!(error instanceof Halted)) notes.failure = { outcome: 'agent_failed', cause: describeError(error) };
    const cutOff = { ...begun, refusal: undefined, state: { ...begun.state, reason: '' } };
    record(ending ?? cutOff, error instanceof Halted && !ending ? 'interrupted' : undefined);
    throw error;
  }
}

function keepDecisions(place: Place, loop: Loop): void {
  transact(place, ({ record, remember }) => {
    if (record?.id === loop.id) remember({ ...record, decisions: withDecisions(loop).decisions });
  });
}

async function work(course: Course, notes: Notes): Promise<void> {
  const { hold, agent, options } = course;
  // A run that was cut off while a claim was being judged goes straight back to judging it.
  const { loop, problem } = hold.sight();
  if (loop.state.status !== 'active' && !problem) return;
  begin(course, 'work');
  const prepare = () =>
    workPrompt(
      hold.sight(),
      readMaterial(hold.place.project, options),
      agent.isGuarded,
      Date.now(),
      course.assignment?.notes(),
    );
  const failure = await runPhase(course, {
    phase: 'work',
    prepare,
    reportFile: hold.place.stateFile,
    trace: notes.trace,
  });

  course.assignment?.afterWork(hold.sight().loop);
  // An agent that stumbles after its report has still made one.
  if (failure && hold.sight().loop.state.status === 'active') fail(course, notes, 'agent_failed', failure);
  else course.failures = 0;
  hold.step((desk, { loop }) => {
    const run = loop.run && {
      ...loop.run,
      summary: oneLine(loop.state.reason, 500),
      failure: notes.failure?.cause,
    };
    desk.remember({ ...loop, run });
  });
}

async function settle(course: Course, notes: Notes): Promise<Loop> {
  const { hold, start, assignment } = course;
  const { place } = hold;
  const { options } = hold.sight().loop;
  const tree = options.progress_scope?.length
    ? readTree(place.project, options.progress_scope)
    : wholeTree(course);
  const changes =
    start.inScope && tree && changedFiles(place.project, start.inScope, tree, options.progress_scope);
  const look = { tree: progressDigest(tree), unprompted: true };
  const isUnchanged = changes?.every((file) => assignment?.ownFiles.includes(file)) ?? false;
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
      begin(course, 'checks');
      const timeoutMs = durationMs(loop.options.check_timeout ?? course.options.hardTimeout);
      facts.checks = await hold.watch((signal) => runChecks(place, loop.options, timeoutMs, signal));
    } else if (verdict.kind === 'run_review') {
      begin(course, 'review');
      const voided = notes.failure?.outcome === 'review_failed' ? notes.failure.cause : undefined;
      notes.reviewTrace = { tools: {} };
      const material = {
        ...facts,
        diff: diffSince(place.project, start.whole, assignment?.ownFiles),
        voided,
      };
      const result = await runReview(course, material, notes.reviewTrace);
      if (result.kind === 'valid') {
        notes.review = result.review;
        [notes.failure, course.failures] = [undefined, 0];
        // What the user has said meanwhile gets a review of its own.
        if (hold.sight().loop.steering.length === 0) facts.review = result.review;
      } else {
        fail(course, notes, 'review_failed', result.failure);
        if (result.hasChangedTree) facts.checks = undefined;
      }
    } else if (verdict.kind === 'land' && assignment) {
      begin(course, 'commit');
      facts.landing = (await hold.watch((signal) => assignment.land(loop, signal))) ?? 'landed';
      // It may have been moved onto a newer base.
      course.start = loadTrees(place, 'start', loop.id) ?? start;
    } else return loop;
  }
}

/** Decides, and writes what was decided. */
function judge({ hold }: Course, facts: RunFacts, notes: Notes): RunDecision {
  return hold.step((desk, sight) => {
    const { nowMs } = desk;
    const { halt, look } = facts;
    const decision = decideInRun({ ...sight, loop: keepMessages(sight.loop) }, { ...facts, nowMs });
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

    if (isLive(loop) && verdict.kind === 'repair') desk.remember(loop);
    else desk.publish(loop);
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

function fail(course: Course, notes: Notes, outcome: Outcome, { cause, isTimeout, isFinal }: Failure): void {
  course.failures = isFinal ? MAX_FAILURES : course.failures + 1;
  notes.failure = { outcome, cause, isTimeout };
  if (outcome === 'review_failed' && course.failures < MAX_FAILURES)
    course.emit({ type: 'retry', cause, wait_ms: 0 });
}

function begin(course: Course, phase: RunPhase): void {
  const { iteration, max_iterations } = course.hold.sight().loop.state;
  course.tree = undefined;
  course.emit({ type: 'phase_started', iteration, max_iterations, phase });
}

function wholeTree(course: Course): TreeState | undefined {
  course.tree ??= readTree(course.hold.place.project);
  return course.tree;
}
