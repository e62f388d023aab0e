import { expect, test } from 'vitest';
import { takeBaseline } from '../../../src/proof/baseline.ts';
import { digestProtected } from '../../../src/proof/protect.ts';
import { runChecks } from '../../../src/proof/run-checks.ts';
import { protectedFile } from '../../../src/store/side-file.ts';
import { allowance, loopWith, project } from '../../support/proof.ts';

// The file `suite` is the work: it prints a runner's lines, and exits as a runner would.
const CHECK = 'sh suite';
const PASSES = 'echo ok 1 - a; echo ok 2 - b';
const FAILS = 'echo not ok 1 - a; echo ok 2 - b; exit 1';
const EXCUSING = { allow_old_failures: true };

/** Takes the baseline with `before`, and claims "done" with `now` and the options that came `later`. */
async function claim(before, now, { item, reason, edits, state, detected, later, ...given } = {}) {
  const box = project({ suite: before, kept: '' });
  const options = { verify: [CHECK], ...given };
  const loop = loopWith(options, { state: { test_changes: reason, ...state }, detected });
  if (options.protect) protectedFile(box.place).save(await digestProtected(box.project, options.protect));
  await takeBaseline(box.place, loop, { timing: 'early', allowance: allowance() });
  box.edit({ suite: now, ...edits });
  return {
    box,
    result: await runChecks(box.place, { ...loop, options: { ...options, ...later } }, { allowance, item }),
  };
}

test('checks that pass leave a receipt with a digest of the tree, and name the tests that differ', async () => {
  const { result } = await claim(FAILS, PASSES, {
    edits: { 'b.test.js': '' },
    protect: ['kept'],
    reason: 'Not needed',
  });
  expect(result).toEqual({
    kind: 'passed',
    receipt: {
      atMs: expect.any(Number),
      commands: [CHECK],
      tree: expect.any(String),
      proof: 'checks',
      shown_by: ['a'],
      caveats: [],
    },
    runs: [expect.objectContaining({ command: CHECK })],
    changedTests: ['b.test.js (added)'],
    shortfalls: [],
  });
});

test("without checks a claim passes with no proof, and a queue's item takes no digest", async () => {
  expect(await runChecks(project().place, loopWith({}), { allowance, item: {} })).toEqual({
    kind: 'passed',
    receipt: { atMs: expect.any(Number), commands: [] },
    runs: [],
    changedTests: [],
    shortfalls: [],
  });
});

test('the checks stop at the first new failure', async () => {
  const { box, result } = await claim(PASSES, FAILS, {
    verify: ['true', CHECK, 'rm -f later'],
    edits: { later: '' },
  });
  expect([result, result.isOld, box.exists('later')]).toMatchObject([
    { kind: 'command_failed', command: CHECK, tests: ['a'] },
    undefined,
    true,
  ]);
});

test('an old failure refuses the claim, and is marked as old', async () => {
  expect((await claim(FAILS, FAILS, { verify: ['true', CHECK] })).result).toMatchObject({
    kind: 'command_failed',
    tests: ['a'],
    isOld: true,
  });
});

test('--allow-old-failures accepts it, with a caveat', async () => {
  expect((await claim(FAILS, FAILS, EXCUSING)).result.receipt).toMatchObject({
    proof: 'checks',
    caveats: ['Still failing, as before the work: a.'],
  });
});

test.for([
  ['a new failure beside it', FAILS, `echo not ok 3 - c; ${FAILS}`, {}],
  ['output that names no test', 'exit 1', 'exit 1', {}],
  ['a check that stops at the failure', FAILS, FAILS, { verify: [`${CHECK} --bail`] }],
  ["a story's own check", FAILS, FAILS, { item: { ownChecks: () => [CHECK] } }],
  ['a failure without a baseline', FAILS, FAILS, { no_baseline: true }],
])('--allow-old-failures does not excuse %s', async ([, before, now, options]) => {
  expect((await claim(before, now, { ...EXCUSING, ...options })).result.kind).toBe('command_failed');
});

test.for([
  ['was missing at the start', 'no-such-runner', {}, 'no-such-runner'],
  ['has no baseline', 'true', { no_baseline: true }, 'no-such-runner'],
  ['was there at the start', 'true', {}, undefined],
])(
  'a program is called missing only if the work has not lost it: one that %s',
  async ([, before, options, program]) => {
    const { result } = await claim(before, 'no-such-runner', options);
    expect([result.kind, result.missingProgram]).toEqual(['command_failed', program]);
  },
);

test.for([
  ['before the checks run', 'exit 1', { kept: 'new' }],
  ['by a check that passes', 'echo new > kept', {}],
])('a protected file that is changed %s refuses the claim', async ([, now, edits]) => {
  expect((await claim('true', now, { protect: ['kept'], edits })).result).toEqual({
    kind: 'protected_changed',
    changes: ['kept (changed)'],
  });
});

const FEWER = '`sh suite` runs 1 test, where it ran 2. Not run: b.';

test.for([undefined, ' \n'])('a doubtful claim with the reason %j is refused', async (reason) => {
  expect((await claim(PASSES, 'echo ok 1 - a', { reason })).result).toEqual({
    kind: 'doubtful',
    doubts: [FEWER],
  });
});

test.for([
  ['checks_changed', 'echo ok 1 - a', FEWER],
  ['evidence', 'true', 'The tests no longer run in `sh suite`: a, b.'],
])('with a reason it stands as %s if the check is now `%s`', async ([proof, now, doubt]) => {
  expect((await claim(PASSES, now, { reason: 'They were\nwrong' })).result.receipt).toMatchObject({
    proof,
    caveats: ["The agent's reason: They were wrong", doubt],
  });
});

test('without a baseline the counts are not compared, and the receipt says so', async () => {
  expect((await claim(PASSES, 'echo ok 1 - a', { no_baseline: true })).result.receipt).toMatchObject({
    proof: 'checks',
    caveats: [expect.stringContaining('as --no-baseline was given')],
  });
});

test('without a baseline the old tests are still asked', async () => {
  const options = { verify: ['sh test/all'], no_baseline: true };
  const box = project({ 'test/all': FAILS });
  await takeBaseline(box.place, loopWith(options), { timing: 'early', allowance: allowance() });
  box.edit({ 'test/all': PASSES });
  expect(await runChecks(box.place, loopWith(options), { allowance })).toMatchObject({
    kind: 'doubtful',
    failure: { tests: ['a'] },
  });
});

const REASONS = { no_change_justification: 'It was right', no_test_justification: 'It is a colour' };
const NO_CHANGE = "The agent's reason for no change: It was right";
const NO_TEST = "The agent's reason for no test: It is a colour";

test.for([
  ['no change', PASSES, PASSES, { unchanged: true, caveats: [NO_CHANGE, NO_TEST] }, [{ kind: 'unchanged' }]],
  [
    'a change that no test shows',
    PASSES,
    `${PASSES} #`,
    { caveats: [NO_TEST] },
    [{ kind: 'untested', files: ['suite'] }],
  ],
  ['a change that a test shows', FAILS, PASSES, { caveats: [] }, []],
])('after %s, only the reasons that bear on it are caveats', async ([, before, now, receipt, shortfalls]) => {
  const { result } = await claim(before, now, { state: REASONS });
  expect(result).toMatchObject({ receipt, shortfalls });
  expect(result.receipt.unchanged).toBe(receipt.unchanged);
});

test('at most 50 tests are said to show the work, and as many files to lack one', async () => {
  const edits = Object.fromEntries(Array.from({ length: 60 }, (_, n) => [`${n}.js`, '']));
  const shown = await claim('seq -f "not ok 1 - t%g" 60; exit 1', 'seq -f "ok 1 - t%g" 60');
  const untested = await claim(PASSES, PASSES, { edits });
  expect([shown.result.receipt.shown_by.length, untested.result.shortfalls[0].files.length]).toEqual([
    50, 50,
  ]);
});

test.for([
  [[CHECK], 'evidence'],
  [[CHECK, 'echo ok 1 - a'], 'checks'],
])('a check that runs no tests is named, and with %j the proof is %s', async ([verify, proof]) => {
  const { result } = await claim('echo "# tests 0"', 'echo "# tests 0"', { verify, edits: { 'a.js': '' } });
  expect(result.receipt).toMatchObject({ proof, caveats: ['`sh suite` ran no tests.'] });
  expect(result.shortfalls).toHaveLength(verify.length - 1);
});

test('no test is asked for where one check has no baseline, as the work may have mended it', async () => {
  const { result } = await claim(PASSES, `${PASSES} #`, { later: { verify: [CHECK, 'true'] } });
  expect(result.shortfalls).toEqual([]);
});

test.for([
  [{}, [{ kind: 'still_failing', tests: ['a'] }]],
  [EXCUSING, []],
])('with %j, the old failure of a detected check leaves the questions %j', async ([options, shortfalls]) => {
  const [before, now] = [`echo not ok 3 - c; ${FAILS}`, `echo ok 3 - c; ${FAILS}`];
  const { result } = await claim(before, now, { ...options, verify: ['true'], detected: [CHECK] });
  expect(result).toMatchObject({ receipt: { proof: 'checks', shown_by: ['c'] }, shortfalls });
});

test('a detected check that could not be used is not run for the claim', async () => {
  const { result } = await claim('exit 1', 'exit 1', { verify: [], detected: [CHECK] });
  expect([result.kind, result.runs, result.receipt.proof]).toEqual(['passed', [], undefined]);
});

test("a story's other checks may have their old failures excused", async () => {
  const { result } = await claim(FAILS, FAILS, { ...EXCUSING, item: { ownChecks: () => ['true'] } });
  expect(result.kind).toBe('passed');
});
