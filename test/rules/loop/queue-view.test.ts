import { expect, test } from 'vitest';
import { shownHalt } from '../../../src/loop/observe.ts';
import { queueState } from '../../../src/loop/queue-view.ts';
import { endedLoop, loopOf, see, stateOf } from '../../support/loops.ts';

const SHOWN = stateOf({ task: 'Work through prd.json', queue: 'prd.json', iteration: 3 });
const halt = (stopReason, reason = '', isAndon = false) => ({ stopReason, reason, isAndon });

test('a run at work is written as an active task that names its source', () => {
  expect(queueState({ name: 'prd.json', iterations: 3 })).toEqual(SHOWN);
});

test.for([
  [
    halt('task_complete', 'All passed.'),
    { status: 'done', stop_reason: 'task_complete', reason: 'All passed.' },
  ],
  [halt('cancelled', 'Enough.'), { status: 'blocked', stop_reason: 'cancelled', reason: 'Enough.' }],
  [halt('task_blocked', '', true), { status: 'blocked', stop_reason: 'task_blocked', andon: true }],
])('a run that has ended as %j is written so, and read back', ([halt, fields]) => {
  const state = queueState({ name: 'prd.json', iterations: 3, halt });
  expect(state).toEqual({ ...SHOWN, ...fields, end_prompt_sent: true });
  expect(shownHalt(see(state))).toEqual(halt);
});

test.for([undefined, endedLoop('task_complete')])(
  'the file shows the run while no loop is live (%#)',
  (record) => {
    const view = { kind: 'queue', name: 'prd.json', iterations: 3, updatedAt: '2026-01-31' };
    expect(see({ ...SHOWN, updated_at: '2026-01-31' }, record)).toEqual(view);
  },
);

test.for([
  ['a loop is live', SHOWN, loopOf()],
  ['a skill has written its own task', { ...SHOWN, task: 'fix it' }],
  ['the source is no name', { ...SHOWN, task: 'Work through 7', queue: 7 }],
])("the file is a loop's if %s", ([, fields, record]) => {
  expect(see(fields, record).kind).toBe('present');
});

test.for([
  [{ status: 'blocked', reason: undefined }, halt('task_blocked')],
  [{ status: 'blocked', reason: 'Stuck.', blocker_reason: 'No key.' }, halt('task_blocked', 'No key.')],
  [{ status: 'done', andon: true }, halt('task_blocked', '', true)],
])('the edit %j halts the run', ([fields, halt]) => {
  expect(see({ ...SHOWN, ...fields }).halt).toEqual(halt);
});

test('objects in place of the counter and the reason do not keep an edit from halting the run', () => {
  expect(see({ ...SHOWN, status: 'blocked', iteration: {}, reason: { need: 'a key' } })).toMatchObject({
    iterations: 0,
    halt: halt('task_blocked', '{"need":"a key"}'),
  });
});

test('a damaged file still shows the run, with the fault', () => {
  expect(see('{"queue":"prd.json","task":"Work through prd.json",')).toMatchObject({
    iterations: 0,
    problem: expect.stringMatching(/^line 1/),
  });
});
