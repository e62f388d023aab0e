import { busy, RalphError } from '../loop/error.ts';
import {
  end,
  isLive,
  isOwnedBy,
  type Loop,
  newLoop,
  type Owner,
  type Phase,
  runningRun,
  withoutRun,
} from '../loop/loop.ts';
import type { Options } from '../loop/options.ts';
import { STATE_PATH } from '../loop/paths.ts';
import { refuseIfDone, resume } from '../loop/resume.ts';
import { DEFAULT_PROMISE, newState, type State, taskProblem, UNLIMITED } from '../loop/state.ts';
import { oneLine } from '../loop/text.ts';
import { keepAndon, removeAndon } from '../store/andon-file.ts';
import type { Desk } from '../store/desk.ts';
import { writeAtomic } from '../store/files.ts';
import { appendHistory } from '../store/history.ts';
import { loadLedger, otherQueueRun, refuseOverQueue } from '../store/ledger.ts';
import { stopFile } from '../store/place.ts';
import { chooseOptions, pinToProject, type Requester } from './terms.ts';

const MAX_STEERING_LENGTH = 8000;

export interface StartRequest {
  task: string;
  flags: Options;
  requester: Requester;
  /** Without one, the loop waits for a conversation to adopt it. */
  owner?: Owner;
  sourceSkill?: string;
  /** What holds where neither a flag nor a setting does. */
  defaults?: Options;
}

export function startLoop(desk: Desk, request: StartRequest): Loop {
  const { task, flags, requester, owner, sourceSkill, defaults } = request;
  const problem = task.trim() === '' ? 'no task was given. Say what is to be done' : taskProblem(task);
  if (problem) throw new RalphError('usage', `No loop was started: ${problem}.`);
  const { sight } = desk;
  if (sight.kind === 'absent' && sight.foreignWorkflow) {
    const workflow = oneLine(sight.foreignWorkflow, 60);
    throw new RalphError(
      'refused',
      `${STATE_PATH} belongs to the workflow "${workflow}". Move it away first.`,
    );
  }
  const old = sight.kind === 'present' ? sight.loop : undefined;
  refuseOverQueue(loadLedger(desk.place));
  if (old) refuseOverRun(old);
  if (old?.phase.kind === 'running' && !(owner && isOwnedBy(old, owner.id))) {
    throw new RalphError(
      'refused',
      `A loop is running here in another conversation: "${oneLine(old.task, 80)}". End it with \`omk-ralph cancel\`, or take it over with \`/skill:omk-ralph resume\`.`,
    );
  }

  const options = { ...defaults, ...chooseOptions(desk, flags, requester) };
  const state: State = {
    ...newState(task),
    completion_promise: options.completion_promise ?? DEFAULT_PROMISE,
    max_iterations: options.max_iterations ?? UNLIMITED,
    ...(sourceSkill && { source_skill: sourceSkill }),
  };
  const loop = { ...newLoop(desk.newId, state, options, desk.nowMs), phase: phaseFor(owner) };
  if (old) archive(desk, old);
  if (old) desk.alsoWrite(() => keepAndon(desk.place, old));
  desk.publish(loop);
  return loop;
}

export function archive(desk: Desk, { id, task, state }: Loop): void {
  desk.alsoWrite(() => appendHistory(desk.place, { type: 'loop_replaced', loop: id, task, state }));
}

/** Returns what to tell the user. */
export function cancelLoop(desk: Desk): string {
  const { sight } = desk;
  if (sight.kind === 'absent') {
    if (sight.orphan) desk.remember(sight.orphan);
    return 'There is no loop here, so nothing was cancelled.';
  }
  const { loop } = sight;
  if (!isLive(loop) && otherQueueRun(loadLedger(desk.place))) {
    desk.alsoWrite(() => writeAtomic(stopFile(desk.place), ''));
    return 'The run is between two stories, and will not begin the next.';
  }
  if (!isLive(loop))
    return `The loop has already ended (${loop.state.stop_reason}), so nothing was cancelled.`;
  desk.publish(end(loop, 'cancelled', 'Cancelled by the user.'));
  return `Cancelled at iteration ${loop.state.iteration}: ${oneLine(loop.task, 200)}`;
}

/** Without an `owner`, a running loop stays where it is, and any other waits to be adopted. */
export function resumeLoop(desk: Desk, flags: Options, owner?: Owner): Loop {
  const before = usableLoop(desk, 'resume');
  if (owner) refuseOverQueue(loadLedger(desk.place));
  if (owner) refuseOverRun(before);
  const phase = !owner && before.phase.kind === 'running' ? before.phase : phaseFor(owner);
  // The settings are not read again: the agent may have changed them since the start.
  const resumed = { ...resume(before, pinToProject(desk, flags), desk.nowMs), phase };
  const loop = owner && !owner.isRun ? withoutRun(resumed) : resumed;
  desk.alsoWrite(() => removeAndon(desk.place));
  desk.publish(loop);
  return loop;
}

/** Returns what to tell the user. */
export function steerLoop(desk: Desk, text: string): string {
  if (text.trim() === '')
    throw new RalphError('usage', 'There is nothing to pass on. Give the message in quotes.');
  const loop = usableLoop(desk, 'steer');
  refuseIfDone(loop);
  const steering = [...loop.steering, text];
  if (steering.join('').length > MAX_STEERING_LENGTH) {
    throw new RalphError(
      'usage',
      `Waiting messages are limited to ${MAX_STEERING_LENGTH} characters. Put the text in a file, and name that file.`,
    );
  }
  desk.remember({ ...loop, steering });
  return 'The agent will get this at its next iteration.';
}

function refuseOverRun(loop: Loop): void {
  const run = runningRun(loop);
  if (!run) return;
  throw busy(run.pid, `on "${oneLine(loop.task, 80)}"`);
}

function usableLoop({ sight }: Desk, verb: string): Loop {
  if (sight.kind === 'absent') {
    throw new RalphError(
      'refused',
      `There is no loop here to ${verb}. Start one with \`/skill:omk-ralph <task>\`.`,
    );
  }
  if (sight.problem) {
    throw new RalphError('refused', `${STATE_PATH}: ${sight.problem}. Correct the file, then ${verb} again.`);
  }
  return sight.loop;
}

function phaseFor(owner: Owner | undefined): Phase {
  return owner ? { kind: 'running', owner } : { kind: 'waiting' };
}
