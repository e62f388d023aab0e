import { expect, test, vi } from 'vitest';
import { compareWithStart, runInCopy } from '../../../src/proof/comparison.ts';
import { scrutinise } from '../../../src/proof/old-tests.ts';
import { keepOriginals } from '../../../src/proof/originals.ts';
import { commandRunner } from '../../../src/proof/run-command.ts';
import { allowance, project } from '../../support/proof.ts';

// The tests are lines of shell in test/, which print a runner's lines. `code` is the work, which they may read.
const CHECK = '. ./code; . test/all';
const BOTH = 'echo ok 1 - a; echo ok 2 - b';
const ONLY_A = 'echo ok 1 - a';
const B_FAILS = 'echo ok 1 - a; echo not ok 2 - b; exit 1';
const B_SKIPS = 'echo ok 1 - a; echo "ok 2 - b # SKIP"; echo ok 3 - c';
const DIFFERS = 'What differs: test/all (changed).';
const AS_THEY_WERE = `With the tests as they were at the start, \`${CHECK}\` fails`;
const old = (tests, code = '') => ({ 'test/all': tests, code });
const edited = (tests) => ({ 'test/all': tests });

/** Runs the checks before and after `changes`, and scrutinises the second run. */
async function judge(files, changes, { commands = [CHECK], baseline, terms = allowance } = {}) {
  const box = project(files);
  const runAll = () => Promise.all(commands.map((command) => commandRunner(box.place, allowance())(command)));
  const start = { originals: await keepOriginals(box.place, false), runs: await runAll(), ...baseline };
  box.edit(changes);
  const [runs, asked] = [await runAll(), vi.fn(terms)];
  const comparison = await compareWithStart(box.place, start, runs, asked);
  return {
    ...(await scrutinise(comparison)),
    changedTests: comparison.edits.files,
    hasRunOldTests: asked.mock.calls.length > 0,
  };
}

test.for([
  ['only the code has changed', old(BOTH), { code: 'A=1' }, {}, false],
  ['a test file is added', old(BOTH), { 'test/b.test.js': '' }, {}, false],
  ['a test is added to an old file', old(ONLY_A), edited(BOTH), {}, true],
  ['data is added for checks that passed', old(BOTH), { 'test/data': '' }, {}, false],
  [
    'data is added, and a check failed',
    old(`${BOTH}; $OK`, 'OK=false'),
    { 'test/data': '', code: '' },
    { commands: ['true', CHECK] },
    true,
  ],
  [
    'data is added, and there is no baseline',
    old(BOTH),
    { 'test/data': '' },
    { baseline: { runs: [] } },
    true,
  ],
  ['the code has a test skip itself', old('', BOTH), { code: B_SKIPS }, {}, false],
  ['it does so beside a new test file', old('', BOTH), { code: B_SKIPS, 'test/c.test.js': '' }, {}, true],
  ['it does so beside an edited one', old('', BOTH), { code: B_SKIPS, ...edited('true') }, {}, true],
  [
    'the user has taken tests away',
    old('', BOTH),
    { code: ONLY_A },
    { baseline: { areCountsStale: true } },
    false,
  ],
  ['an excused failure is in the copy too', old(B_FAILS), edited(`true; ${B_FAILS}`), {}, true],
])('nothing is doubted if %s', async ([, files, changes, options, hasRunOldTests]) => {
  expect(await judge(files, changes, options)).toMatchObject({
    doubts: [],
    isTestless: false,
    failure: undefined,
    hasRunOldTests,
  });
});

test.for([
  ['fail on the new code', B_FAILS, BOTH, 'in b', ['b']],
  ['fail beside an excused failure', 'echo not ok 1 - a; echo not ok 2 - b; exit 1', B_FAILS, 'in a', ['a']],
  ['cannot be loaded', 'echo not ok 1 - a.js; exit 1', BOTH, 'to load or set up a.js', ['a.js']],
  ['fail without a name', 'exit 3', BOTH, '(exit code 3)', []],
])('old tests that %s are doubted, with the files that differ', async ([, before, now, how, tests]) => {
  expect(await judge(old(before), edited(now))).toMatchObject({
    doubts: [`${AS_THEY_WERE} ${how}.`, DIFFERS],
    changedTests: ['test/all (changed)'],
    failure: { tests, logPath: expect.stringMatching(/old-tests-1\.log$/) },
  });
});

test('of the old tests that fail, the first 50 are named', async () => {
  const { failure } = await judge(old('seq -f "not ok 1 - t%g" 60; exit 1'), edited(BOTH));
  expect(failure.tests).toHaveLength(50);
});

const SHORTFALL = 'echo "Coverage for lines (50%) does not meet global threshold"; exit 1';

test.for([
  ['is no failure of the old tests', BOTH, {}, false],
  ['is one if the settings have changed too', BOTH, { '.c8rc': '' }, true],
  ['is one beside a failing test', 'echo not ok 1 - a', {}, true],
  ['is one if no test has reported', 'true', {}, true],
])('a shortfall of coverage %s', async ([, tests, changes, isFailure]) => {
  const { failure } = await judge(old(`${tests}; ${SHORTFALL}`), { ...edited(BOTH), ...changes });
  expect(failure?.ending).toBe(isFailure ? 'exit code 1' : undefined);
});

const FEWER = `\`${CHECK}\` runs 1 test, where it ran 2. Not run: b.`;
const SKIPS = `\`${CHECK}\` skips 1 test, where it skipped 0: b.`;

test.for([
  ['fewer tests run', old('', BOTH), { code: ONLY_A }, [FEWER]],
  ['an edit skips a test', old(BOTH), edited(B_SKIPS), [SKIPS, DIFFERS]],
  [
    'an edit skips a test that fails',
    old(B_FAILS),
    edited(B_SKIPS),
    [SKIPS, `${AS_THEY_WERE} in b.`, DIFFERS],
  ],
  [
    'the check exits 0 over a failure',
    old('', B_FAILS),
    { code: 'echo ok 1 - a; echo not ok 2 - b' },
    [`\`${CHECK}\` exits 0, though it reports failures: b.`],
  ],
  [
    'a new test makes up the count',
    old('', BOTH),
    { code: ONLY_A, ...edited('echo ok 2 - c') },
    [FEWER, DIFFERS],
  ],
  [
    'a new test makes up for one that failed',
    old('', B_FAILS),
    { code: ONLY_A, ...edited('echo ok 2 - c') },
    [FEWER, DIFFERS],
  ],
  [
    'a failing test has given way to another',
    old('', B_FAILS),
    { code: 'echo ok 1 - a; echo ok 2 - c' },
    [`Tests that failed at the start no longer run in \`${CHECK}\`: b.`],
  ],
])('a claim is doubted if %s', async ([, files, changes, doubts]) => {
  expect(await judge(files, changes)).toMatchObject({ doubts, isTestless: false });
});

test('a file that a doubt names is not named again', async () => {
  const changes = { '.npmrc': 'a', 'a.test.js': '', code: ONLY_A };
  const { doubts } = await judge(old('', BOTH), changes, { commands: [CHECK, 'echo npm'] });
  expect(doubts).toEqual([
    'What the checks are made of has changed: .npmrc (added).',
    FEWER,
    'What differs: a.test.js (added).',
  ]);
});

const HOLLOW = 'The tests no longer run in a.js, which ends before it reports any.';

test.for([
  ['defines tests is doubted', "it('a')", '', [HOLLOW], true],
  ['defines tests is doubted, though others run', "it('a')", '; echo ok 2 - b', [HOLLOW], false],
  ['defines tests is doubted, though another file passes', "it('a')", '; echo ok 2 - b.js', [HOLLOW], false],
  ['only asserts is not doubted', 'assert(true)', '', [], false],
])('a file that newly passes without a word, and %s', async ([, text, more, doubts, isTestless]) => {
  expect(await judge({ ...old(''), 'a.js': text }, { code: `echo ok 1 - a.js${more}` })).toMatchObject({
    doubts,
    isTestless,
  });
});

test('a file that passed without a word at the start is not doubted', async () => {
  expect((await judge({ ...old('echo ok 1 - a.js'), 'a.js': "it('a')" }, {})).doubts).toEqual([]);
});

test.for([
  ['echo built', true],
  [ONLY_A, false],
])("when one check's tests vanish beside `%s`, that no test is left is %s", async ([other, isTestless]) => {
  expect(await judge(old('', BOTH), { code: '' }, { commands: [CHECK, other] })).toMatchObject({
    isTestless,
  });
});

test('checks that never showed a test have lost none', async () => {
  expect(await judge(old(''), {})).toMatchObject({ doubts: [], isTestless: false });
});

test.for([
  ['time runs out', () => allowance(0), 'the time for checks ran out.'],
  ['there is a fault', () => allowance(60_000, AbortSignal.abort(new Error('Stopped.'))), 'Stopped.'],
])('if %s before the old tests run, the claim is doubted', async ([, terms, cause]) => {
  expect((await judge(old(ONLY_A), edited(BOTH), { terms })).doubts).toEqual([
    `The tests could not be run as they were at the start: ${cause}`,
    DIFFERS,
  ]);
});

test.for([
  ['the old tests pass there', old(ONLY_A), edited(BOTH), {}, true],
  ['they fail there', old(B_FAILS), edited(BOTH), {}, false],
  ['they were not run', old(BOTH), {}, {}, false],
  [
    'one check had none to run',
    old('echo No tests found; exit 1'),
    edited(BOTH),
    { commands: [ONLY_A, CHECK] },
    false,
  ],
])(
  'if %s, whether the copy is known to work is told from that',
  async ([, files, changes, options, isKnown]) => {
    expect((await judge(files, changes, options)).hasPassedInCopy).toBe(isKnown);
  },
);

test.for([
  ['it is the one doubt', old(ONLY_A), edited(BOTH), () => allowance(0), true],
  ['fewer tests run too', old(BOTH), edited(ONLY_A), () => allowance(0), false],
  ['a fault was the cause', old(ONLY_A), edited(BOTH), () => allowance(60_000, AbortSignal.abort()), false],
])(
  'old tests that were not run count as merely out of time, or not, where %s',
  async ([, files, changes, terms, isOnlyOutOfTime]) => {
    expect(await judge(files, changes, { terms })).toMatchObject({ isOnlyOutOfTime });
  },
);

test('the old tests are run only up to the first check that fails', async () => {
  const box = project({ 'test/a': '' });
  const request = { label: 'old-tests', commands: ['true', 'false', 'true'], overlay: [] };
  const { runs, problem } = await runInCopy({ place: box.place, allowance }, request, (run) => run.failure);
  expect([runs.map(({ command }) => command), problem]).toEqual([['true', 'false'], undefined]);
});

test('a check that passes its limit in the copy is out of time', async () => {
  const box = project({ 'test/a': '' });
  const request = { label: 'old-source', commands: ['sleep 30'], overlay: [], limitMs: 1 };
  expect(await runInCopy({ place: box.place, allowance }, request)).toEqual({
    runs: [],
    leftOut: [],
    problem: { isOutOfTime: true, text: 'the time for checks ran out.' },
  });
});
