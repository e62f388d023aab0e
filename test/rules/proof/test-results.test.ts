import { readdirSync, readFileSync } from 'node:fs';
import { expect, onTestFinished, test, vi } from 'vitest';
import { plainText } from '../../../src/base/text.ts';
import { excerptOf } from '../../../src/loop/excerpt.ts';
import { fewerTests, fixedTests, ranNoTests } from '../../../src/proof/compare-runs.ts';
import { failureKeys, shownFailures, testReader } from '../../../src/proof/test-results.ts';
import { results } from '../../support/proof.ts';
import { readOutput } from '../../support/runner-output.ts';

// Each file in runs/ is a real runner's output for a suite in which `subtracts` fails and `divides` is skipped.
const output = (name) => readFileSync(`${import.meta.dirname}/runs/${name}.txt`, 'utf8');

const RAN = {
  jest: 5,
  vitest: 5,
  go: 5,
  cargo: 3,
  'cargo.default': 4,
};
const NAMES = readdirSync(`${import.meta.dirname}/runs`).map((file) => file.replace('.txt', ''));

test.for(NAMES.filter((name) => !/broken|passing|params|go.default|gradle/.test(name)))(
  '%s is counted, and its failure named',
  (name) => {
    const tests = readOutput(output(name), 7);
    expect(tests).toMatchObject({
      ran: RAN[name] ?? RAN[name.split('.')[0]] ?? 4,
      failed: 1,
      skipped: 1,
      broken: [],
    });
    expect(shownFailures(tests)).toEqual([expect.stringMatching(/subtracts/i)]);
  },
);

test.for([
  ['jest', 5, './c.test.js'],
  ['vitest', 5, 'c.test.js'],
  ['mocha', 4, 'db > "before all" hook for "reads"'],
  ['unittest', 4, 'test_c'],
  ['pytest', 0, 'test_c.py'],
  ['go', 0, 'example.com/m/none'],
  ['ava', 4, 'test/broken.js'],
  ['rspec', 0, './spec/broken_spec.rb'],
])('what fails outside any test is named, and counted as none, in %s', ([runner, ran, name]) => {
  expect(readOutput(output(`${runner}.broken`))).toMatchObject({ ran, broken: [name] });
});

test.for(NAMES.filter((name) => name.endsWith('.passing')))(
  '%s has mended its failure, and lost no test',
  (name) => {
    const [before, now] = [readOutput(output(name.replace('passing', 'default'))), readOutput(output(name))];
    expect([failureKeys(now), fewerTests('check', before, now)]).toEqual([[], undefined]);
    expect(fixedTests({ failure: {}, tests: before }, { tests: now })).toEqual([
      expect.stringMatching(/subtracts/i),
    ]);
  },
);

test.for(['deno', 'dotnet', 'gradle', 'jasmine', 'maven', 'nextest', 'phpunit', 'playwright'])(
  'tests that %s cannot load or compile leave no count',
  (runner) => expect(readOutput(output(`${runner}.broken`))).toBeUndefined(),
);

test.for([
  ['bun', { broken: ['Unhandled error between tests'] }],
  ['ctest', { failing: ['broken'] }],
])('%s takes a file that does not load for a failed test', ([runner, names]) => {
  expect(readOutput(output(`${runner}.broken`))).toMatchObject({ ran: 5, failed: 1, ...names });
});

test('Gradle counts only when it fails, so its counts are not used', () => {
  expect(readOutput(output('gradle.default'))).toMatchObject({ ran: 0, failing: ['CalcTest > subtracts()'] });
  expect(readOutput(output('gradle.passing'))).toMatchObject({ ran: 0, wholes: [':test'] });
});

test('neither are those of `mvn -q`', () => {
  expect(readOutput(output('maven.batch').replace(/^.*\[INFO\].*\n/gm, ''))).toBeUndefined();
});

test("a Playwright run in which every test fails is read, and a test's line is no part of its name", () => {
  expect(readOutput(output('playwright.line').replace(/.*passed.*/, ''))).toMatchObject({
    ran: 1,
    failing: ['tests/calc.spec.js > calc > subtracts'],
  });
});

test('under -rs, pytest names its failures only in the titles of their reports', () => {
  expect(readOutput(output('pytest.rs-params')).failing).toEqual([
    'TestCalc.test_subtracts',
    'test_subtracts[5-3-2]',
  ]);
});

test.for([
  'ok  \texample.com/m\t0.002s [no tests to run]',
  'testing: warning: no tests to run\nPASS\nok  \texample.com/m\t0.002s',
  '?   \texample.com/m\t[no test files]',
  '==== no tests ran in 0.87s ====',
  'Test project /project/build\nNo tests were found!!!',
  '0 examples, 0 failures',
  'PHPUnit 9.6.7 by Sebastian Bergmann and contributors.\nNo tests executed!',
  '> Task :test NO-SOURCE',
  'No test is available in /project/a.dll.',
])('%j is a run of no tests', (text) => expect(ranNoTests({ tests: readOutput(text) })).toBe(true));

// In some of the suites, the assertion's message is "no".
const CAUSE = /\bno\b|expected|Expected|assert|Assert|Difference|_test\.go:\d/;

test.for(NAMES.filter((name) => !/broken|passing|ctest.default/.test(name)))(
  'six lines of %s hold the assertion, however much follows it',
  (name) => {
    const text = `${'a line of a log\n'.repeat(50)}${plainText(output(name))}${'a counter\n'.repeat(50)}`;
    expect(excerptOf(excerptOf(text, 40).join('\n'), 6).join('\n')).toMatch(CAUSE);
  },
);

test('go without -v gives packages and failures, and no count', () => {
  expect(readOutput(output('go.default'))).toMatchObject({
    ran: 0,
    failing: ['example.com/m > TestSubtracts'],
    wholes: ['example.com/m', 'example.com/m/other'],
  });
});

test('a runner that stops at a failure is known to have', () => {
  const names = ['cargo.colour', 'pytest.broken', 'cargo.default', 'pytest.quiet'];
  expect(names.map((name) => readOutput(output(name)).isCutShort)).toEqual([true, true, false, false]);
});

test.for([
  ['1 skipped, 2 passed, 2 of 3 total', false],
  ['3 failed, 1 skipped, 2 passed, 5 of 6 total', false],
  ['1 failed, 1 of 6 total', true],
  ['1 failed, 1 skipped, 1 of 6 total', true],
])("jest's `Test Suites: %s` is cut short: %s", ([suites, isCutShort]) => {
  expect(readOutput(`Test Suites: ${suites}\nTests:       1 passed, 1 total`)).toMatchObject({ isCutShort });
});

test.for([
  ['test_x[1 - 2]', " - AssertionError: assert '1 - 2' == '[0] - 1'"],
  ['test_x[3 - 4]', ''],
  ['test_x[a long one, cut with its line', ''],
  ['test_x[a::b - c]', ' - assert 0'],
  ['test_y', ' - assert [1] - [2]'],
  ['TestK::test_z', ' - assert 0'],
])("pytest's %s is named whole, without its message", ([id, message]) => {
  expect(readOutput(`FAILED test_a.py::${id}${message}\n1 failed in 1.46s`).failing).toEqual([
    `test_a.py::${id}`,
  ]);
});

test('suites in one command are added up, however much is printed between them', () => {
  const names = [
    'node.tap',
    'jest.default',
    'vitest.tap',
    'pytest.quiet',
    'mocha.spec',
    'go.verbose',
    'unittest.default',
  ];
  const tests = readOutput(names.map(output).join(`${'noise\n'.repeat(2000)}${'x'.repeat(500_000)}\n`));
  expect(tests).toMatchObject({ ran: 31, failed: 7, skipped: 7 });
  expect(tests.failing.filter((name) => /subtracts/i.test(name))).toHaveLength(7);
});

test.for([
  ['pnpm', (name) => `packages/${name} test: `],
  ['turbo', (name) => `@acme/${name}:test: `],
  ['lerna', (name) => `${name}: `],
  ['concurrently', (name) => `[${name}] `],
  ['yarn', (name) => `➤ YN0000: [@acme/${name}]: `],
  ['docker compose', (name) => `${name}-1  | `],
])('packages whose lines %s mixes are told apart', ([, prefix]) => {
  const [first, second] = ['mocha.spec', 'node.spec'].map((name) => output(name).split('\n'));
  const mixed = second.flatMap((line, index) => [prefix('a') + (first[index] ?? ''), prefix('b') + line]);
  const tests = readOutput(mixed.join('\r\n'));
  expect(tests).toMatchObject({ ran: 8, failed: 2, skipped: 2 });
  expect(shownFailures(tests).sort()).toEqual([
    expect.stringMatching(/a\b.* > math > subtracts/),
    expect.stringMatching(/b\b.* > math > subtracts/),
  ]);
});

test("a linter's or a compiler's output holds no tests", () => {
  const others = readdirSync(`${import.meta.dirname}/outputs`).filter(
    (name) => !name.startsWith('test_failure'),
  );
  expect(others.length).toBeGreaterThan(10);
  expect(others.filter((name) => readOutput(readFileSync(`${import.meta.dirname}/outputs/${name}`)))).toEqual(
    [],
  );
});

test.for([
  ['[web] ', 'web > adds'],
  ['apps/web test:unit: ', 'apps/web test:unit > adds'],
  ['web-1 | ', 'web-1 > adds'],
])('behind `%s`, a test is named `%s`', ([prefix, name]) => {
  expect(readOutput(`${prefix}ok 1 - adds`)).toEqual(results({ passing: [name] }));
});

test.for([
  ['behind a sentence', 'the server said this: ok 1 - adds'],
  ['without a result', 'panic: no\n  ✓ compiled'],
])("a runner's words %s are no suite", ([, text]) => {
  expect(readOutput(text)).toBeUndefined();
});

test('a package that reports no suite adds no names, and one that stops early cuts the whole run short', () => {
  expect(readOutput('[a]   ✓ compiled\n[b] ok 1 - adds\n[b] Bail out!\n[c] ok 1 - adds')).toEqual(
    results({ passing: ['b > adds', 'c > adds'], suites: 2, isCutShort: true }),
  );
});

test('a carriage return ends a line, and spaces at its end mean nothing', () => {
  expect(readOutput('running\rok 1 - adds  \r\n').passing).toEqual(['adds']);
});

test.for([100, 65_536])('only the first 1,000 characters of a line are read, in chunks of %i', (bytes) => {
  expect(readOutput(`ok 1 - ${'a'.repeat(2000)}\n`, bytes).passing).toEqual(['a'.repeat(993)]);
});

test("a secret in a test's name is hidden", () => {
  vi.stubEnv('JIRA_PAT', 'hunter22');
  onTestFinished(vi.unstubAllEnvs);
  expect(readOutput('not ok 1 - signs in with hunter22').failing).toEqual(['signs in with [JIRA_PAT]']);
});

test('a person is shown each failure once, shortened, and without the groups that failed through it', () => {
  const failing = ['g > h > a', 'g > h', 'g', 'b', 'b', 'c'.repeat(300)];
  expect(shownFailures(results({ failing, broken: ['d.js'] }))).toEqual([
    'g > h > a',
    'b',
    `${'c'.repeat(199)}…`,
    'd.js',
  ]);
});

test("a run's failures are known by their names and files, and output without tests has none", () => {
  expect(failureKeys(results({ failing: ['a'], broken: ['b.js'], failedIn: ['a.js'] }))).toEqual([
    'a',
    'b.js',
    'a.js',
  ]);
  expect(failureKeys(undefined)).toEqual([]);
});

test("a test that is named by its path has one name in any folder of Windows, with TAP's doubled backslashes too", () => {
  const failingIn = (folder, path) => {
    const reader = testReader(folder);
    reader.add(Buffer.from(`TAP version 13\nnot ok 1 - ${path}\n1..1\n`));
    return shownFailures(reader.results());
  };
  expect([
    failingIn('C:\\app', String.raw`C:\\app\\test\\a.js`),
    failingIn('D:\\copy\\app', 'D:/copy/app/test/a.js'),
  ]).toEqual([['test/a.js'], ['test/a.js']]);
});
