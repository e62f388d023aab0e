import { existsSync } from 'node:fs';
import { oneLine } from '../base/text.ts';
import { workMark } from '../checkpoint/progress.ts';
import { type Look, lookAtWork } from '../checkpoint/record.ts';
import { refusalOf } from '../loop/claim.ts';
import { withDecisions } from '../loop/decisions.ts';
import { type IterationEvent, type IterationOutcome, iterationEvent } from '../loop/history.ts';
import type { Loop } from '../loop/loop.ts';
import { workPrompt } from '../prompt/run-prompts.ts';
import { isInProject } from '../snapshot/compare.ts';
import { appendHistory } from '../store/history.ts';
import type { Place } from '../store/place.ts';
import { transact } from '../store/transaction.ts';
import { describeError } from '../system/describe-error.ts';
import { agentsOwn, checkpoint, hastyCheckpoint, usersWorkNotes } from './checkpoints.ts';
import { type IterationLog, NotDelivered, type RunContext } from './context.ts';
import { judgeWork } from './judge-work.ts';
import { Halted } from './loop-guard.ts';
import { readMaterial } from './material.ts';
import { messagesForWorker } from './messages.ts';
import { beginPhase, callInPhase, countFailure } from './phase.ts';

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
      look: await hastyCheckpoint(context, begun.id, iteration),
    };
    const files = agentsOwn(context, look?.changes.filter(isInProject) ?? []).map(({ path }) => path);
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
      review: log.review,
      review_conversation_id: log.traces.review?.conversation,
      review_prompt: log.traces.review?.prompt,
      output: log.traces.work?.output,
      review_output: log.traces.review?.output,
    };
    if (existsSync(place.stateFolder)) appendHistory(place, event);
    if (event.decisions) await keepDecisions(place, loop);
    emit(event);
    return event;
  };

  let loop: Loop;
  try {
    await work(context);
    afterWork = { look: await checkpoint(context, begun.id, iteration) };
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

async function work(context: RunContext): Promise<void> {
  const { place, guard, team, options, assignment } = context;
  // A run that was cut off while a claim was being judged goes straight back to judging it.
  const { loop, problem } = guard.own();
  if (loop.state.status !== 'active' && !problem) return;
  await assignment?.beforeWork();
  beginPhase(context, 'work');
  const usersWork = await usersWorkNotes(context);
  const messages = messagesForWorker(place);
  const prompt = () => {
    const own = guard.own();
    messages.markHeard(own.loop);
    return workPrompt(
      own,
      readMaterial((place.main ?? place).project, options),
      team.worker.agent.guard !== 'none',
      [...usersWork, ...(assignment?.notes() ?? [])],
    );
  };
  const failure = await callInPhase(context, {
    phase: 'work',
    prompt,
    reportFile: place.stateFile,
    messages,
    filesMark: async () =>
      workMark(await lookAtWork(place, loop.id), loop.options.progress_scope, assignment?.ownFiles),
  });

  await assignment?.afterWork(guard.own().loop);
  // An agent that stumbles after its report has still made one. One that spins is for the limit on stagnation.
  const hasFailed = failure && guard.own().loop.state.status === 'active';
  if (hasFailed) countFailure(context, 'agent_failed', failure);
  if (!hasFailed || failure.kind === 'spinning') context.failures = 0;
  await transact(place, (tx) => {
    const { loop } = guard.own(tx);
    const left = { summary: oneLine(loop.state.reason, 500), failure: context.log.failure?.cause };
    tx.remember({ ...loop, run: loop.run && { ...loop.run, ...left } });
  });
}
