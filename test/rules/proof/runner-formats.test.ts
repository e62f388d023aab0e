import { expect, test } from 'vitest';
import { RUNNERS } from '../../../src/proof/runners.ts';
import { readOutput } from '../../support/runner-output.ts';

// The suites in runs/ have five tests. These are their lines as a suite of one test, or of hundreds, has them.
// «…» marks the name or the counts. A line that ends in … may go on, and any other must end there.
const LINES = {
  nextest: {
    begins: ['    Starting 120 tests across 14 binar…', ' Starting 1 test across 1 binar…'],
    summary: [
      '     Summary [   0.01s] 20/120 tests run: «19 passed, 1 failed»…',
      ' Summary [1s] 1 test run: «1 passed»…',
    ],
    passing: ['        PASS [   0.004s] «calc adds»…', '  TRY 12 LEAK [   0.004s] ( 12/120) «calc adds»…'],
    failing: ['        FAIL [   0.004s] «calc adds»…', '     SIGSEGV [   0.004s] ( 12/120) «calc adds»…'],
    cutShort: ['  Cancelling due to test failure…', '   Canceling due to test failure…'],
  },
  ctest: {
    begins: ['Test project C:…', 'Test project /…'],
    summary: ['100% tests passed…', 'No tests were found…'],
    passing: [' 12/120 Test  #12: «adds» .......   Passed…'],
    skipping: [' 12/120 Test  #12: «adds» .......***Not Run (Disabled)…'],
    failing: [' 12/120 Test  #12: «adds» .......Subprocess aborted***…'],
  },
  'mvnw?': {
    begins: ['[INFO] Results:'],
    summary: ['[WARNING] «Tests run: 120, Failures: 0»…'],
    'list.after': ['[ERROR] Errors:'],
    'list.failing': ['[ERROR]   «CalcTest.adds»:12…'],
  },
  'gradlew?': {
    summary: ['> Task :app:testDebugUnitTest FAILED', '> Task :integrationTest SKIPPED'],
    whole: ['> Task «:app:testDebugUnitTest»', '> Task «:integrationTest» FROM-CACHE'],
    failing: ['«CalcTest > adds()» FAILED'],
  },
  dotnet: {
    summary: [
      'Passed!  - «Failed: 0, Passed: 120», Duration: 12 ms…',
      'Test summary: «total: 120, failed: 0»…',
      'Total tests: …',
      'No test matches…',
    ],
    counts: ['     «Passed: 120»'],
    passing: ['  Passed «Calc.Adds» [< 1 ms]'],
    failing: ['  Failed «Calc.Adds» [120 ms]', '  Failed «Calc.Adds» [1 m 2 s]', 'failed «Adds» (1s 200ms)'],
  },
  rspec: {
    summary: ['«120 examples, 12 failures, 10 pending»…', '«1 example, 1 failure»…'],
    failing: ['rspec ./spec/a_spec.rb:12 # «Calc adds»…'],
    broken: ['An error occurred while loading «./spec/a_spec.rb».'],
  },
  phpunit: {
    begins: ['PHPUnit 10.5.1 by Sebastian Bergmann…'],
    summary: ['OK («120 tests, 130 assertions)»…', '«Tests: 120, Assertions: 130.»…', 'No tests executed…'],
    failing: [' ✘ «Adds»…'],
    'list.after': ['There were 12 failures:'],
    'list.failing': [
      '12) «CalcTest::testAdds with data set #10»…',
      '1) «CalcTest::testAdds with data set "small"»…',
    ],
    'list.before': ['There were 12 risky tests:'],
  },
  playwright: {
    begins: ['Running 120 tests using 12 workers…', 'Running 1 test using 1 worker…'],
    summary: ['  «120 passed» (1.5s)'],
    counts: ['  «12 flaky»'],
    passing: ['  ✓   12 «a.spec.js:3:1 › adds» (120ms)', '  ok 1 «adds» (1.5s)'],
    skipping: ['  -   12 «a.spec.js:3:1 › adds»…'],
    'list.after': ['  «12 failed»'],
    'list.failing': ['    «a.spec.js:3:1 › adds» ───…'],
    cutShort: ['  12 «did not run»'],
  },
  bun: {
    begins: ['bun test v1…'],
    summary: ['Ran 120 tests across 12 files…', 'Ran 1 test across 1 file…', 'No tests found!…'],
    counts: [' «120 pass»'],
    passing: ['(pass) «calc > adds» [12.50ms]…', '✓ «adds» [1.50s]…', '(pass) «adds»…'],
    failing: ['(fail) «calc > adds» [12.50ms]…', '✗ «adds» [1.50s]…', '(fail) «adds»…'],
    broken: ['# «Unhandled error between tests»'],
  },
  deno: {
    summary: ['FAILED | «120 passed | 1 failed (12ms)»…'],
    passing: ['«adds» ... ok (120ms)'],
    skipping: ['«adds» ... ignored (10ms)'],
    failing: ['«adds» => ./a_test.ts:120:16'],
    broken: ['«./a_test.ts» (uncaught error)'],
  },
  jasmine: {
    summary: ['«120 specs, 12 failures»…', '«1 spec, 1 failure»…', 'No specs found'],
    'list.after': ['Failures:'],
    'list.failing': ['12) «calc adds»…'],
    'list.before': ['Pending:'],
  },
  ava: {
    summary: ['  120 tests passed', '  1 test passed', '  «12 tests failed»'],
    counts: ['  «12 tests skipped»'],
    skipping: ['  - [todo] «adds»…'],
    failing: ['  ✘ [fail]: «adds» Error thrown in test…', '  ✖ «adds»…'],
    broken: ['  ✘ «test/a.js» exited with a non-zero exit code…'],
    cutShort: ['  `--fail-fast` is on. At least…'],
  },
};

const CASES = Object.entries(LINES).flatMap(([program, fields]) =>
  Object.entries(fields).flatMap(([field, lines]) => lines.map((line) => [program, field, line])),
);

test.for(CASES)("%s's %s is read from %j, and not from a line that quotes it", ([program, field, marked]) => {
  const { format } = RUNNERS.find((it) => it.program === program);
  const pattern = field.split('.').reduce((part, key) => part[key], format);
  const line = marked.replace(/[«»…]/g, '');
  const [, wanted] = /«(.*)»/.exec(marked) ?? [];
  expect(line).toMatch(pattern);
  if (wanted) expect(pattern.exec(line)[1]).toBe(wanted);
  expect(` | ${line}`).not.toMatch(pattern);
  if (!marked.endsWith('…')) expect(`${line}, it printed`).not.toMatch(pattern);
});

const read = (...lines) => readOutput(lines.join('\n'));

test('tests that are counted by their names are counted once, though another suite follows', () => {
  const suite = (name) => ['Test project /build', `1/1 Test #1: ${name} ...   Passed`, '100% tests passed'];
  expect(read(...suite('a'), ...suite('b'))).toMatchObject({ ran: 2, passing: ['a', 'b'] });
});

test("Playwright's list of failures ends at its next count, and tests that did not run cut it short", () => {
  const lists = ['  1 failed', '    a.js:12:34 › adds', '  1 flaky', '    a.js:56:78 › subtracts'];
  expect(
    read('Running 4 tests using 1 worker', ...lists, '  1 did not run', '  1 passed (1s)'),
  ).toMatchObject({
    failing: ['a.js > adds'],
    isCutShort: true,
  });
});
