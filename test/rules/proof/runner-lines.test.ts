import { expect, test } from 'vitest';
import { results } from '../../support/proof.ts';
import { readOutput } from '../../support/runner-output.ts';

const reads = ([, text, expected]) => expect(readOutput(text)).toEqual(results(expected));

test.for([
  [
    'tests are counted from their lines if no summary follows',
    'ok 1 - a\nnot ok 12 - b\nok 13 c # SKIP later\nnot ok 14 - d # TODO\nok 15 - e # time=1.5ms',
    { passing: ['a', 'e'], failing: ['b'], skipping: ['c', 'd'] },
  ],
  [
    "tape's assertions are told apart by their tests",
    'TAP version 13\n# adds\nnot ok 1 is equal\n# subtracts 2\nits own output\nnot ok 2 is equal\nok 3 is whole',
    { passing: ['subtracts 2 (is whole)'], failing: ['adds (is equal)', 'subtracts 2 (is equal)'] },
  ],
  [
    'a number that a test of tape prints, before or after its assertions, is in no name',
    'TAP version 13\n# adds\n# Total 3\nnot ok 1 is equal\n# took 12 ms\n# subtracts\nnot ok 2 is equal',
    { failing: ['adds (is equal)', 'subtracts (is equal)'] },
  ],
  [
    "a failure's report names no test of a runner that begins with its plan",
    'TAP version 13\n# adds\nok 1 a\nTAP version 13\n1..2\nnot ok 1 b\n# AssertionError\nnot ok 2 c',
    { passing: ['adds (a)'], failing: ['b', 'c'], suites: 2 },
  ],
  [
    "other runners' comments name no test",
    'TAP version 13\n# a note\nok 1 - a\n# tests 1\n# pass 1\n# (in a.bats)\nok 1 b',
    { passing: ['a', 'b'], suites: 2 },
  ],
  ['a suite may skip all its tests', 'ok 1 - a # skip', { skipping: ['a'] }],
  [
    'a version line begins another suite',
    'ok 1 - a\nTAP version 13\nok 1 - b',
    { passing: ['a', 'b'], suites: 2 },
  ],
  [
    'the summary has the last word, and a cancelled test has failed',
    'ok 1 - a\n# tests  36\n# pass  12\n# fail 10\n# cancelled 14',
    { passing: ['a'], ran: 36, failed: 24 },
  ],
  [
    'skips that are listed and summed up count once',
    'ok 1 - a # SKIP\nok 2 - b # TODO\n# tests 2\n# skipped 1\n# todo 1',
    { skipping: ['a', 'b'] },
  ],
  [
    'skips that are only summed up count too',
    'ok 1 - a # SKIP\n# tests 22\n# skip  11\n# todo 11',
    { skipping: ['a'], skipped: 22 },
  ],
  [
    'a group is no test, and is named only if it fails',
    '# Subtest: g\n    # Subtest: h\n        not ok 1 - a\n    not ok 1 - h\n    # Subtest: i\n        ok 1 - b\n    ok 2 - i\nnot ok 1 - g\n# Subtest: c\nok 2 - c',
    { passing: ['g > i > b', 'c'], failing: ['g > h > a', 'g > h', 'g'], ran: 3, failed: 1 },
  ],
  [
    'a brace opens a group, which may be a file',
    'ok 1 - a.test.js # time=1ms {\n    ok 12 - math {\n        ok 1 - adds\n    }\n}',
    { passing: ['a.test.js > math > adds'] },
  ],
  [
    'a group ends where the next group or test stands beside it',
    '▶ g\n  ✔ a (10.25ms)\n▶ h\n  ⚠ b (1.0ms) # TODO\n✖ c (1.0ms)',
    { passing: ['g > a'], skipping: ['h > b'], failing: ['c'] },
  ],
  [
    "a test may have its group's name",
    '▶ a\n  ✔ b (1.0ms)\n  ✔ a (1.0ms)\n✔ a (1.0ms)',
    { passing: ['a > b', 'a > a'] },
  ],
  ['a group does not outlast its suite', '▶ g\nℹ tests 0\n  ✔ a (1.0ms)', { passing: ['a'], suites: 2 }],
  [
    'a file that reports no test is not counted as one',
    'ok 1 - /project/a.test.js\nnot ok 2 - b.mts\nok 3 - c.jsx # SKIP\n# tests 3\n# pass 1\n# fail 1',
    { wholes: ['a.test.js'], broken: ['b.mts'], skipping: ['c.jsx'] },
  ],
  [
    'a test or a group may be named after a file',
    'ok 1 - reads a.js\nok 2 - a.json\n# Subtest: b.js\n    ok 1 - c.js\nok 3 - b.js',
    { passing: ['reads a.js', 'a.json', 'b.js > c.js'] },
  ],
  [
    "a failure's file is noted",
    "not ok 1 - a\n  location: '/project/a.js:12:34'",
    { failing: ['a'], failedIn: ['a.js'] },
  ],
  [
    'the list of failures at the end adds only their files',
    '✖ a (1.0ms)\ntest at a.js:4:3\n\x1b[39m\n✖ a (1.0ms)',
    { failing: ['a'], failedIn: ['a.js'] },
  ],
  ['bailing out cuts the run short', 'ok 1 - a\nBail out! No database', { passing: ['a'], isCutShort: true }],
])('in TAP and node --test, %s', reads);

const JEST = '\nTests:       10 failed, 11 skipped, 12 todo, 13 passed, 46 total';
const VITEST = '\n      Tests  10 failed | 13 passed | 23 skipped (46)';

test.for([
  [
    'a failure is named once, under its file',
    `FAIL a.test.js (12.5 s)\n  ● math › adds\n  ● Console\n  ● Console logs\nFAIL a.test.js\n  ● math › adds${JEST}`,
    { failing: ['a.test.js > math > adds', 'a.test.js > Console logs'] },
  ],
  [
    "a file's time and memory are no part of its name",
    ` FAIL  b.js (120 ms, 30 MB heap size)\n  ● Test suite failed to run${JEST}`,
    { broken: ['b.js'] },
  ],
  [
    "a test's time is no part of its name",
    `  ✓ adds (12 ms)\n    √ waits (12s)\n ✔ a.js > rounds 12ms\n  ✓ takes 2 of them${JEST}`,
    { passing: ['adds', 'waits', 'a.js > rounds', 'takes 2 of them'] },
  ],
  [
    'skips and todos are named',
    `    ○ skipped adds\n  ✎ todo rounds\n ↓ a.js > b${JEST}`,
    { skipping: ['adds', 'rounds', 'a.js > b'] },
  ],
  [
    'a line that counts tests is about a file',
    ` ✓ a.js (12 tests) 3ms\n ✓ b.js (1 test)\n ↓ c.js (12 tests | 12 skipped)\n ↓ d.js (1 test | 1 skipped)${VITEST}`,
    {},
  ],
  [
    "vitest's repeated failures are named once",
    `${' FAIL  a.js > math > adds\n FAIL  b.js [ b.js ]\n'.repeat(2)}${VITEST}`,
    { failing: ['a.js > math > adds'], broken: ['b.js'] },
  ],
  [
    'errors outside the tests are a failure',
    `${VITEST}\n     Errors  12 errors`,
    { broken: ['unhandled errors'] },
  ],
  [
    'files that are left out cut the run short',
    `Test Suites: 1 failed, 10 of 12 total${JEST}`,
    { isCutShort: true },
  ],
])('in jest and vitest, %s', ([title, text, names]) =>
  reads([title, text, { ran: 23, failed: 10, skipped: 23, ...names }]),
);

const FAILS = '  0 passing (1ms)\n  1 failing\n';

test.for([
  [
    'the counts are on three lines',
    '  12 passing (34ms)\n  11 pending\n  10 failing',
    { ran: 22, failed: 10, skipped: 11 },
  ],
  [
    'a dash marks a skip, but not in the diff of a failure',
    `  - adds\n    - rounds up\n${FAILS}  - expected`,
    { skipping: ['adds', 'rounds up'], skipped: 0, ran: 1, failed: 1 },
  ],
  [
    "a failure's name runs up to a colon at a line's end",
    `${FAILS}  1) math: basics\n       deep\n         adds:\n     Error:`,
    { failing: ['math: basics > deep > adds'] },
  ],
  [
    'only the next number below the summary is a failure',
    '  1) early:\n  0 passing (1ms)\n  2 failing\n  1) a:\n  1) quoted:\n  2) b:\n  3) quoted:',
    { failing: ['a', 'b'] },
  ],
  [
    'a name that never ends does not swallow the next suite',
    `${FAILS}  1) a\nRan 2 tests in 0.1s\n  - b`,
    { ran: 3, failed: 1, skipping: ['b'], skipped: 0, suites: 2 },
  ],
  ['a hook that fails is no test', `${FAILS}  1) "after each" hook:`, { broken: ['"after each" hook'] }],
])('in mocha, %s', reads);

test.for([
  [
    'each word of the summary has its meaning',
    '== 10 failed, 20 passed, 3 skipped, 40 deselected, 5 xfailed, 6 xpassed, 17 warnings, 18 errors in 75.25s (0:01:15) ==',
    { ran: 36, failed: 28, skipped: 8 },
  ],
  [
    'marks are counted if no summary follows',
    'test_a.py ..FE [ 50%]\nsxX      [100%]',
    { ran: 5, failed: 2, skipped: 2 },
  ],
  ['marks are not counted beside a summary', '.. [100%]\n2 passed in 0.1s', { ran: 2 }],
  [
    'a failure is named once, without its message',
    'FAILED a.py::test_a[x y] - assert 1\nERROR a.py::test_a[x y]\nERROR a.py::test_b\nERROR ab.py - ImportError\nERROR ab.py\n1 error in 1s',
    { failing: ['a.py::test_a[x y]', 'a.py::test_b'], broken: ['ab.py'], ran: 0, failed: 1 },
  ],
  [
    'a subtest that fails is not counted',
    'SUBFAILED(i=1) a.py::test_a\nFAILED a.py::test_a\n2 failed in 1s',
    { failing: ['a.py::test_a'] },
  ],
  [
    '-v names the rest',
    'a.py::test_a PASSED [ 33%]\na.py::test_b SKIPPED (later)\na.py::test_c XFAIL\n1 passed, 1 skipped, 1 xfailed in 1s',
    { passing: ['a.py::test_a'], skipping: ['a.py::test_b', 'a.py::test_c'] },
  ],
  [
    '-x cuts the run short',
    '!!! stopping after 1 failures !!!\n1 passed in 1s',
    { ran: 1, isCutShort: true },
  ],
])('in pytest, %s', reads);

test.for([
  [
    'skips and expected failures have not run',
    'Ran 50 tests in 0.25s\nFAILED (failures=1, errors=2, skipped=10, expected failures=4, unexpected successes=12)',
    { ran: 36, failed: 15, skipped: 14 },
  ],
  [
    'tests are named with their class',
    "test_a (m.T) ... ok\ntest_b (m.T) ... skipped 'later'\ntest_c (m.T) ... expected failure\nERROR: test_d (m.T) (i=1)\nRan 4 tests in 1s\nFAILED (errors=1, skipped=2)",
    {
      passing: ['test_a (m.T)'],
      skipping: ['test_b (m.T)', 'test_c (m.T)'],
      failing: ['test_d (m.T) (i=1)'],
    },
  ],
  [
    'a module that cannot be loaded is no test',
    'ERROR: test_a (unittest.loader._FailedTest.test_a)\nRan 1 test in 1s\nFAILED (errors=1)',
    { broken: ['test_a'] },
  ],
])('in unittest, %s', reads);

test.for([
  [
    '-v names each test under its package',
    '=== RUN   TestA\n--- PASS: TestA (0s)\n    --- SKIP: TestA/b (0s)\n--- FAIL: TestC (0s)\nFAIL\tm/a\t0.1s',
    { passing: ['m/a > TestA'], skipping: ['m/a > TestA/b'], failing: ['m/a > TestC'] },
  ],
  [
    'each package may be verbose or not',
    '=== RUN   TestA\n--- PASS: TestA (0s)\nok  \tm/a\t0.1s\nok  \tm/b\t(cached)',
    { passing: ['m/a > TestA'], wholes: ['m/b'], suites: 2 },
  ],
  ['a package with no tests to run has not passed', 'ok  \tm/a\t0.1s [no tests to run]', {}],
  [
    'a panic breaks the package, and cuts the run short',
    '=== RUN   TestA\n--- PASS: TestA (0s)\npanic: no\nFAIL\tm/a\t0.1s',
    { passing: ['m/a > TestA'], broken: ['m/a'], isCutShort: true },
  ],
])('in go test, %s', reads);

const CARGO = '\ntest result: FAILED. 2 passed; 1 failed; 1 ignored; 0 measured; 12 filtered out';
const STOPPED = '\nerror: test failed, to rerun pass `--lib`';

test.for([
  [
    'a test is named without its line or its manner',
    `test a.rs - add (line 12) ... ok\ntest b - should panic ... ok\nm::c --- FAILED\ntest d ... ignored, slow${CARGO}`,
    { passing: ['a.rs - add', 'b'], failing: ['m::c'], skipping: ['d'] },
  ],
  ['a failure cuts the run short', CARGO + STOPPED, { isCutShort: true }],
  ['--no-fail-fast does not', `${CARGO}${STOPPED}\nerror: 12 targets failed:`, {}],
])('in cargo test, %s', ([title, text, names]) =>
  reads([title, text, { ran: 3, failed: 1, skipped: 1, ...names }]),
);

test('past 50,000 names, tests are only counted', () => {
  const { ran, passing } = readOutput('ok 1 a\n'.repeat(50_001));
  expect([ran, passing.length]).toEqual([50_001, 50_000]);
});
