import { expect, test } from 'vitest';
import { readLine } from '../../../src/proof/runner-format.ts';
import { newStream } from '../../../src/proof/runner-stream.ts';

// Tests and builds print what they like, so a runner's words count only as a line of their own.

const isRunners = (line) => readLine(newStream(), line);
const quoted = (line) => [line, `it printed ${line}`, `${line}, it printed`].map(isRunners);

test.for([
  'TAP version 13',
  '# tests 12',
  '# skipped 12',
  'ℹ pass 12',
  '✔ adds (1.5ms)',
  'test at a.js:12:34',
  'Tests: 12 total',
  'Tests  12 passed (12)',
  'Test Suites: 10 of 12 total',
  'Errors  1 error',
  '12 passing (3ms)',
  '12 pending',
  '12 failing',
  '12 passed in 0.5s',
  'ERROR a.py',
  '..F [100%]',
  'Ran 12 tests in 0.5s',
  'OK (skipped=12)',
])("`%s` is a runner's line, but not with words before or after it", (line) => {
  expect(quoted(line)).toEqual([true, false, false]);
});

test.for([
  '# Subtest: adds',
  'ok 1 - adds',
  'ok 1 - math {',
  'Bail out!',
  'FAIL  a.js [ a.js ]',
  'FAIL  a.js > adds',
  'PASS a.js',
  '  ● Test suite failed to run',
  '  ● adds',
  '  ✓ adds',
  '  ↓ adds',
  '  12) adds',
  '  - adds',
  '! Interrupted: 1 error',
  'FAILED a.py::test_a',
  'SUBFAILED',
  'a.py::test_a PASSED',
  'ERROR: a (unittest.loader._FailedTest.a)',
  'FAIL: test_a (m.T)',
  'test_a (m.T) ... skipped',
  '--- PASS: TestA (0s)',
  '=== RUN   TestA',
  'panic: no',
  'ok  \tm/a',
  'test result: ok. 1 passed',
  'error: test failed, to rerun',
  'error: 1 target failed:',
])("`%s` is a runner's line that may go on, but must begin the line", (line) => {
  expect(quoted(line)).toEqual([true, false, true]);
});

test.for([
  'fetching ... ok so far',
  'fetching ... FAILED twice',
  'Tests: none',
  'ok then',
  '- adds',
  '✓ built in 1s',
])("`%s` is no runner's line", (line) => expect(isRunners(line)).toBe(false));
