import { expect, test } from 'vitest';
import { definitionOf } from '../../../src/proof/check-definition.ts';
import {
  droppedFailures,
  failsOnly,
  fewerTests,
  haveVanished,
  hiddenFailures,
  hidesTheRest,
  moreSkipped,
} from '../../../src/proof/compare-runs.ts';
import { results, scripts, version } from '../../support/proof.ts';

// In each table, null stands for output in which no runner has reported.
const tests = (fields) => (fields ? results(fields) : undefined);
const says =
  (rule) =>
  ([, before, now, sentence]) =>
    expect(rule('check', tests(before), tests(now))).toBe(sentence);
const run = (fields, ending) => ({ command: 'check', tests: tests(fields), failure: ending && { ending } });
const LONG = 'a'.repeat(300);
const FAILED = 'exit code 1';

test.for([
  [{ ran: 2 }, null, true],
  [{ ran: 2 }, { skipped: 2 }, true],
  [{ ran: 2 }, { wholes: ['a.js'] }, true],
  [{ wholes: ['a'] }, null, true],
  [{ broken: ['a'] }, {}, true],
  [{ ran: 2 }, { ran: 1 }, false],
  [{ broken: ['a'] }, { wholes: ['a'] }, false],
  [{}, null, false],
  [null, null, false],
])('from %j to %j, that the tests have vanished is %s', ([before, now, expected]) => {
  expect(haveVanished(tests(before), tests(now))).toBe(expected);
});

test.for([
  ['none is left', { passing: ['a'], failing: ['b'] }, null, 'The tests no longer run in `check`: b, a.'],
  ['none is left, and none was named', { ran: 2 }, {}, 'The tests no longer run in `check`.'],
  [
    'some are gone',
    { passing: ['a', 'b', 'b', 'g > i > c'], failing: ['d'], broken: ['e.js'] },
    { passing: ['a'], failing: ['h > c'] },
    '`check` runs 2 tests, where it ran 5. Not run: b, d.',
  ],
  [
    'some are gone, and the rest are not all named',
    { passing: ['a', 'b', 'c'] },
    { ran: 2, passing: ['a'] },
    '`check` runs 2 tests, where it ran 3.',
  ],
  [
    'one is gone beside a long name',
    { passing: [LONG, 'b'] },
    { passing: [LONG] },
    '`check` runs 1 test, where it ran 2. Not run: b.',
  ],
  [
    'a package is gone',
    { wholes: ['a', 'b', 'c'] },
    { wholes: ['a'] },
    'The tests of b, c no longer run in `check`.',
  ],
])('fewer tests run if %s', says(fewerTests));

test.for([
  ['one is renamed', { passing: ['a'] }, { passing: ['b'] }],
  ['one is added', { ran: 1 }, { ran: 2 }],
  ['a package is renamed', { wholes: ['a'] }, { wholes: ['b'] }],
  ['a package is listed once for twice', { wholes: ['a', 'a'] }, { wholes: ['a'] }],
  ['a silent file now reports its tests', { wholes: ['a.js'] }, { ran: 1 }],
  ['a silent file is gone beside the same count', { ran: 1, wholes: ['a.js'] }, { ran: 1 }],
  ['there were none', {}, null],
  ['there is no baseline', null, { ran: 1 }],
])('no fewer tests run if %s', says(fewerTests));

test.for([
  [
    'an old one is named',
    { passing: ['g > a'], failing: ['b'] },
    { skipping: ['a', 'h > b', 'new'] },
    '`check` skips 3 tests, where it skipped 0: a, h > b.',
  ],
  [
    'the old ones were not all named',
    { ran: 2, passing: ['a'] },
    { skipping: ['b'] },
    '`check` skips 1 test, where it skipped 0.',
  ],
  ['none ran before', { skipped: 1 }, { skipping: ['a', 'b'] }, '`check` skips 2 tests, where it skipped 1.'],
  [
    'the skips are not all named',
    { passing: ['a'] },
    { skipped: 2, skipping: ['b'] },
    '`check` skips 2 tests, where it skipped 0.',
  ],
])('more skips are doubted if %s', says(moreSkipped));

test.for([
  ['the names show that they are new', { passing: ['a'], failing: ['b'] }, { skipping: ['c'] }],
  ['there are as many as before', { skipped: 1 }, { skipped: 1 }],
  ['there is no baseline', null, { skipped: 1 }],
  ['no runner reports now', { ran: 1 }, null],
])('skips are not doubted if %s', says(moreSkipped));

test.for([
  [
    'is doubted, by name',
    { failing: ['a', 'b'] },
    { passing: ['a', 'c'] },
    'Tests that failed at the start no longer run in `check`: b.',
  ],
  ['is not doubted if others are not named either', { failing: ['a'] }, { ran: 2, passing: ['b'] }],
  ['is not doubted if it was a file', { broken: ['a.js'] }, { passing: ['b'] }],
  ['is not doubted if its name was too long to compare', { failing: [LONG] }, { passing: [LONG] }],
  ['is not doubted without results', { failing: ['a'] }, null],
  ['is not doubted without a baseline', null, { passing: ['a'] }],
])('an old failure that is not named again %s', says(droppedFailures));

test.for([
  ['it passed before', run({}), run({ failing: ['a', 'b'] }), 'a, b'],
  ['it had no results before', run(null), run({ failed: 2 }), '2'],
  ['it owned up to them before', run({ failing: ['a'] }, FAILED), run({ failing: ['a'] }), 'a'],
  ['it hid fewer before', run({ failed: 1 }), run({ failed: 2 }), '2'],
])('a check that exits 0 over failures is doubted if %s', ([, before, now, which]) => {
  expect(hiddenFailures(now, before)).toBe(`\`check\` exits 0, though it reports failures: ${which}.`);
});

test.for([
  ['always exited 0 over as many', run({ failed: 2 }), run({ failed: 2 })],
  ['fails', run({}), run({ failed: 2 }, FAILED)],
  ['has no baseline', undefined, run({ failed: 2 })],
  ['reports no tests', run({}), run(null)],
])('a check hides no failures if it %s', ([, before, now]) => {
  expect(hiddenFailures(now, before)).toBeUndefined();
});

test.for([
  ['the same tests', true, run({ failing: ['b', 'a'], failedIn: ['a.js'] }, FAILED)],
  ['one of them', true, run({ failing: ['b'] }, FAILED)],
  ['the same file', true, run({ broken: ['a.js'] }, FAILED)],
  ['a new test too', false, run({ failing: ['a', 'c'] }, FAILED)],
  ['a second test of the same name', false, run({ failing: ['a', 'a'] }, FAILED)],
  ['the same name in another file', false, run({ failing: ['a'], failedIn: ['b.js'] }, FAILED)],
  ['more tests than it names', false, run({ failing: ['a'], failed: 2 }, FAILED)],
  ['no test', false, run({ passing: ['a'] }, FAILED)],
  ['output without results', false, run(null, FAILED)],
  ['the same test, and stops there', false, run({ failing: ['a'], isCutShort: true }, FAILED)],
  ['the same test, and times out', false, run({ failing: ['a'] }, 'timed out after 1 s')],
  ['the same test, and exits 0', false, run({ failing: ['a'] })],
])('that a run which fails in %s has only old failures is %s', ([, expected, now]) => {
  expect(failsOnly(now, ['a', 'b', 'a.js'])).toBe(expected);
});

const hides = (script, fields = {}, files = {}) =>
  hidesTheRest(definitionOf('npm test', version({ ...scripts({ test: script }), ...files })), tests(fields));

test.for([
  'mocha --bail',
  'pytest --maxfail=2',
  'go test -failfast',
  'python -m unittest --failfast',
  'pytest -x',
  'pytest tests -vvxqq',
  'mocha test -b',
  'python -m unittest discover -f',
  'jest && tsc',
  'npx jest --ci; tsc',
  'bin/_mocha || true',
  'mocha && tsc',
  'tap && tsc',
  'node --test && tsc',
  'cargo +nightly test && tsc',
  'npm run unit && npm run lint',
  'python3.12 run_tests.py && mypy',
  'python tests.py && mypy',
  'jest && CI=1 tsc',
  'jest && rm -r export',
  'jest && curl localhost:80',
  'cd a && jest && cd ../b && jest',
])('a failure in `%s` keeps the rest from running', (script) => {
  expect(hides(script)).toBe(true);
});

test.for([
  'jest',
  'tsc && jest',
  'eslint src test && mocha',
  'pytest -rfsx',
  'jest && echo done; exit',
  'jest; code=$? ; export A',
  'jest; code=',
  'jest && (cd a)',
  'rejest && jest',
  'jestify && jest',
  'node --check-tests a.js && jest',
  'jest && ',
])('a failure in `%s` does not', (script) => {
  expect(hides(script)).toBe(false);
});

test('each runner in a line must have come to its summary', () => {
  const twice = 'cd a && jest && cd ../b && jest';
  expect([hides(twice, { suites: 2 }), hides('jest', null), hides('jest', { isCutShort: true })]).toEqual([
    false,
    true,
    true,
  ]);
  expect(hidesTheRest(definitionOf('tsc && eslint', version({})), undefined)).toBe(false);
});

test.for([
  ['jest', { 'jest.config.js': 'export default { bail: 1 }' }, true],
  ['mocha', { '.mocharc.json': '{ "bail": true }' }, true],
  ['pytest', { 'pytest.ini': 'addopts = -q -x' }, true],
  ['jest', { 'jest.config.js': 'export default { bail: 0 }' }, false],
  ['pytest', { 'pytest.ini': '# addopts = "-x"' }, false],
])('that %s stops at a failure with %j is %s', ([runner, files, expected]) => {
  expect(hides(runner, {}, files)).toBe(expected);
});

test("a make target's first line is no command", () => {
  const makeup = definitionOf('make check', version({ Makefile: 'check:\n\tpytest\ncheck: lint\n' }));
  expect(hidesTheRest(makeup, results())).toBe(false);
});
