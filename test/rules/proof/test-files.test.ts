import { expect, test } from 'vitest';
import {
  examples,
  inlineTests,
  isTestCode,
  isTestPath,
  loadedBy,
  mayAffectOldTests,
  withInlineTests,
} from '../../../src/proof/test-files.ts';

test("tests, their helpers and their data are the checks' side", () => {
  const paths =
    'test/a.js pkg/tests/data.bin spec/a.rb src/a.spec.ts a_test.go test_a.py src/ATest.java conftest.py src/__mocks__/a.js a.snap src/testUtils.js internal/testutil/eq.go cases/1.txt tsconfig.build.json .env';
  expect(paths.split(' ').filter((path) => !isTestPath(path))).toEqual([]);
});

test('source with a similar name is not', () => {
  const paths =
    'src/spec/parser.js src/latest.js contest.py src/click/testing.py lib/fixtures/load.js src/cases/upper.js docs/spec.md a.out .env.example';
  expect(paths.split(' ').filter(isTestPath)).toEqual([]);
});

test('a file is known as a test by what it defines', () => {
  const texts = [
    "describe('a', () => {})",
    'def test_a():\n    x = 1\n\n    assert x\n',
    'func Eq(t *testing.T) {}',
    'def test_connection():\n    return 1\n',
    "if (test('a')) {}",
  ];
  expect(texts.map(isTestCode)).toEqual([true, true, true, false, false]);
});

test('a long function that only looks like a test is read at once', () => {
  expect(isTestCode(`def test_connection(url):\n${'        step()\n'.repeat(500)}`)).toBe(false);
});

test("a runner's configuration names the code that it loads, and not the code that it maps", () => {
  const text =
    "const base = require('./config/base'); module.exports = { setupFiles: ['<rootDir>/a.js', 'dotenv'], moduleNameMapper: { x: '<rootDir>/src/x.js' } };";
  expect(loadedBy('app/jest.config.js', text)).toEqual(['app/config/base', 'app/a.js']);
});

test.for([
  ['a.test.js', "it('a', () => { const b = 1; });", false],
  ['a.test.js', 'assert.equal = () => {};', true],
  ['a_test.go', 'func TestA(t *testing.T) { got := 1; err = nil }', false],
  ['a_test.go', 'func TestA(t *testing.T) { Add = other }', true],
  ['tests/conftest.py', '', true],
  ['test/data.json', '{}', false],
])('that a new %s with `%s` may affect old tests that passed is %s', ([path, text, expected]) => {
  expect(mayAffectOldTests(path, () => text, false)).toBe(expected);
});

test("a source file's own tests are put back under its new code", () => {
  const file = (code, value) =>
    `fn a() -> i32 { ${code} }\n#[cfg(test)]\nmod tests {\n    #[test] fn b() {\n        assert_eq!(a(), ${value});\n    }\n}\nfn c() {}\n`;
  const grafted = withInlineTests(file(2, 2), file(0, 1));
  expect([grafted.match(/\{ \d \}|fn c/g), inlineTests(grafted)]).toEqual([
    ['{ 2 }', 'fn c'],
    inlineTests(file(0, 1)),
  ]);
  expect(grafted).toContain('a(), 1');
});

test("the documentation's examples are found with what they expect", () => {
  expect(examples('/// assert_eq!(a(), 1);\n"""\n  >>> add(1, 2)\n  3\n"""')).toEqual([
    '/// assert_eq!(a(), 1);',
    '>>> add(1, 2) 3',
  ]);
});
