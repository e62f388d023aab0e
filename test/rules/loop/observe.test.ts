import { describe, expect, test } from 'vitest';
import { observe } from '../../../src/loop/observe.ts';
import {
  CHECKING,
  ended,
  endedLoop,
  loopOf,
  MOMENT,
  PROMISE,
  REFUSED,
  RUN,
  see,
  stateOf,
} from '../../support/loops.ts';

const CUT_OFF = '{"status": "blocked", "task": "fix it", "rea';
const problem = expect.stringMatching(/^line 1/);

describe('without a file of ours', () => {
  test('a live loop is cancelled', () => {
    expect(observe({ kind: 'missing' }, loopOf(), MOMENT)).toEqual({
      kind: 'absent',
      orphan: endedLoop('cancelled', { reason: 'The state file was removed.' }),
    });
  });

  test.for([undefined, endedLoop('task_blocked')])(
    'another workflow is named, and no loop ends (%#)',
    (record) => {
      expect(see({ workflow: 'autopilot' }, record)).toEqual({
        kind: 'absent',
        foreignWorkflow: 'autopilot',
      });
    },
  );
});

describe('a file without a record', () => {
  test('begins a loop now, which waits for an owner', () => {
    const more = {
      id: 'new',
      stage: { kind: 'waiting' },
      options: { max_iterations: 5 },
      clockStartedAtMs: 1000,
    };
    expect(see({ status: 'active', task: 'fix it', iteration: 2, max_iterations: 5 })).toEqual({
      kind: 'present',
      loop: loopOf({ iteration: 2, max_iterations: 5 }, more),
    });
  });

  test.for([
    [{ status: 'done' }, { kind: 'waiting' }],
    [{ status: 'active', end_prompt_sent: true }, { kind: 'waiting' }],
    [{ status: 'done', end_prompt_sent: true, stop_reason: 'task_complete' }, ended('task_complete')],
    [{ status: 'blocked' }, ended('task_blocked')],
  ])('that says %j stands at %j', ([fields, stage]) => {
    expect(see({ task: 'fix it', ...fields }).loop.stage).toEqual(stage);
  });

  test.for([
    ['x'.repeat(1001), 'x'.repeat(1000)],
    [7, '(unknown)'],
  ])(
    'that is damaged gives a provisional loop, with what can be read of its task (%#)',
    ([written, task]) => {
      expect(see({ status: 'wat', task: written })).toMatchObject({
        kind: 'present',
        problem,
        loop: { task, provisional: true },
      });
    },
  );
});

describe('a provisional loop', () => {
  const record = loopOf({ max_iterations: 2 }, { provisional: true, repairs: 1, messages: ['Use tabs.'] });

  test('stays as it is while the file is damaged', () => {
    expect(see(CUT_OFF, record)).toEqual({ kind: 'present', loop: record, problem });
  });

  test('takes its terms from the repaired file, and keeps its id, owner and messages', () => {
    const fields = { task: 'mend it', max_iterations: 9 };
    const more = {
      task: 'mend it',
      options: { max_iterations: 9 },
      messages: ['Use tabs.'],
      clockStartedAtMs: 1000,
    };
    expect(see(stateOf(fields), record).loop).toEqual(loopOf(fields, more));
  });
});

describe('the file of a live loop', () => {
  test('has the fields that it drops restored, but for its status and a promise that was made', () => {
    const kept = { iteration: 3, next_step: 'Test it.', phase: 2 };
    const record = loopOf({
      ...kept,
      status: 'done',
      task: 'other',
      reason: PROMISE,
      evidence: ['ran', PROMISE],
    });
    expect(see({}, record)).toEqual({ kind: 'present', loop: loopOf({ ...kept, evidence: ['ran'] }) });
    expect(see({}, loopOf({ reason: 'Half way.' })).loop.state.reason).toBe('Half way.');
  });

  test('leaves the loop as last understood while it is unusable', () => {
    const record = loopOf({ iteration: 3 }, { repairs: 1 });
    expect(see(CUT_OFF, record)).toEqual({ kind: 'present', loop: record, problem });
  });

  test('ends the count of repairs once it is usable, and has no say in whether end.md was sent', () => {
    expect(see({ end_prompt_sent: true }, loopOf({}, { repairs: 2 })).loop).toEqual(loopOf());
  });

  test("may reword its task, which does not change the loop's", () => {
    expect(see({ task: 'mend it' }, loopOf()).loop).toMatchObject({
      task: 'fix it',
      state: { task: 'mend it' },
    });
  });

  test.for([
    [1, 3],
    [4, 4],
  ])('never lowers the counter: %i over 3 is %i', ([iteration, counted]) => {
    expect(see({ iteration }, loopOf({ iteration: 3 })).loop.state.iteration).toBe(counted);
  });

  test.for([
    ['may set a limit', -1, { max_iterations: 5 }, 5, 5],
    ['may lower the limit', 9, { max_iterations: 5 }, 5, 5],
    ['may repeat the limit', 9, { max_iterations: 9 }, 9, 4],
    ['may not raise the limit', 9, { max_iterations: 10 }, 9, 4, 10],
    ['may not lift the limit', 9, { max_iterations: 0 }, 9, 4, -1],
    ["may not raise the limit in a skill's name", 9, { max_iterations: 10, source_skill: 'a' }, 9, 4, 10],
    ["is not reported for the -1 of a skill's template", 9, { max_iterations: -1, source_skill: 'a' }, 9, 4],
  ])('%s', ([, held, fields, limit, allowance, ignored]) => {
    const options = { max_iterations: 4, verify: ['true'] };
    const { loop } = see(fields, loopOf({ max_iterations: held }, { options }));
    expect([loop.state.max_iterations, loop.options, loop.ignoredLimit]).toEqual([
      limit,
      { max_iterations: allowance, verify: ['true'] },
      ignored,
    ]);
  });

  test.for([
    ['active', PROMISE, 'NEW'],
    ['done', PROMISE, PROMISE],
    ['active', 'OLD', 'OLD'],
  ])('sets a promise once, and not with a claim: while %s, NEW over %s is %s', ([status, held, promise]) => {
    const { loop } = see({ status, completion_promise: 'NEW' }, loopOf({ completion_promise: held }));
    expect(loop.state.completion_promise).toBe(promise);
  });

  test.for([
    ['done', CHECKING, CHECKING],
    ['active', CHECKING, undefined],
    ['active', REFUSED, REFUSED],
  ])('withdraws a claim by leaving "done", but not its refusal (%#)', ([status, claim, left]) => {
    expect(see({ status }, loopOf({}, { claim })).loop.claim).toEqual(left);
  });
});

describe('"blocked"', () => {
  const blocker = { status: 'blocked', blocker_reason: 'No key.' };

  test.for([
    [blocker, 'task_blocked'],
    [{ status: 'blocked', iteration: 'many' }, 'task_blocked'],
    [{ status: 'cancel' }, 'cancelled'],
    [{ status: 'blocked', stop_reason: 'max_time_reached' }, 'max_time_reached'],
    [{ status: 'blocked', stop_reason: 'task_complete' }, 'task_blocked'],
    [{ status: 'blocked', stop_reason: 'tired' }, 'task_blocked'],
  ])("as %j ends a conversation's loop at once, with %s", ([fields, stopReason]) => {
    expect(see(fields, loopOf())).toMatchObject({ kind: 'present', loop: { stage: ended(stopReason) } });
  });

  test.for([
    { status: 'blocked' },
    { ...blocker, blocker_reason: ' ' },
    { ...blocker, andon: true },
    { ...blocker, stop_reason: 'task_blocked' },
    { ...blocker, iteration: 'many' },
    { status: 'done', andon: true },
  ])("or the cord, as %j, ends a run's loop at once", (fields) => {
    expect(see(fields, loopOf({}, { run: RUN })).loop.stage).toEqual(ended('task_blocked'));
  });

  test.for([
    ["a worker's blocker, which is to be reviewed", blocker, RUN],
    ['a cord that is not pulled', { andon: false }, RUN],
    ['the cord alone in a conversation', { andon: true }, undefined],
  ])('does not follow from %s', ([, fields, run]) => {
    expect(see(fields, loopOf({}, { run })).loop.stage.kind).toBe('running');
  });
});
