import { BusyError, RalphError, UsageError } from '../base/error.ts';
import { STATE_PATH } from '../base/paths.ts';
import { oneLine } from '../base/text.ts';
import { noteCheckpointFailure } from '../checkpoint/notices.ts';
import { checkpointEnd } from '../checkpoint/record.ts';
import { checksOf } from '../loop/checks.ts';
import type { Halt } from '../loop/halt.ts';
import {
  end,
  isOwnedBy,
  isUnfinished,
  type Loop,
  newLoop,
  type Owner,
  runningRun,
  type Stage,
  withoutReview,
  withoutRun,
  withStartNotes,
} from '../loop/loop.ts';
import { shownHalt } from '../loop/observe.ts';
import type { Options } from '../loop/options.ts';
import { inWords } from '../loop/plain-words.ts';
import { queueTask } from '../loop/queue-view.ts';
import { resume } from '../loop/resume.ts';
import { DEFAULT_PROMISE, newState, type State, taskProblem, UNLIMITED } from '../loop/state.ts';
import { andonFile, keepAndon } from '../store/andon-file.ts';
import { appendHistory } from '../store/history.ts';
import { loadLedger, otherQueueRun, refuseOverQueue } from '../store/ledger-file.ts';
import { type Place, stopFile } from '../store/place.ts';
import { loadSettings } from '../store/settings-file.ts';
import { type Transaction, transact } from '../store/transaction.ts';
import { writeAtomic } from '../system/files.ts';
import { chooseTerms, pinToProject, refuseUnpriced, type TermsRequest } from './terms.ts';

const CANCELLED: Halt = { stopReason: 'cancelled', reason: 'Cancelled by the user.' };

export interface StartRequest extends TermsRequest {
  task: string;
  /** Without one, the loop waits for a conversation to adopt it. */
  owner?: Owner;
  sourceSkill?: string;
  /** What holds where neither a flag nor a setting does. */
  defaults?: Options;
}

export function startLoop(tx: Transaction, request: StartRequest): Loop {
  const { task, owner, sourceSkill, defaults } = request;
  const problem = task.trim() === '' ? 'no task was given. Say what is to be done' : taskProblem(task);
  if (problem) throw new UsageError(`No loop was started: ${problem}.`);
  const replaced = makeRoom(tx, owner);

  const { options: chosen, detected, untrusted } = chooseTerms(tx, request);
  const options = { ...defaults, ...(sourceSkill === 'ultrawork' && { review: true }), ...chosen };
  const state: State = {
    ...newState(task),
    completion_promise: options.completion_promise ?? DEFAULT_PROMISE,
    max_iterations: options.max_iterations ?? UNLIMITED,
    ...(sourceSkill && { source_skill: sourceSkill }),
  };
  const baseline = checksOf({ options, detected }).length > 0 ? ({ kind: 'due' } as const) : undefined;
  const loop = withStartNotes({
    ...newLoop(tx.newId, state, options, tx.nowMs),
    stage: stageFor(owner),
    baseline,
    detected,
    untrusted,
    replaced,
  });
  tx.publish(loop);
  return loop;
}

/** Lets something new have the state file, unless that is in use. The old loop goes to the history, and the result is what to say if it was unfinished. */
export function makeRoom(tx: Transaction, owner?: Owner): string | undefined {
  const { observation, loop: old } = tx;
  if (observation.kind === 'absent' && observation.foreignWorkflow) {
    const workflow = observation.foreignWorkflow;
    throw new RalphError(`${STATE_PATH} belongs to the workflow "${workflow}". Move it away first.`);
  }
  refuseOverQueue(loadLedger(tx.place));
  if (old) refuseOverRun(old);
  if (old?.stage.kind === 'running' && !(owner && isOwnedBy(old, owner.id))) {
    throw new RalphError(
      `Nothing was started. A loop is running here in another conversation: "${oneLine(old.task, 80)}". End it with \`omk-ralph cancel\` in a shell, or take it over with \`/skill:omk-ralph resume\` in Kimi.`,
    );
  }
  if (old) archive(tx, old);
  tx.alsoWrite(() => keepAndon(tx.place, shownHalt(observation)));
  if (!old || !isUnfinished(old)) return undefined;
  return `This replaces the unfinished loop "${oneLine(old.task, 60)}", whose changes stay in the files.`;
}

export function archive(tx: Transaction, { id, task, state }: Loop): void {
  tx.alsoWrite(() => appendHistory(tx.place, { type: 'loop_replaced', loop: id, task, state }));
}

/** A run takes its own last checkpoint. An idle Kimi never hears of a cancel, so its loop gets that here. */
export async function cancelFromOutside(place: Place): Promise<string> {
  const [answer, isRunOrAbsent] = await transact(
    place,
    (tx) => [cancelLoop(tx), !tx.loop || tx.loop.run] as const,
  );
  if (!isRunOrAbsent) await checkpointEnd(place, { isLate: true }).catch(noteCheckpointFailure(place));
  return answer;
}

/** Returns what to tell the user. */
export function cancelLoop(tx: Transaction): string {
  const { observation, loop } = tx;
  if (observation.kind === 'absent') {
    if (observation.orphan) tx.remember(observation.orphan);
    return 'There is no loop here, so nothing was cancelled.';
  }
  const ended = shownHalt(observation);
  if (ended && otherQueueRun(loadLedger(tx.place))) {
    tx.alsoWrite(() => writeAtomic(stopFile(tx.place), ''));
    return 'The run is between two stories, and will not begin the next.';
  }
  if (ended)
    return `The ${loop ? 'loop' : 'run'} has already ended (${inWords(ended.stopReason)}), so nothing was cancelled.`;
  if (observation.kind === 'queue') {
    tx.showQueue({ ...observation, halt: CANCELLED });
    return `Cancelled at iteration ${observation.iterations}: ${queueTask(observation.name)}`;
  }
  tx.publish(end(observation.loop, CANCELLED.stopReason, CANCELLED.reason));
  return `Cancelled at iteration ${observation.loop.state.iteration}: ${oneLine(observation.loop.task, 200)}`;
}

/** Without an `owner`, a running loop stays where it is, and any other waits to be adopted. */
export function resumeLoop(tx: Transaction, flags: Options, owner?: Owner): Loop {
  const before = usableLoop(tx, 'resume');
  if (owner) refuseOverQueue(loadLedger(tx.place));
  if (owner) refuseOverRun(before);
  const stage = !owner && before.stage.kind === 'running' ? before.stage : stageFor(owner);
  // The settings are not read again, as the agent may have changed them. But a missing price may be why it stopped.
  const { max_cost } = { ...before.options, ...flags };
  const priced =
    max_cost === undefined
      ? flags
      : { prices: { ...loadSettings(tx.place).prices, ...before.options.prices }, ...flags };
  const resumed = { ...resume(before, pinToProject(tx, priced), tx.nowMs), stage };
  refuseUnpriced(resumed.options);
  const taken = owner ? withoutReview(resumed) : resumed;
  const loop = owner && !owner.isRun ? withoutRun(taken) : taken;
  tx.alsoWrite(andonFile(tx.place).remove);
  tx.publish(loop);
  return loop;
}

function refuseOverRun(loop: Loop): void {
  const run = runningRun(loop);
  if (run) throw new BusyError(run.pid, `on "${oneLine(loop.task, 80)}"`);
}

export function usableLoop({ observation }: Transaction, verb: string): Loop {
  if (observation.kind === 'queue') {
    throw new RalphError(
      `The run through ${observation.name} is no loop, and goes on only with \`omk-ralph run --resume\`, which also takes options.`,
    );
  }
  if (observation.kind === 'absent') {
    throw new RalphError(`There is no loop here to ${verb}. Start one with \`/skill:omk-ralph <task>\`.`);
  }
  if (observation.problem) {
    throw new RalphError(`${STATE_PATH}: ${observation.problem}. Correct the file, then ${verb} again.`);
  }
  return observation.loop;
}

function stageFor(owner: Owner | undefined): Stage {
  return owner ? { kind: 'running', owner } : { kind: 'waiting' };
}
