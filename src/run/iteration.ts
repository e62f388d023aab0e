import { existsSync } from 'node:fs';
import type { Look } from '../checkpoint/record.ts';
import { refusalOf } from '../loop/claim.ts';
import { withDecisions } from '../loop/decisions.ts';
import { type IterationEvent, type IterationOutcome, iterationEvent, reviewFields } from '../loop/history.ts';
import type { Loop } from '../loop/loop.ts';
import { isInProject } from '../snapshot/compare.ts';
import { appendHistory } from '../store/history.ts';
import type { Place } from '../store/place.ts';
import { keepScreenshots } from '../store/screenshots.ts';
import { transact } from '../store/transaction.ts';
import { describeError } from '../system/describe-error.ts';
import { checkpoint, quickCheckpoint, withoutQueueFiles } from './checkpoints.ts';
import { type IterationLog, NotDelivered, type RunContext } from './context.ts';
import { judgeWork } from './judge-work.ts';
import { Halted } from './loop-guard.ts';
import { noteOutcome, runWork } from './work.ts';

/** Work, then whatever it takes to judge it. Returns the loop as that leaves it. */
export async function runIteration(context: RunContext): Promise<{ loop: Loop; last: IterationEvent }> {
  const { place, guard, emit } = context;
  const { loop: begun } = guard.own();
  const [startedAtMs, { iteration }] = [Date.now(), begun.state];
  // What the last iteration's checks have written is not this one's change.
  if (context.log.phases.length > 1) await checkpoint(context, begun.id, iteration - 1);
  const log: IterationLog = { phases: [], traces: {} };
  context.log = log;
  let afterWork: { look?: Look } | undefined;
  const record = async (loop: Loop, outcome?: IterationOutcome): Promise<IterationEvent> => {
    const failure = refusalOf(loop) ? undefined : log.failure;
    const { look } = afterWork ?? {
      look: await quickCheckpoint(context, begun.id, iteration),
    };
    const files = withoutQueueFiles(context, look?.changes.filter(isInProject) ?? []).map(({ path }) => path);
    const activity = {
      tools: {},
      ...log.traces.work,
      files,
      spent: log.spent,
      lost: context.lost,
      durationMs: Date.now() - startedAtMs,
    };
    const event: IterationEvent = {
      ...iterationEvent(loop, 'run', activity),
      iteration,
      story: context.assignment?.id,
      story_title: context.assignment?.title,
      phases: log.phases.map(({ phase, atMs }, index) => ({
        phase,
        duration_ms: (log.phases[index + 1]?.atMs ?? Date.now()) - atMs,
      })),
      ...(failure && {
        outcome: failure.outcome,
        reason: failure.cause,
        failure_class: failure.kind === 'timeout' ? 'timeout' : null,
      }),
      ...(outcome && { outcome }),
      ...reviewFields(log.review, log.traces.review),
      output: log.traces.work?.output,
    };
    if (event.ending && existsSync(place.stateFolder))
      event.ending.screenshots = keepScreenshots(place, event.ending.evidence);
    if (existsSync(place.stateFolder)) appendHistory(place, event);
    if (event.decisions) await keepDecisions(place, loop);
    emit(event);
    return event;
  };

  let loop: Loop;
  try {
    const outcome = await runWork(context);
    afterWork = { look: await checkpoint(context, begun.id, iteration) };
    if (outcome) await noteOutcome(context, outcome, afterWork.look);
    loop = await judgeWork(context, afterWork.look);
  } catch (error) {
    const ending = error instanceof Halted ? error.ending : undefined;
    if (!(error instanceof Halted))
      log.failure = {
        outcome: error instanceof NotDelivered ? 'not_landed' : 'agent_failed',
        cause: describeError(error),
      };
    const cutOff = { ...begun, claim: undefined, state: { ...begun.state, reason: '' } };
    const isInterrupted = error instanceof Halted && !ending;
    await record(ending ?? cutOff, isInterrupted ? 'interrupted' : undefined);
    throw error;
  }
  return { loop, last: await record(loop) };
}

function keepDecisions(place: Place, loop: Loop): Promise<void> {
  return transact(place, ({ record, remember }) => {
    if (record?.id === loop.id) remember({ ...record, decisions: withDecisions(loop).decisions });
  });
}
