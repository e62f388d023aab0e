import { existsSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import type { Agent } from '../agent/agent.ts';
import { chooseAgent } from '../agent/choose-agent.ts';
import type { IterationEvent } from '../loop/history.ts';
import { end, isLive, isOwnedBy, type Loop, type Owner, pause, type StopReason } from '../loop/loop.ts';
import { blockedNote } from '../prompt/run-prompts.ts';
import { preview, transact } from '../store/desk.ts';
import { describeError } from '../store/fault.ts';
import { writeAtomic } from '../store/files.ts';
import type { Place } from '../store/place.ts';
import { loadTrees } from '../store/tree-file.ts';
import { BLOCKED_PATH, claimLoop, type RunRequest } from './claim.ts';
import type { Emit, RunEnded } from './events.ts';
import { Halted, holdLoop } from './hold.ts';
import { type Course, runIteration, STOP_FILE_HALT } from './iteration.ts';
import { stopFile } from './phase.ts';

const EXIT = { done: 0, stopped: 3, limit: 4, interrupted: 130 };

export function runOwner(): Owner {
  return { id: `run-${process.pid}`, pid: process.pid, isRun: true };
}

/** Drives one task to its end. On an error, the loop is left paused, to be resumed. */
export async function runTask(
  place: Place,
  request: RunRequest,
  emit: Emit,
  interrupt: AbortSignal,
): Promise<RunEnded> {
  const startedAtMs = Date.now();
  const owner = runOwner();
  // A missing agent must show before the last loop is replaced.
  const agent = await chooseAgent(preview(place, (desk) => claimLoop(desk, request, owner)).run.options);
  const claimed = transact(place, (desk) => claimLoop(desk, request, owner));
  const { id, task, run } = claimed;
  const resumed = request.task === undefined;
  emit({
    type: 'run_started',
    pid: process.pid,
    project: place.project,
    task,
    agent: agent.name,
    resumed,
    notice: notice(agent),
  });

  const hold = holdLoop(place, id, owner, interrupt);
  const course: Course = {
    hold,
    agent,
    emit,
    options: run.options,
    start: loadTrees(place, 'start', id) ?? {},
    failures: 0,
  };
  let loop: Loop = claimed;
  let event: IterationEvent | undefined;
  try {
    if (existsSync(stopFile(place)))
      throw new Halted(end(loop, STOP_FILE_HALT.stopReason, STOP_FILE_HALT.reason));
    while (isLive(loop)) ({ loop, event } = await runIteration(course));
  } catch (error) {
    await agent.close();
    const isHalt = error instanceof Halted;
    loop = letGo(
      place,
      loop,
      owner,
      isHalt ? error.ending : undefined,
      isHalt ? 'its run was interrupted' : describeError(error),
    );
    if (!isHalt) throw error;
    event = undefined;
  }
  await agent.close();
  rmSync(stopFile(place), { force: true });

  const stopReason = loop.phase.kind === 'ended' ? loop.phase.stopReason : null;
  const hasBlocker = Boolean(event && stopReason === 'task_blocked' && loop.state.blocker_reason);
  if (hasBlocker) writeAtomic(join(place.project, BLOCKED_PATH), `${blockedNote(loop, event?.review)}\n`);
  const ended: RunEnded = {
    type: 'run_ended',
    status: stopReason ? (stopReason === 'task_complete' ? 'done' : 'blocked') : 'interrupted',
    stop_reason: stopReason,
    reason: stopReason ? loop.state.reason : 'Interrupted.',
    iterations: loop.state.iteration,
    duration_ms: Date.now() - startedAtMs,
    verified: Boolean(loop.receipt?.commands.length),
    reviewed: event?.review?.decision === 'SHIP',
    blocked_note: hasBlocker ? BLOCKED_PATH : null,
    exit_code: exitCode(stopReason),
  };
  emit(ended);
  return ended;
}

/** With the agent gone, puts back the `ending` that it may have written over, or else pauses the loop. */
function letGo(place: Place, last: Loop, owner: Owner, ending: Loop | undefined, cause: string): Loop {
  return transact(place, ({ sight, record, publish, remember }) => {
    const isElsewhere =
      record?.id !== last.id || (record.phase.kind === 'running' && !isOwnedBy(record, owner.id));
    if (isElsewhere) return ending ?? end(last, 'cancelled', 'Another loop has taken its place.');
    const now = sight.kind === 'present' ? sight.loop : (sight.orphan ?? record);
    const loop = ending ?? (isLive(record) ? pause(now, cause) : record);
    if (sight.kind === 'present' && !isLive(loop)) publish(loop);
    else remember(loop);
    return loop;
  });
}

function notice({ isGuarded }: Agent): string {
  return isGuarded
    ? "This run approves the agent's tool calls itself, and refuses only commands that match `deny`. That is a guardrail, not a sandbox."
    : 'This agent runs unattended, with every tool call approved by its own settings. `deny` cannot be applied to it.';
}

function exitCode(stopReason: StopReason | null): number {
  if (!stopReason) return EXIT.interrupted;
  if (stopReason === 'task_complete') return EXIT.done;
  return stopReason.startsWith('max_') ? EXIT.limit : EXIT.stopped;
}
