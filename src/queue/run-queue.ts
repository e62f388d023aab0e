import { rmSync } from 'node:fs';
import { join } from 'node:path';
import type { Agent } from '../agent/agent.ts';
import { chooseAgent } from '../agent/choose-agent.ts';
import { EXIT } from '../base/exit-codes.ts';
import { BLOCKED_PATH } from '../base/paths.ts';
import { heedCordAtStart } from '../control/andon.ts';
import { end, newLoop } from '../loop/loop.ts';
import { newState } from '../loop/state.ts';
import { parkedNote } from '../prompt/run-prompts.ts';
import { type Emit, endedEvent, type RunEnded, startedEvent } from '../run/events.ts';
import { appendHistory } from '../store/history.ts';
import { loadLedger, type QueueRequest, startPulse } from '../store/ledger.ts';
import { type Place, stopFile } from '../store/place.ts';
import { loadSettings } from '../store/settings-file.ts';
import { preview } from '../store/transaction.ts';
import { writeAtomic } from '../system/files.ts';
import { redact } from '../system/secrets.ts';
import { closeShift } from './close-shift.ts';
import { readFiles } from './guarded-files.ts';
import { openShift } from './open-shift.ts';
import { recover } from './recover.ts';
import { loadScanner } from './secret-scan.ts';
import type { Shift } from './shift.ts';
import type { Source } from './source.ts';
import { claimQueueLoop, type ShiftEnding, taskOf, workThrough } from './work-through.ts';

const SCANNER_DELAY_MS = 1500;

export interface QueueRun {
  request: QueueRequest;
  isResume: boolean;
  sourceFor(request: QueueRequest): Source;
}

/** Works through a source's items, each as a task of the runner. */
export async function runQueue(
  place: Place,
  run: QueueRun,
  emit: Emit,
  interrupt: AbortSignal,
): Promise<RunEnded> {
  const startedAtMs = Date.now();
  const source = run.sourceFor(run.request);
  const { remote } = source;
  const unlock = remote?.lock();
  try {
    recover(place, run.sourceFor, emit);
    try {
      await remote?.settle(interrupt);
    } finally {
      // Jira is first told what it is owed, a cord's comment included. If that fails, the cord is still named.
      heedCordAtStart(place, run.isResume);
    }
    await remote?.refresh(interrupt);
    // Faulty input must show before anything is changed.
    const isEmpty = source.open(readFiles(place.project, source.paths)).length === 0;
    const isIdle = remote && isEmpty && !(loadLedger(place)?.isAfterDue && loadSettings(place).after);
    const ended = isIdle
      ? idleRun(source, startedAtMs, interrupt)
      : await runShift(place, source, run, emit, interrupt);
    emit(ended);
    return ended;
  } finally {
    unlock?.();
  }
}

/** A schedule finds its queue empty most of the time, and then leaves the project as it is. */
function idleRun(source: Source, startedAtMs: number, interrupt: AbortSignal): RunEnded {
  const loop = newLoop('', newState(taskOf(source)), {}, startedAtMs);
  const trouble = source.remote?.trouble();
  const ending = interrupt.aborted
    ? loop
    : end(loop, trouble ? 'task_blocked' : 'task_complete', trouble ?? 'No ticket is waiting.');
  return { ...endedEvent(ending, startedAtMs), stories: { passed: [], parked: [], regressed: [], open: [] } };
}

async function runShift(
  place: Place,
  source: Source,
  { request, isResume }: QueueRun,
  report: Emit,
  interrupt: AbortSignal,
): Promise<RunEnded> {
  const startedAtMs = Date.now();
  let iterations = 0;
  const emit: Emit = (event) => {
    if (event.type === 'iteration') iterations++;
    if (event.type === 'story_ended') appendHistory(place, event);
    report(event);
  };
  // Another loop and a missing agent must show before anything is changed.
  const { options } = preview(place, (tx) => claimQueueLoop(tx, source, request)).run;
  const newAgent = await chooseAgent(options, place.project);
  const shift = openShift(place, source, request, isResume, emit);
  // While the agents work, so that the first story to land does not hold up the others.
  if (request.queue.commit) setTimeout(loadScanner, SCANNER_DELAY_MS).unref();
  const stopPulse = startPulse(place);
  const agents = Array.from({ length: request.queue.parallel }, newAgent);

  let ending: ShiftEnding | undefined;
  let stories: ReturnType<typeof tally>;
  try {
    emit(startedEvent(place.project, taskOf(source), agents[0] as Agent, isResume));
    ending = await workThrough(shift, agents, interrupt);
    await source.remote?.settle(interrupt);
    stories = tally(shift, ending);
  } finally {
    await Promise.all(agents.map((agent) => agent.close()));
    closeShift(shift, ending?.isFinished ? 'finished' : 'stopped');
    stopPulse();
    rmSync(stopFile(place), { force: true });
  }

  const needs = ending.isFinished ? [...stories.parked, ...stories.regressed] : [];
  if (needs.length > 0)
    writeAtomic(
      join(place.project, BLOCKED_PATH),
      `${redact(parkedNote(needs, source.remote ? 'tickets' : 'stories'))}\n`,
    );
  const ended = {
    ...endedEvent(ending.loop, startedAtMs),
    iterations,
    stories,
    blocked_note: needs.length > 0 ? BLOCKED_PATH : null,
  };
  if (ended.status === 'interrupted') return ended;
  const isOpen = stories.open.length > 0 || ended.andon || source.remote?.trouble();
  return { ...ended, exit_code: ending.hasAfterFailed ? EXIT.error : isOpen ? EXIT.blocked : EXIT.done };
}

function tally({ source, books }: Shift, { regressed }: ShiftEnding) {
  const open = source.open(books.files()).map(({ id }) => id);
  const { passed, parked } = books.read();
  return { passed: passed.map(({ id }) => id).filter((id) => !open.includes(id)), parked, regressed, open };
}
