// Loops and their parts as plain values, for the tests of src/loop.
import { observe } from '../../src/loop/observe.ts';
import { readStateFile } from '../../src/loop/state.ts';

export const PROMISE = 'OMK_RALPH_DONE';
export const MINUTE = 60_000;
export const OWNER = { id: 'conversation-1' };
export const RUN = { options: {} };

export const RECEIPT = { atMs: 5, commands: ['npm test'] };
export const PASSED = { kind: 'passed', receipt: RECEIPT, runs: [], changedTests: [], shortfalls: [] };
export const FAILED = {
  kind: 'command_failed',
  command: 'npm test',
  ending: 'exit code 1',
  failureClass: 'test_failure',
  outputTail: '1 failing',
  logPath: 'logs/1.log',
};
export const DOUBTFUL = { kind: 'doubtful', doubts: ['Fewer tests ran.', 'One is skipped.'] };

export const PROVEN = { kind: 'proven', receipt: RECEIPT };
export const REFUSED = { kind: 'refused', refusal: FAILED };
export const CHECKING = { kind: 'checking', pid: 7, untilMs: 9 };

export const reviewOf = (decision, feedback = '') => ({ decision, assessment: 'Read it.', feedback });
export const spentOf = (input, output = 0, cached = 0) => ({ kimi: { input, cached, output } });
export const numbered = (count, prefix = '') => Array.from({ length: count }, (_, n) => `${prefix}${n + 1}`);

export const stateOf = (fields = {}) => ({
  version: 1,
  workflow: 'ralph',
  status: 'active',
  task: 'fix it',
  completion_promise: PROMISE,
  iteration: 0,
  max_iterations: -1,
  reason: '',
  evidence: [],
  ...fields,
});

/** A loop that a conversation began at time 0, with these fields in its state and `more` in its record. */
export const loopOf = (fields = {}, more = {}) => ({
  id: 'loop-1',
  task: 'fix it',
  options: {},
  stage: { kind: 'running', owner: OWNER },
  state: stateOf(fields),
  clockStartedAtMs: 0,
  messages: [],
  heard: 0,
  failures: {},
  repairs: 0,
  ...more,
});

export const ended = (stopReason) => ({ kind: 'ended', stopReason });

export const endedLoop = (stop_reason, fields = {}, more = {}) =>
  loopOf(
    { status: stop_reason === 'task_complete' ? 'done' : 'blocked', stop_reason, ...fields },
    { stage: ended(stop_reason), ...more },
  );

export const MOMENT = { nowMs: 1000, newId: 'new' };

/** What a state file with these fields, or this text, says together with the record. */
export function see(content, record = undefined) {
  const text = typeof content === 'string' ? content : JSON.stringify(content);
  return observe(readStateFile(Buffer.from(text)), record, MOMENT);
}
