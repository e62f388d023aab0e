import type { EditedJson, Fields } from '../base/edited-json.ts';
import { oneLine } from '../base/text.ts';
import { refusalOf } from './claim.ts';
import type { Halt } from './halt.ts';
import {
  blockedAs,
  end,
  haltOf,
  hasStartNote,
  isLive,
  isSameTask,
  type Loop,
  newLoop,
  reopen,
} from './loop.ts';
import { holdsPhrase } from './promise.ts';
import { type QueueView, readQueueView } from './queue-view.ts';
import { completeState, DEFAULT_PROMISE, newState, type State, type StateFile, UNLIMITED } from './state.ts';

export const STATE_REMOVED = 'The state file was removed.';
const EDITED_BY_HAND = 'Stopped in the state file with no new reason, as by a hand edit.';

/** The fields that say how far a task got, and how it ended. */
const OF_ONE_TASK = [
  'iteration',
  'reason',
  'evidence',
  'next_step',
  'test_changes',
  'no_change_justification',
  'no_test_justification',
  'gaps',
  'learnings',
  'decisions',
  'stop_reason',
  'blocker_reason',
  'end_prompt_sent',
  'andon',
];

export interface Present {
  kind: 'present';
  loop: Loop;
  /** Why the file cannot be used. The loop then stands as it was last understood. */
  problem?: string;
  /** The file still holds an earlier task's count and outcome, which the loop is without. */
  isReused?: boolean;
}

export interface Absent {
  kind: 'absent';
  /** Its name, shortened for messages. */
  foreignWorkflow?: string;
  /** The loop that ended just now, because its file is gone. */
  orphan?: Loop;
}

/** What the state file and the record say together. */
export type Observation = Present | Absent | QueueView;

export interface Moment {
  nowMs: number;
  /** The id for a loop that begins now. */
  newId: string;
}

export function observe(file: StateFile, record: Loop | undefined, moment: Moment): Observation {
  if (file.kind !== 'ours') {
    const orphan = record && isLive(record) ? end(record, 'cancelled', STATE_REMOVED) : undefined;
    const foreignWorkflow = file.kind === 'foreign' ? oneLine(file.workflow, 60) : undefined;
    return { kind: 'absent', foreignWorkflow, orphan };
  }
  const queue = record && isLive(record) ? undefined : readQueueView(file);
  if (queue) return queue;
  if (!record) {
    const { status, stop_reason } = file.fields;
    if (status === 'active' && stop_reason === 'task_complete') return reuse(file, file.fields, moment);
    return endIfBlocked(discover(file, moment), file);
  }
  if (!isLive(record)) return afterEnding(file, record, moment);
  if (!record.provisional) return withHandEditReason(endIfBlocked(follow(file, record), file), file, record);

  const found = discover(file, moment);
  const { id, stage, messages, heard } = record;
  const loop = found.problem ? record : { ...found.loop, id, stage, messages, heard };
  return endIfBlocked({ ...found, loop }, file);
}

/** A file that no record stands behind. */
function discover(file: EditedJson, { newId, nowMs }: Moment): Present {
  const read = completeState(file, {});
  if ('problem' in read) {
    const { task } = file.fields;
    const state = newState(typeof task === 'string' ? task.slice(0, 1000) : '(unknown)');
    return { kind: 'present', loop: { ...newLoop(newId, state, {}, nowMs), provisional: true }, ...read };
  }
  const loop = newLoop(newId, read.state, {}, nowMs);
  const isOver = read.state.status === 'done' && read.state.end_prompt_sent;
  return { kind: 'present', loop: isOver ? end(loop, 'task_complete') : loop };
}

/** The file of a live loop, held to the record's terms. */
function follow(file: EditedJson, record: Loop): Present {
  const read = completeState(file, fallbackFrom(record));
  if ('problem' in read) return { kind: 'present', loop: record, ...read };

  const { end_prompt_sent, ...written } = read.state;
  const held = record.state;
  const asked = written.max_iterations;
  const raises = held.max_iterations !== UNLIMITED && (asked === UNLIMITED || asked > held.max_iterations);
  const setsPromise = held.completion_promise === DEFAULT_PROMISE && written.status === 'active';
  const state: State = {
    ...written,
    iteration: Math.max(written.iteration, held.iteration),
    max_iterations: raises ? held.max_iterations : asked,
    completion_promise: setsPromise ? written.completion_promise : held.completion_promise,
  };
  const changesLimit = state.max_iterations !== held.max_iterations;
  // A calling skill's template says -1 whatever the user has asked for.
  const isTemplate = asked === UNLIMITED && written.source_skill !== undefined;
  const loop: Loop = {
    ...record,
    state,
    options: changesLimit ? { ...record.options, max_iterations: asked } : record.options,
    ignoredLimit: raises && !isTemplate ? asked : record.ignoredLimit,
    repairs: 0,
    claim: state.status === 'done' || refusalOf(record) ? record.claim : undefined,
  };
  return { kind: 'present', loop };
}

/** Over a finished record only "active" does anything: it reopens the same task, or begins another. */
function afterEnding(file: EditedJson, record: Loop, moment: Moment): Observation {
  const { task = record.task, status } = file.fields;
  const read = completeState(file, fallbackFrom(record));
  // After a finish, a blocked file about something else is a loop that no stop ever saw running.
  const isAnother =
    status === 'active' || (status === 'blocked' && !file.problem && record.state.status === 'done');
  if (isAnother && typeof task === 'string' && !isSameTask(record, task))
    return reuse(file, record.state, moment);
  if ('problem' in read) {
    return { kind: 'present', loop: status === 'active' ? reopen(record, moment.nowMs) : record, ...read };
  }
  if (status !== 'active') {
    const { status, stop_reason, iteration, max_iterations, completion_promise } = record.state;
    const state = { ...read.state, status, stop_reason, iteration, max_iterations, completion_promise };
    return { kind: 'present', loop: { ...record, state } };
  }
  const isDefault = read.state.completion_promise === DEFAULT_PROMISE;
  const { completion_promise } = isDefault ? record.state : read.state;
  const state = { ...read.state, completion_promise };
  return { kind: 'present', loop: reopen({ ...record, state }, moment.nowMs) };
}

/** An ended file that was edited into a new task, without what it still says of the `old` one. */
function reuse(file: EditedJson, old: Fields, moment: Moment): Present {
  const isLeftOver = (key: string) =>
    OF_ONE_TASK.includes(key) && JSON.stringify(file.fields[key]) === JSON.stringify(old[key]);
  const fields = Object.entries(file.fields).filter(([key]) => !isLeftOver(key));
  const fresh = { ...file, fields: Object.fromEntries(fields) };
  const found = endIfBlocked(discover(fresh, moment), fresh);
  return found.problem ? found : { ...found, isReused: true };
}

/** "blocked" ends a live loop at once, even when some other field is wrong. */
function endIfBlocked(observation: Present, file: EditedJson): Present {
  // A run commits, so there the cord counts whatever the status says.
  const isCord = observation.loop.run !== undefined && file.fields.andon === true;
  if (file.problem || (file.fields.status !== 'blocked' && !isCord)) return observation;
  // A worker's blocker is a claim like "done": the run has it reviewed.
  const { blocker_reason, andon, stop_reason } = file.fields;
  const isBlocker = typeof blocker_reason === 'string' && /\S/.test(blocker_reason) && !andon && !stop_reason;
  if (isBlocker && !observation.problem && observation.loop.run) return observation;
  return { ...observation, loop: end(observation.loop, blockedAs(stop_reason)) };
}

/** Someone who changes only the status leaves a reason in the file that says nothing of the stop. */
function withHandEditReason(observation: Present, { fields }: EditedJson, record: Loop): Present {
  const { loop } = observation;
  const { reason, blocker_reason } = loop.state;
  // An agent writes only what it has to say, so a reason without the task is new even in the same words.
  const isNew = reason !== record.state.reason || ('reason' in fields && !('task' in fields));
  if (isLive(loop) || blocker_reason || (reason && isNew)) return observation;
  const earlier = reason && !hasStartNote(loop) ? ` Before that: ${reason}` : '';
  return { ...observation, loop: { ...loop, state: { ...loop.state, reason: EDITED_BY_HAND + earlier } } };
}

/** What stands in for dropped fields. A promise made for an earlier claim is not carried into a new one. */
function fallbackFrom({ state, task }: Loop): State {
  const isPlain = (text: string) => !holdsPhrase(text, state.completion_promise);
  const reason = isPlain(state.reason) ? state.reason : '';
  return { ...state, task, status: 'active', reason, evidence: state.evidence.filter(isPlain) };
}

/** How the loop or the queue's run that the file shows has ended. */
export function shownHalt(observation: Observation): Halt | undefined {
  if (observation.kind === 'queue') return observation.halt;
  return observation.kind === 'present' ? haltOf(observation.loop) : undefined;
}
