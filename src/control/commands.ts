import { busy, RalphError } from '../base/error.ts';
import { STATE_PATH } from '../base/paths.ts';
import { oneLine } from '../base/text.ts';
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
import { refuseIfDone, resume } from '../loop/resume.ts';
import { DEFAULT_PROMISE, newState, type State, taskProblem, UNLIMITED } from '../loop/state.ts';
import { keepAndon, removeAndon } from '../store/andon-file.ts';
import { appendHistory } from '../store/history.ts';
import { loadLedger, otherQueueRun, refuseOverQueue } from '../store/ledger.ts';
import { stopFile } from '../store/place.ts';
import type { Transaction } from '../store/transaction.ts';
import { writeAtomic } from '../system/files.ts';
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

export function startLoop(tx: Transaction, request: StartRequest): Loop {
  const { task, flags, requester, owner, sourceSkill, defaults } = request;
  const problem = task.trim() === '' ? 'no task was given. Say what is to be done' : taskProblem(task);
  if (problem) throw new RalphError('usage', `No loop was started: ${problem}.`);
  const { observation } = tx;
  if (observation.kind === 'absent' && observation.foreignWorkflow) {
    const workflow = oneLine(observation.foreignWorkflow, 60);
    throw new RalphError(
      'refused',
      `${STATE_PATH} belongs to the workflow "${workflow}". Move it away first.`,
    );
  }
  const old = observation.kind === 'present' ? observation.loop : undefined;
  refuseOverQueue(loadLedger(tx.place));
  if (old) refuseOverRun(old);
  if (old?.phase.kind === 'running' && !(owner && isOwnedBy(old, owner.id))) {
    throw new RalphError(
      'refused',
      `A loop is running here in another conversation: "${oneLine(old.task, 80)}". End it with \`omk-ralph cancel\`, or take it over with \`/skill:omk-ralph resume\`.`,
    );
  }

  const options = { ...defaults, ...chooseOptions(tx, flags, requester) };
  const state: State = {
    ...newState(task),
    completion_promise: options.completion_promise ?? DEFAULT_PROMISE,
    max_iterations: options.max_iterations ?? UNLIMITED,
    ...(sourceSkill && { source_skill: sourceSkill }),
  };
  const loop = { ...newLoop(tx.newId, state, options, tx.nowMs), phase: phaseFor(owner) };
  if (old) archive(tx, old);
  if (old) tx.alsoWrite(() => keepAndon(tx.place, old));
  tx.publish(loop);
  return loop;
}

export function archive(tx: Transaction, { id, task, state }: Loop): void {
  tx.alsoWrite(() => appendHistory(tx.place, { type: 'loop_replaced', loop: id, task, state }));
}

/** Returns what to tell the user. */
export function cancelLoop(tx: Transaction): string {
  const { observation } = tx;
  if (observation.kind === 'absent') {
    if (observation.orphan) tx.remember(observation.orphan);
    return 'There is no loop here, so nothing was cancelled.';
  }
  const { loop } = observation;
  if (!isLive(loop) && otherQueueRun(loadLedger(tx.place))) {
    tx.alsoWrite(() => writeAtomic(stopFile(tx.place), ''));
    return 'The run is between two stories, and will not begin the next.';
  }
  if (!isLive(loop))
    return `The loop has already ended (${loop.state.stop_reason}), so nothing was cancelled.`;
  tx.publish(end(loop, 'cancelled', 'Cancelled by the user.'));
  return `Cancelled at iteration ${loop.state.iteration}: ${oneLine(loop.task, 200)}`;
}

/** Without an `owner`, a running loop stays where it is, and any other waits to be adopted. */
export function resumeLoop(tx: Transaction, flags: Options, owner?: Owner): Loop {
  const before = usableLoop(tx, 'resume');
  if (owner) refuseOverQueue(loadLedger(tx.place));
  if (owner) refuseOverRun(before);
  const phase = !owner && before.phase.kind === 'running' ? before.phase : phaseFor(owner);
  // The settings are not read again: the agent may have changed them since the start.
  const resumed = { ...resume(before, pinToProject(tx, flags), tx.nowMs), phase };
  const loop = owner && !owner.isRun ? withoutRun(resumed) : resumed;
  tx.alsoWrite(() => removeAndon(tx.place));
  tx.publish(loop);
  return loop;
}

/** Returns what to tell the user. */
export function steerLoop(tx: Transaction, text: string): string {
  if (text.trim() === '')
    throw new RalphError('usage', 'There is nothing to pass on. Give the message in quotes.');
  const loop = usableLoop(tx, 'steer');
  refuseIfDone(loop);
  const steering = [...loop.steering, text];
  if (steering.join('').length > MAX_STEERING_LENGTH) {
    throw new RalphError(
      'usage',
      `Waiting messages are limited to ${MAX_STEERING_LENGTH} characters. Put the text in a file, and name that file.`,
    );
  }
  tx.remember({ ...loop, steering });
  return 'The agent will get this at its next iteration.';
}

function refuseOverRun(loop: Loop): void {
  const run = runningRun(loop);
  if (!run) return;
  throw busy(run.pid, `on "${oneLine(loop.task, 80)}"`);
}

function usableLoop({ observation }: Transaction, verb: string): Loop {
  if (observation.kind === 'absent') {
    throw new RalphError(
      'refused',
      `There is no loop here to ${verb}. Start one with \`/skill:omk-ralph <task>\`.`,
    );
  }
  if (observation.problem) {
    throw new RalphError(
      'refused',
      `${STATE_PATH}: ${observation.problem}. Correct the file, then ${verb} again.`,
    );
  }
  return observation.loop;
}

function phaseFor(owner: Owner | undefined): Phase {
  return owner ? { kind: 'running', owner } : { kind: 'waiting' };
}
