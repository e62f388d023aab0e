import { rmSync } from 'node:fs';
import { join } from 'node:path';
import type { Agent } from '../agent/agent.ts';
import { chooseAgent } from '../agent/choose-agent.ts';
import { steerLoop } from '../control/commands.ts';
import { end, isLive, type Loop } from '../loop/loop.ts';
import { parkedNote } from '../prompt/run-prompts.ts';
import { BLOCKED_PATH, claimLoop, type RunLoop } from '../run/claim.ts';
import { letGo, RUN_OWNER } from '../run/drive.ts';
import { type Emit, endedEvent, type RunEnded, startedEvent } from '../run/events.ts';
import { Halted, type Hold, holdLoop } from '../run/hold.ts';
import { stopFile } from '../run/phase.ts';
import { type Desk, preview, transact } from '../store/desk.ts';
import { writeAtomic } from '../store/files.ts';
import { type Parked, type QueueRequest, startPulse } from '../store/ledger.ts';
import type { Place } from '../store/place.ts';
import { readFiles } from './guarded-files.ts';
import { closeShift, openShift } from './open-shift.ts';
import { recover } from './recover.ts';
import { findRegressions } from './regressions.ts';
import { schedule } from './schedule.ts';
import { loadScanner } from './secrets.ts';
import type { Shift } from './shift.ts';
import type { Source } from './source.ts';

const SCANNER_DELAY_MS = 1500;
const STEER_POLL_MS = 250;
const EXIT_OPEN = 3;

export interface QueueRun {
  request: QueueRequest;
  isResume: boolean;
  sourceFor(request: QueueRequest): Source;
}

interface Ending {
  loop: Loop;
  /** Nothing was left that this run could do. */
  isFinished: boolean;
  regressed: Parked[];
}

/** Works through a source's items, each as a task of the runner. */
export async function runQueue(
  place: Place,
  { request, isResume, sourceFor }: QueueRun,
  report: Emit,
  interrupt: AbortSignal,
): Promise<RunEnded> {
  const startedAtMs = Date.now();
  let iterations = 0;
  const emit: Emit = (event) => {
    if (event.type === 'iteration') iterations++;
    report(event);
  };
  recover(place, sourceFor, emit);
  const source = sourceFor(request);
  // Faulty input, another loop and a missing agent must all show before anything is changed.
  source.open(readFiles(place.project, source.paths));
  const { options } = preview(place, (desk) => claimQueueLoop(desk, source, request)).run;
  const newAgent = await chooseAgent(options, place.project);
  const shift = openShift(place, source, request, isResume, emit);
  // While the agents work, so that the first story to land does not hold up the others.
  if (request.queue.commit) setTimeout(loadScanner, SCANNER_DELAY_MS).unref();
  const stopPulse = startPulse(place);
  const agents = Array.from({ length: request.queue.parallel }, newAgent);

  let ending: Ending | undefined;
  let stories: ReturnType<typeof tally>;
  try {
    emit(startedEvent(place.project, taskOf(source), agents[0] as Agent, isResume));
    ending = await workThrough(shift, agents, interrupt);
    stories = tally(shift, ending);
  } finally {
    await Promise.all(agents.map((agent) => agent.close()));
    closeShift(shift, ending?.isFinished ? 'finished' : 'stopped');
    stopPulse();
    rmSync(stopFile(place), { force: true });
  }

  const needs = ending.isFinished ? [...stories.parked, ...stories.regressed] : [];
  if (needs.length > 0) writeAtomic(join(place.project, BLOCKED_PATH), `${parkedNote(needs)}\n`);
  const ended = {
    ...endedEvent(ending.loop, startedAtMs),
    iterations,
    stories,
    blocked_note: needs.length > 0 ? BLOCKED_PATH : null,
  };
  if (ended.status !== 'interrupted') ended.exit_code = stories.open.length > 0 ? EXIT_OPEN : 0;
  emit(ended);
  return ended;
}

function tally({ source, books }: Shift, { regressed }: Ending) {
  const open = source.open(books.files()).map(({ id }) => id);
  const { passed, parked } = books.read();
  return { passed: passed.map(({ id }) => id).filter((id) => !open.includes(id)), parked, regressed, open };
}

async function workThrough(shift: Shift, agents: Agent[], interrupt: AbortSignal): Promise<Ending> {
  const { place, source, request, books } = shift;
  // An item that was cut off in the project itself goes on there, before any worktree is made.
  const inPlace = request.queue.parallel === 1;
  const places = new Set<Place>();
  const plan = schedule(shift, places);
  const stopped = await plan.run(agents.slice(0, 1), interrupt, inPlace ? 'all' : 'resumed');
  if (stopped) return { loop: stopped, isFinished: false, regressed: [] };

  // From here on the project's own loop stands for the whole run, so that cancel and hand edits reach it.
  const claimed = transact(place, (desk) => claimQueueLoop(desk, source, request));
  const hold = holdLoop(place, claimed.id, RUN_OWNER, interrupt);
  const forwarding = setInterval(() => forwardMessages(hold, places), STEER_POLL_MS);
  try {
    if (!isLive(claimed)) throw new Halted(claimed);
    const halted = inPlace ? undefined : await hold.watch((signal) => plan.run(agents, signal, 'all'));
    if (halted) {
      const { phase, state } = halted;
      throw new Halted(
        phase.kind === 'ended'
          ? end(claimed, phase.stopReason, state.blocker_reason ?? state.reason)
          : undefined,
      );
    }
    const regressed = await hold.watch((signal) => findRegressions(shift, signal));
    const open = source.open(books.files()).length;
    const counts = `${books.read().passed.length - regressed.length} passed, ${open} left open.`;
    const loop = end(claimed, open === 0 ? 'task_complete' : 'task_blocked', `Stories: ${counts}`);
    hold.step((desk) => desk.publish(loop));
    return { loop, isFinished: true, regressed };
  } catch (error) {
    const loop = letGo(place, claimed, error);
    if (error instanceof Halted) return { loop, isFinished: false, regressed: [] };
    throw error;
  } finally {
    clearInterval(forwarding);
  }
}

function forwardMessages(hold: Hold, places: Set<Place>): void {
  try {
    if (places.size === 0) return;
    const messages = hold.step((desk, { loop }) => {
      desk.remember({ ...loop, steering: [] });
      return loop.steering;
    });
    for (const place of places) for (const text of messages) transact(place, (desk) => steerLoop(desk, text));
  } catch {
    // The loop has just ended, which its watcher will see.
  }
}

function claimQueueLoop(desk: Desk, source: Source, { options }: QueueRequest): RunLoop {
  return claimLoop(
    desk,
    { task: taskOf(source), flags: { max_iterations: -1, protect: [] }, options },
    RUN_OWNER,
  );
}

function taskOf({ name }: Source): string {
  return `Work through ${name}`;
}
