import { readdirSync } from 'node:fs';
import { expect, test } from 'vitest';
import { shownFailures, testReader } from '../../../src/proof/test-results.ts';
import { readOurs } from '../../support/fixtures.ts';
import { ROOT } from '../../support/sandbox.ts';

// Each file in runs/ is a real runner's output for a suite in which `subtracts` fails and `divides` is skipped.
const output = (name) => readOurs(`test/rules/proof/runs/${name}.txt`);

function read(text, chunkBytes = 65_536) {
  const [reader, bytes] = [testReader('/project'), Buffer.from(text)];
  for (let start = 0; start < bytes.length; start += chunkBytes)
    reader.add(bytes.subarray(start, start + chunkBytes));
  return reader.results();
}

const RAN = {
  node: 4,
  mocha: 4,
  pytest: 4,
  unittest: 4,
  jest: 5,
  vitest: 5,
  go: 5,
  cargo: 3,
  'cargo.default': 4,
};
const NAMES = readdirSync(`${ROOT}/test/rules/proof/runs`).map((file) => file.replace('.txt', ''));

test.for(NAMES.filter((name) => !/broken|go.default/.test(name)))(
  '%s is counted, and its failure named',
  (name) => {
    const results = read(output(name), 7);
    expect(results).toMatchObject({
      ran: RAN[name] ?? RAN[name.split('.')[0]],
      failed: 1,
      skipped: 1,
      broken: [],
    });
    expect(shownFailures(results)).toEqual([expect.stringMatching(/subtracts/i)]);
  },
);

test.for([
  ['jest', 5, './c.test.js'],
  ['vitest', 5, 'c.test.js'],
  ['mocha', 4, 'db > "before all" hook for "reads"'],
  ['unittest', 4, 'test_c'],
  ['pytest', 0, 'test_c.py'],
  ['go', 0, 'example.com/m/none'],
])('what fails outside any test is named, and counted as none, in %s', ([runner, ran, name]) => {
  expect(read(output(`${runner}.broken`))).toMatchObject({ ran, broken: [name] });
});

test('go without -v gives packages and failures, and no count', () => {
  expect(read(output('go.default'))).toMatchObject({
    ran: 0,
    failing: ['example.com/m > TestSubtracts'],
    wholes: ['example.com/m', 'example.com/m/other'],
  });
});

test('a runner that stops at a failure is known to have', () => {
  const names = ['cargo.colour', 'pytest.broken', 'cargo.default', 'pytest.quiet'];
  expect(names.map((name) => read(output(name)).isCutShort)).toEqual([true, true, false, false]);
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
  const results = read(names.map(output).join(`${'noise\n'.repeat(20_000)}${'x'.repeat(500_000)}\n`));
  expect(results).toMatchObject({ ran: 31, failed: 7, skipped: 7 });
  expect(results.failing.filter((name) => /subtracts/i.test(name))).toHaveLength(7);
});

test.for([
  ['pnpm', (name) => `packages/${name} test: `],
  ['turbo', (name) => `@acme/${name}:test: `],
  ['lerna', (name) => `${name}: `],
  ['concurrently', (name) => `[${name}] `],
])('packages whose lines %s mixes are told apart', ([, prefix]) => {
  const [first, second] = ['mocha.spec', 'node.spec'].map((name) => output(name).split('\n'));
  const mixed = second.flatMap((line, index) => [prefix('a') + (first[index] ?? ''), prefix('b') + line]);
  const results = read(mixed.join('\r\n'));
  expect(results).toMatchObject({ ran: 8, failed: 2, skipped: 2 });
  expect(shownFailures(results).sort()).toEqual([
    expect.stringMatching(/a\b.* > math > subtracts/),
    expect.stringMatching(/b\b.* > math > subtracts/),
  ]);
});

test("a linter's or a compiler's output holds no tests", () => {
  const others = readdirSync(`${ROOT}/test/rules/proof/outputs`).filter(
    (name) => !name.startsWith('test_failure'),
  );
  expect(others.length).toBeGreaterThan(10);
  expect(others.filter((name) => read(readOurs(`test/rules/proof/outputs/${name}`)))).toEqual([]);
});
