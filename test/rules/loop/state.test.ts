import { expect, test } from 'vitest';
import {
  callerFields,
  completeState,
  readStateFile,
  taskProblem,
  unreadableStateFile,
} from '../../../src/loop/state.ts';
import { stateOf } from '../../support/loops.ts';

const fileOf = (fields) => readStateFile(Buffer.from(JSON.stringify(fields)));

test.for([
  [{ status: 'active' }, ['in_progress', 'In - Progress', 'running', 'working', 'continue', 'resume']],
  [{ status: 'blocked' }, ['block', 'pause', 'paused', 'inactive', 'ｂｌｏｃｋｅｄ.', 'blocked。']],
  [
    { status: 'blocked', stop_reason: 'cancelled' },
    ['cancel', 'canceled', 'cancelled', 'stop', 'stopped', 'abort', 'aborted'],
  ],
  [{ status: 'done' }, [' DONE ', 'Done!']],
])('%j may be written with the status %j', ([meant, words]) => {
  for (const status of words) expect(fileOf({ status }).fields).toEqual(meant);
});

test.for([
  [{ workflow: 'OMK-Ralph' }, {}],
  [{ workflow: ' ', task: ' ', completion_promise: '', reason: null }, {}],
  [{ completion_promise: ' FIXED ' }, { completion_promise: 'FIXED' }],
  [
    { version: '1', max_iterations: 0 },
    { version: 1, max_iterations: -1 },
  ],
  [{ updated_at: 1769900000 }, {}],
  [{ evidence: [{ ran: 'npm test' }, 3, 'ok'] }, { evidence: ['{"ran":"npm test"}', '3', 'ok'] }],
  [{ test_changes: ['Renamed one', { file: 'a.js' }] }, { test_changes: 'Renamed one; {"file":"a.js"}' }],
  [{ ralph_tell_user: 'A loop has begun.' }, {}],
])('%j is read as %j', ([fields, meant]) => {
  expect(fileOf(fields).kind).toBe('ours');
  expect(completeState(fileOf(fields), stateOf())).toEqual({ state: stateOf(meant) });
});

test.for(['autopilot', 'ral', 'omk-ralph-2', 'my-omk-ralph', 'ralph.v2'])(
  'the workflow %j is not ours',
  (workflow) => {
    expect(fileOf({ workflow })).toEqual({ kind: 'foreign', workflow });
  },
);

test("another workflow's file is not ours when it is damaged either", () => {
  expect(readStateFile(Buffer.from('{"workflow":"autopilot",')).kind).toBe('foreign');
});

test('a file that cannot be read counts as a damaged one of ours', () => {
  const file = unreadableStateFile('it is a folder');
  expect(file).toMatchObject({ kind: 'ours', hasComments: false });
  expect(completeState(file, stateOf())).toEqual({ problem: 'it is a folder' });
});

test('a task may be 256 KiB of UTF-8, and no more', () => {
  const task = 'é'.repeat(128 * 1024);
  expect(taskProblem(task)).toBeUndefined();
  expect(completeState(fileOf({ task: `${task}!` }), stateOf())).toEqual({
    problem: expect.stringMatching(/^line 1, column 9: the task is over the limit of 256 KiB/),
  });
});

test("a calling skill's fields are its name and those that we do not know", () => {
  expect(callerFields(stateOf({ source_skill: 'autopilot', next_step: 'Test.', phase: 2 }))).toEqual([
    ['source_skill', 'autopilot'],
    ['phase', 2],
  ]);
});
