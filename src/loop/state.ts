import { type EditedJson, type Fields, readEditedJson } from '../base/edited-json.ts';
import { coerce, describeInvalid, validateFields } from '../base/fields.ts';
import { oneLine } from '../base/text.ts';
import * as format from '../generated/state.js';

export const DEFAULT_PROMISE = 'OMK_RALPH_DONE';
export const UNLIMITED = -1;

/** What the agent is to tell the user. The hook offers it in the file, and it is no part of the state. */
export const ANNOUNCEMENT_FIELD = 'ralph_tell_user';

const MAX_TASK_BYTES = 256 * 1024;
const MAX_GAPS = 20;

type Defaulted = 'completion_promise' | 'iteration' | 'max_iterations' | 'reason' | 'evidence';
export type State = format.StateFields & Required<Pick<format.StateFields, Defaulted>>;

export type StateFile =
  { kind: 'missing' } | { kind: 'foreign'; workflow: string } | ({ kind: 'ours' } & EditedJson);

/** No word stands in for "done": a finish is never guessed. */
const STATUS_WORDS = new Map(
  Object.entries({
    active: ['in_progress', 'running', 'working', 'continue', 'resume'],
    blocked: ['block', 'pause', 'paused', 'inactive'],
    cancelled: ['cancel', 'canceled', 'stop', 'stopped', 'abort', 'aborted'],
  }).flatMap(([status, words]) => words.map((word) => [word, status] as const)),
);

export function readStateFile(bytes: Uint8Array): StateFile {
  const json = readEditedJson(bytes, Object.keys(format.properties));
  const fields = normalizeFields(coerce(json.fields, format));
  const { workflow } = fields;
  // A cut-off "ral" is a damaged file of ours, not another workflow.
  if (typeof workflow === 'string' && !(json.problem ? 'ralph'.startsWith(workflow) : workflow === 'ralph')) {
    return { kind: 'foreign', workflow };
  }
  return { kind: 'ours', ...json, fields };
}

export function unreadableStateFile(problem: string): StateFile {
  return { kind: 'ours', fields: {}, problem, hasComments: false, locate: () => '' };
}

export function newState(task: string): State {
  return {
    version: 1,
    workflow: 'ralph',
    status: 'active',
    task,
    completion_promise: DEFAULT_PROMISE,
    iteration: 0,
    max_iterations: UNLIMITED,
    reason: '',
    evidence: [],
  };
}

/** Validates the file's fields, with those that it dropped taken from `fallback`. */
export function completeState(file: EditedJson, fallback: Fields): { state: State } | { problem: string } {
  if (file.problem) return { problem: file.problem };
  const result = validateFields({ workflow: 'ralph', ...fallback, ...file.fields }, format);
  if (result.kind === 'invalid') return { problem: describeInvalid(result, file.locate) };
  const tooLong = taskProblem(result.value.task);
  if (tooLong) return { problem: file.locate('task') + tooLong };
  const state: State = { ...newState(result.value.task), ...result.value };
  delete state[ANNOUNCEMENT_FIELD];
  return { state };
}

export function taskProblem(task: string): string | undefined {
  if (task.length * 3 <= MAX_TASK_BYTES || new TextEncoder().encode(task).length <= MAX_TASK_BYTES) return;
  return 'the task is over the limit of 256 KiB; put it in a file, and name that file in a short task';
}

/** What the agent knows to be missing. */
export function gapsOf({ gaps = [] }: State): string[] {
  return gaps
    .filter((gap) => !isNothing(gap))
    .slice(0, MAX_GAPS)
    .map((gap) => oneLine(gap, 300));
}

/** Models fill a field for which they have nothing. */
export function isNothing(text: string): boolean {
  return /^[\s.-]*(none|nothing|n\/a)?[\s.]*$/i.test(text.slice(0, 100));
}

/** The fields that a calling skill added. */
export function callerFields(state: State): [string, unknown][] {
  return Object.entries(state).filter(
    ([key]) => key === 'source_skill' || !Object.hasOwn(format.properties, key),
  );
}

/** The state without what was said about an earlier ending. */
export function withoutOutcome(state: State): State {
  const { stop_reason, blocker_reason, end_prompt_sent, no_change_justification, andon, ...rest } = state;
  return rest;
}

function normalizeFields(fields: Fields): Fields {
  for (const key of ['workflow', 'task', 'completion_promise']) {
    if (typeof fields[key] === 'string' && fields[key].trim() === '') delete fields[key];
  }
  if (typeof fields.workflow === 'string')
    fields.workflow = normalizeWord(fields.workflow).replace(/^omk.ralph$/, 'ralph');
  if (typeof fields.completion_promise === 'string')
    fields.completion_promise = fields.completion_promise.trim();
  if (typeof fields.status === 'string') {
    const word = normalizeWord(fields.status).replace(/[\s-]+/g, '_');
    fields.status = STATUS_WORDS.get(word) ?? word;
  }
  if (fields.status === 'cancelled') Object.assign(fields, { status: 'blocked', stop_reason: 'cancelled' });
  if (fields.version === '1') fields.version = 1;
  if (fields.max_iterations === 0) fields.max_iterations = UNLIMITED;
  if (typeof fields.updated_at !== 'string') delete fields.updated_at;
  if (Array.isArray(fields.test_changes)) fields.test_changes = fields.test_changes.map(asText).join('; ');
  for (const key of ['evidence', 'gaps'])
    if (Array.isArray(fields[key])) fields[key] = fields[key].map(asText);
  return fields;
}

/** For any value from a file. */
export function asText(item: unknown): string {
  return typeof item === 'string' ? item : JSON.stringify(item);
}

/** Undoes what keyboards do to a typed word: capitals, full-width letters, a closing full stop. */
function normalizeWord(text: string): string {
  return text
    .normalize('NFKC')
    .trim()
    .toLowerCase()
    .replace(/(?<=\w)[.!。]$/, '');
}
