import { existsSync } from 'node:fs';
import { oneLine } from '../base/text.ts';
import { withDecisions } from '../loop/decisions.ts';
import { type IterationEvent, type IterationOutcome, iterationEvent } from '../loop/history.ts';
import type { Loop } from '../loop/loop.ts';
import { workPrompt } from '../prompt/run-prompts.ts';
import { appendHistory } from '../store/history.ts';
import type { Place } from '../store/place.ts';
import { transact } from '../store/transaction.ts';
import { describeError } from '../system/describe-error.ts';
import { agentsChanges } from './assignment.ts';
import { begin, type Course, fail, type Notes, wholeTree } from './course.ts';
import { Halted } from './hold.ts';
import { readMaterial } from './material.ts';
import { runPhase } from './phase.ts';
import { settle } from './settle.ts';

/** Work, then whatever it takes to judge it. Returns the loop as that leaves it. */
export async function runIteration(course: Course): Promise<{ loop: Loop; last: IterationEvent }> {
  const { hold, emit } = course;
  const { project } = hold.place;
  const { loop: begun } = hold.observation();
  const [startedAtMs, treeBefore] = [Date.now(), wholeTree(course)];
  const notes: Notes = { trace: { tools: {} }, phases: [] };
  const record = (loop: Loop, outcome?: IterationOutcome): IterationEvent => {
    const failure = loop.refusal ? undefined : notes.failure;
    const files = agentsChanges(project, treeBefore, wholeTree(course), course.assignment);
    const event: IterationEvent = {
      ...iterationEvent(loop, 'run', { ...notes.trace, files, durationMs: Date.now() - startedAtMs }),
      iteration: begun.state.iteration,
      story: course.assignment?.id,
      phases: notes.phases.map(({ phase, atMs }, index) => ({
        phase,
        duration_ms: (notes.phases[index + 1]?.atMs ?? Date.now()) - atMs,
      })),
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
  const { loop, problem } = hold.observation();
  if (loop.state.status !== 'active' && !problem) return;
  begin(course, notes, 'work');
  const prepare = () =>
    workPrompt(
      hold.observation(),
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

  course.assignment?.afterWork(hold.observation().loop);
  // An agent that stumbles after its report has still made one.
  if (failure && hold.observation().loop.state.status === 'active')
    fail(course, notes, 'agent_failed', failure);
  else course.failures = 0;
  hold.step((tx, { loop }) => {
    const run = loop.run && {
      ...loop.run,
      summary: oneLine(loop.state.reason, 500),
      failure: notes.failure?.cause,
    };
    tx.remember({ ...loop, run });
  });
}
