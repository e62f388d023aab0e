import { expect, test } from 'vitest';
import { resume } from '../../../src/loop/resume.ts';
import { CHECKING, endedLoop, loopOf, MINUTE, REFUSED, spentOf } from '../../support/loops.ts';

test('a loop that is done cannot be resumed', () => {
  expect(() => resume(endedLoop('task_complete'), {}, 0)).toThrow('This loop is already done.');
});

test('an ended loop is active again from now, without its outcome, and waits for an owner', () => {
  const before = endedLoop('cancelled', { iteration: 2, andon: true, end_prompt_sent: true }, { repairs: 2 });
  expect(resume(before, {}, 500)).toEqual(
    loopOf(
      { iteration: 2, reason: 'Resumed by the user.' },
      { stage: { kind: 'waiting' }, clockStartedAtMs: 500 },
    ),
  );
});

test('a blocked loop is reminded of its blocker', () => {
  expect(resume(endedLoop('task_blocked', { blocker_reason: 'No\nkey.' }), {}, 0).state.reason).toBe(
    'Resumed by the user. See whether this still blocks it: No key.',
  );
});

test('a live loop keeps its state and owner, and counts stagnation afresh', () => {
  const fields = { reason: 'Half way.', iteration: 5, max_iterations: 5 };
  const options = { max_iterations: 5 };
  const stale = { progress: { stagnant: 5 }, ignoredLimit: 9, summaryWaived: true };
  expect(resume(loopOf(fields, { options, ...stale }), {}, 500)).toEqual(loopOf(fields, { options }));
});

test("options that are given replace the loop's own", () => {
  const before = loopOf({}, { options: { verify: ['old'], accept: ['kept'] } });
  expect(resume(before, { verify: ['new'], completion_promise: 'FIXED' }, 0)).toMatchObject({
    options: { verify: ['new'], accept: ['kept'] },
    state: { completion_promise: 'FIXED' },
  });
});

test.for([
  ['max_iterations_reached', 10, 10, 5, 15],
  ['max_time_reached', 3, 5, 5, 8],
  ['max_time_reached', 3, 20, 5, 20],
  ['max_time_reached', 3, -1, -1, -1],
  ['max_time_reached', 3, -1, undefined, -1],
  ['task_blocked', 5, 5, 5, 10],
  ['task_blocked', 4, 5, 5, 5],
])('only a limit renews the iterations: %s at %i of %i, with %s granted, gives %i', (row) => {
  const [stopReason, iteration, max_iterations, granted, limit] = row;
  const before = endedLoop(
    stopReason,
    { iteration, max_iterations },
    { options: { max_iterations: granted } },
  );
  expect(resume(before, {}, 0).state.max_iterations).toBe(limit);
});

const USED_UP = endedLoop('max_iterations_reached', { iteration: 5, max_iterations: 5 });

test.for([6, -1])('--max-iterations %i is the new total', (max_iterations) => {
  expect(resume(USED_UP, { max_iterations }, 0).state.max_iterations).toBe(max_iterations);
});

test.for([4, 5])('a total of %i is refused after 5 iterations', (max_iterations) => {
  expect(() => resume(USED_UP, { max_iterations }, 0)).toThrow('This loop has already used 5 iterations.');
});

test.for([
  ['runs on while time is left', {}, MINUTE - 1, 0],
  ['starts again once the time is up', {}, MINUTE, MINUTE],
  ['starts again with a new limit', { max_time: '2m' }, 500, 500],
])("a live loop's clock %s", ([, flags, nowMs, startedAtMs]) => {
  expect(resume(loopOf({}, { options: { max_time: '1m' } }), flags, nowMs).clockStartedAtMs).toBe(
    startedAtMs,
  );
});

test.for([
  ['runs on while some is left', 99, {}, spentOf(99)],
  ['is granted again once it is spent', 100, {}, undefined],
  ['starts again with a new token limit', 99, { max_tokens: 500 }, undefined],
  ['starts again with a new cost limit', 99, { max_cost: 5 }, undefined],
])('a budget %s, and the total is kept', ([, tokens, flags, counted]) => {
  const more = { options: { max_tokens: 100 }, spent: spentOf(tokens), spentOfBudget: spentOf(tokens) };
  for (const before of [loopOf({}, more), endedLoop('cancelled', {}, more)]) {
    const { spent, spentOfBudget } = resume(before, flags, 0);
    expect([spent, spentOfBudget]).toEqual([spentOf(tokens), counted]);
  }
});

test.for([
  [{}, CHECKING, CHECKING],
  [{ verify: ['new'] }, CHECKING, undefined],
  [{ protect: ['test'] }, CHECKING, undefined],
  [{ verify: ['new'] }, REFUSED, REFUSED],
])('new checks are run afresh, and a refusal is still told (%#)', ([flags, claim, left]) => {
  expect(resume(loopOf({}, { claim }), flags, 0).claim).toEqual(left);
});

test.for([
  [{}, true],
  [{ verify: ['new'] }, undefined],
])('lost terms are reported until checks are given again (%j)', ([flags, isLost]) => {
  expect(resume(loopOf({}, { hasLostTerms: true }), flags, 0).hasLostTerms).toBe(isLost);
});
