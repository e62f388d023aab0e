import { expect, test } from 'vitest';
import { shownHalt } from '../../../src/loop/observe.ts';
import { ended, endedLoop, loopOf, PROMISE, see, stateOf } from '../../support/loops.ts';

const CHECKED = { options: { verify: ['npm test'] } };
const TERMS = { iteration: 4, max_iterations: 4, completion_promise: 'FIXED' };
const BLOCKED = endedLoop('task_blocked', { ...TERMS, blocker_reason: 'No key.' }, CHECKED);
const DONE = endedLoop('task_complete', {
  iteration: 4,
  reason: 'Fixed.',
  evidence: ['ran it'],
  next_step: 'None.',
  test_changes: 'Renamed one.',
  no_change_justification: 'Ignored files.',
  learnings: ['a'],
  decisions: ['b'],
  blocker_reason: 'No key.',
  end_prompt_sent: true,
  andon: false,
  max_iterations: 9,
});
const problem = expect.stringMatching(/^line 1/);

test('"active" with the same task reopens the loop, with its checks and the counter and limit of the file', () => {
  const fields = { iteration: 1, max_iterations: 9 };
  expect(see({ ...BLOCKED.state, ...fields, status: 'active' }, BLOCKED)).toEqual({
    kind: 'present',
    loop: loopOf({ ...TERMS, ...fields }, { ...CHECKED, stage: { kind: 'waiting' }, clockStartedAtMs: 1000 }),
  });
});

test.for([undefined, 'fix it', ' fix it --max-time 1h', 'mend it'])(
  'the task %j is the same as "fix it", which the agent had reworded to "mend it"',
  (task) => {
    const record = endedLoop('task_blocked', { task: 'mend it' });
    expect(see({ status: 'active', task }, record).loop.id).toBe('loop-1');
  },
);

test.for([
  [PROMISE, 'FIXED'],
  ['MENDED', 'MENDED'],
])('a reopened loop takes a new promise, but not the default: %s gives %s', ([completion_promise, kept]) => {
  expect(see({ status: 'active', completion_promise }, BLOCKED).loop.state.completion_promise).toBe(kept);
});

test.for([
  ['active', { kind: 'waiting' }],
  ['blocked', ended('task_blocked')],
])('an invalid file that says %s has its fault named, at %j', ([status, stage]) => {
  expect(see({ status, task: 7 }, BLOCKED)).toMatchObject({
    kind: 'present',
    problem,
    loop: { id: 'loop-1', stage },
  });
});

test.for(['done', 'blocked'])('%j changes neither the outcome nor the terms', (status) => {
  const edit = { status, stop_reason: 'cancelled', iteration: 0, max_iterations: 9, completion_promise: 'X' };
  expect(see({ ...edit, reason: 'Edited.' }, BLOCKED)).toEqual({
    kind: 'present',
    loop: { ...BLOCKED, state: { ...BLOCKED.state, reason: 'Edited.' } },
  });
});

test.for([
  ['its record', DONE],
  ['no record', undefined],
])(
  "a finished file with %s, made active for another task, is a new loop without the old one's results",
  ([, record]) => {
    const { loop, isReused } = see({ ...DONE.state, status: 'active', task: 'paint it' }, record);
    expect([loop.id, isReused]).toEqual(['new', true]);
    expect(loop.state).toEqual(stateOf({ task: 'paint it', max_iterations: 9 }));
  },
);

test('another task keeps what was written for it, and none of the old checks', () => {
  const { loop } = see({ ...BLOCKED.state, status: 'active', task: 'paint it', reason: 'Begun.' }, BLOCKED);
  expect([loop.state.reason, loop.options.verify]).toEqual(['Begun.', undefined]);
});

test('another task in an invalid file is only provisional', () => {
  const seen = see({ status: 'active', task: 'paint it', iteration: 'many' }, DONE);
  expect(seen).toEqual({ kind: 'present', problem, loop: expect.objectContaining({ provisional: true }) });
});

test.for([
  ['blocked after a finish', { status: 'blocked', task: 'paint it' }, DONE, 'new', 'task_blocked'],
  ['blocked after a block', { status: 'blocked', task: 'paint it' }, BLOCKED, 'loop-1', 'task_blocked'],
  ['blocked and cut off', '{"status":"blocked","task":"paint it",', DONE, 'loop-1', 'task_complete'],
  ['done', { status: 'done', task: 'paint it' }, DONE, 'loop-1', 'task_complete'],
])(
  'another task that is not active is a loop only if blocked after a finish: %s',
  ([, file, record, id, stopReason]) => {
    expect(see(file, record).loop).toMatchObject({ id, stage: ended(stopReason) });
  },
);

test('the halt that is shown gives the blocker, and there is none without an ended loop', () => {
  expect(shownHalt(see(BLOCKED.state, BLOCKED))).toEqual({
    stopReason: 'task_blocked',
    reason: 'No key.',
    isAndon: false,
  });
  expect(shownHalt(see(stateOf()))).toBeUndefined();
  expect(shownHalt({ kind: 'absent' })).toBeUndefined();
});
