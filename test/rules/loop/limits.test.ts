import { expect, test } from 'vitest';
import { spendIteration, stagnantLeft, timeLeftMs } from '../../../src/loop/limits.ts';
import { ended, loopOf, MINUTE, numbered, REFUSED } from '../../support/loops.ts';

/** The loop after iterations that each leave a `tree` and `evidence`. By default they are the same each time. */
function after(iterations, options = {}) {
  let loop = loopOf({}, { options });
  for (const { evidence = [], ...check } of iterations) {
    const worked = { ...loop, state: { ...loop.state, evidence } };
    loop = spendIteration(worked, 0, { tree: 'a', unprompted: true, ...check });
  }
  return loop;
}

test('the last iteration within the limit is granted, and leaves the last claim behind', () => {
  expect(spendIteration(loopOf({ iteration: 2, max_iterations: 3 }, { claim: REFUSED }), 0)).toEqual(
    loopOf({ iteration: 3, max_iterations: 3 }),
  );
});

test("time is counted from the start of the loop's clock, and is endless without a limit", () => {
  const loop = loopOf({}, { options: { max_time: '1h30m' }, clockStartedAtMs: 10 * MINUTE });
  expect(timeLeftMs(loop, 40 * MINUTE)).toBe(60 * MINUTE);
  expect(timeLeftMs(loopOf(), 40 * MINUTE)).toBe(Infinity);
});

test.for([
  [MINUTE, 3, 'max_time_reached'],
  [MINUTE - 1, 3, 'max_iterations_reached'],
  [MINUTE - 1, 2, 'max_stagnant_iterations_reached'],
])(
  'time is named first, then iterations, then stagnation: %i ms and %i give %s',
  ([nowMs, iteration, named]) => {
    const more = { options: { max_time: '1m' }, progress: { evidence: [], stagnant: 6 } };
    expect(spendIteration(loopOf({ iteration, max_iterations: 3 }, more), nowMs).stage).toEqual(ended(named));
  },
);

test('six iterations without progress end a loop, and five do not', () => {
  expect(after(Array(1 + 5).fill({})).state.status).toBe('active');
  expect(after(Array(1 + 6).fill({})).state).toMatchObject({
    stop_reason: 'max_stagnant_iterations_reached',
    reason: 'Stopped after 6 iterations without progress.',
  });
});

test.for([
  [3, 2],
  [0, Infinity],
])('a stagnation limit of %i leaves %d after one idle iteration', ([max_stagnant_iterations, left]) => {
  expect(stagnantLeft(after([{}, {}], { max_stagnant_iterations }))).toBe(left);
});

const saying = (...lists) => lists.map((evidence) => ({ evidence }));
const LONG = 'x'.repeat(500);

test.for([
  ['a changed tree is progress', [{}, {}, { tree: 'b' }], 0],
  ['a tree that is too large to read is progress', [{ tree: undefined }, { tree: undefined }], 0],
  ['an iteration that somebody prompted does not count', [{}, {}, { unprompted: false }], 1],
  ['new evidence is progress', saying(['one'], ['one'], ['one', 'two']), 0],
  ['evidence that comes back is no progress', saying(['one'], ['two'], ['one']), 1],
  ['evidence is told apart by its first 500 characters', saying([`${LONG}1`], [`${LONG}2`]), 1],
  ['a long list of evidence is not new each time', saying(numbered(300), numbered(300)), 1],
  ['the newest 200 items of evidence are remembered', saying(numbered(200), ['new'], ['2']), 1],
  ['older evidence is forgotten', saying(numbered(200), ['new'], ['1']), 0],
  ['with a scope, new evidence is no progress', saying(['one'], ['two']), 1, { progress_scope: ['src'] }],
])('%s', ([, iterations, stagnant, options]) => {
  expect(after(iterations, options).progress.stagnant).toBe(stagnant);
});

test('evidence at the first look starts the count at none', () => {
  expect(stagnantLeft(after(saying(['one'])))).toBe(6);
});
