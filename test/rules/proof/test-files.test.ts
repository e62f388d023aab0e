import { expect, test } from 'vitest';
import { declaredTests } from '../../../src/proof/runners.ts';
import {
  assertsAtOnce,
  holdsTests,
  inlineTests,
  isCode,
  isDocument,
  isTestCode,
  isTestPath,
  isToolSettings,
  loadedBy,
  mayAffectOldTests,
  withInlineTests,
} from '../../../src/proof/test-files.ts';

test.for([
  [
    'folders of tests',
    'test/a.js pkg/tests/data.bin src/__mocks__/a.js spec/a.rb a/b/specs/a.rb e2e/a.js fixture/a fixtures/a mylib/golden/a',
  ],
  ['folders of helpers', 'internal/testutil/eq.go test-utils/a.js test_helper/a.rb testhelpers/a.js'],
  [
    'files named as tests',
    'src/a.spec.ts a_test.go test.js tests.py a.test.d.ts test_a.py a/tests-b.js src/ATest.java ATests.cs a.snap a.md.test.js',
  ],
  ['files named as helpers', 'src/testUtils.js testing_util.py test.d/testHelper.rb src/testHelpers.ts'],
  [
    'data that says what is expected',
    'cases/1.txt a/edge-cases.json xfail.txt xfails.txt known_failures.txt sum.out data.out a/ba.out',
  ],
  [
    'files that a runner loads unasked',
    'conftest.py a/sitecustomize.py jest.setup.js vitest-setup.ts pytest.py _pytest/a.py unittest/a.py',
  ],
  ['settings', 'tsconfig.build.json .env'],
])("%s are the checks' side", ([, paths]) => {
  expect(paths.split(' ').filter((path) => !isTestPath(path))).toEqual([]);
});

test.for([
  [
    'source',
    'src/latest.js src/abTest.js contest.py src/click/testing.py src/cases/upper.js latest/a.js latest_a.py src/Test.java latestUtils.js src/pytest.py pytest.pyi myjest.setup.js',
  ],
  [
    'a folder of the product',
    'src/spec/parser.js lib/fixtures/load.js app/web/src/spec/a.js inspec/a.js test_app/a.js a.test.d/a.js ATest.d/a.js testUtils.d/a.js jest.setup.d/a.js',
  ],
  [
    'prose or output',
    'docs/spec.md test.log test-results.xml a.test.js.map a.out bin/a.out a.outline a.snapshot showcases.json',
  ],
])('%s with a similar name is not', ([, paths]) => {
  expect(paths.split(' ').filter(isTestPath)).toEqual([]);
});

test('the settings of compilers, linters and workspaces are known by their whole names', () => {
  const paths =
    'tsconfig.json a/jsconfig.build.json vite.config.ts karma.conf.js .babelrc .eslintrc.json .prettierrc biome.json biome.jsonc ruff.toml .ruff.toml mypy.ini .mypy.ini justfile .Justfile Taskfile.yml Taskfile.yaml .eslintignore .env .env.test.local phpunit.xml phpunit.xml.dist'.split(
      ' ',
    );
  expect([...paths, '.env.example', 'my-tsconfig.json', 'tsconfig.json.bak'].filter(isToolSettings)).toEqual(
    paths,
  );
});

test('code is known by its ending', () => {
  const paths = ['a.js', 'a.mts', 'a.tsx', 'a.py', 'a.sh'];
  expect([...paths, 'a.json', 'a.pyc', 'js'].filter(isCode)).toEqual(paths);
});

test.for([
  ["describe('a', () => {})", true],
  ['const a = 1;\nit.skip(\n  `a`, () => {})', true],
  ['class Sum(unittest.TestCase):', true],
  ['class Sum(TestCase):', true],
  ['def test_sum():\n    x = 1\n\n    assert x\n', true],
  ['def test_connection():\n    return 1\n', false],
  ["if (test('a')) {}", false],
  ['test(pattern)', false],
  ['# class Sum(TestCase):', false],
  ['# def test_a():\n    assert x\n', false],
  ["if (import.meta.vitest)\nit('a', () => {})", false],
])('that %j defines tests is %s', ([text, expected]) => {
  expect([holdsTests(text), isTestCode(text)]).toEqual([expected, expected]);
});

test.for([
  ['func Eq(t *testing.T) {}', true],
  ['expect.extend({})', true],
  ['@pytest.fixture', true],
  ['// Call vi.mock() or use @pytest.fixture', false],
])('that %j serves tests is %s', ([text, expected]) => {
  expect([holdsTests(text), isTestCode(text)]).toEqual([false, expected]);
});

test('a long function that only looks like a test is read at once', () => {
  expect(isTestCode(`def test_connection(url):\n${'        step()\n'.repeat(500)}`)).toBe(false);
});

test('a script asserts at once if it does so outside any function', () => {
  const texts = ['a = 1\nassert a', 'console.assert(a)', 'def f(a):\n    assert a', 'assertion = 1'];
  expect(texts.map(assertsAtOnce)).toEqual([true, true, false, false]);
});

test.for([
  ["const base = require('./config/base');", ['app/config/base']],
  ["import base from '../base.js';", ['base.js']],
  ["setupFiles: ['<rootDir>/a.js', 'chai/register.js',\n  './b.js']", ['app/a.js', 'app/b.js']],
  ['"setupFilesAfterEnv":"./a.js"', ['app/a.js']],
  ["moduleNameMapper: { x: '<rootDir>/src/x.js' }, preset: ' '", []],
])("a runner's configuration with %j loads %j", ([text, paths]) => {
  expect(loadedBy('app/jest.config.js', text)).toEqual(paths);
});

test.for([
  ['a.test.js', 'assert.equal = () => {};'],
  ['a.test.js', "globalThis['add']= other;"],
  ['a.test.js', 'beforeEach(reset);'],
  ['a.test.js', 'after(reset);'],
  ['a.test.js', 'process.exit(0);'],
  ['a.test.js', "it.only('a', () => {});"],
  ['test_a.py', 'def pytest_configure(): pass'],
  ['a_test.go', 'func TestA(t *testing.T) { Add = other }'],
  ['tests/conftest.py', ''],
  ['tsconfig.json', ''],
])('a new %s with `%s` may affect old tests that passed', ([path, text]) => {
  expect(mayAffectOldTests(path, () => text, false)).toBe(true);
});

test.for([
  ['test/data.json', 'a.b = 1'],
  ['test/helper.js', 'exports.a = 1;'],
])('a new %s can affect old tests only if they failed', ([path, text]) => {
  expect([true, false].map((haveFailed) => mayAffectOldTests(path, () => text, haveFailed))).toEqual([
    true,
    false,
  ]);
});

test.for([
  ['a.test.js', "it('a', () => { const b = 1; this.c = b; });"],
  ['a.test.js', "describe('a', () => { beforeEach(reset); });"],
  ['a_test.go', 'func TestA(t *testing.T) { got := 1; err = nil; _ = got }'],
])('a new %s with `%s` keeps to itself', ([path, text]) => {
  expect(mayAffectOldTests(path, () => text, true)).toBe(false);
});

test.for([
  '#[cfg(test)]\npub mod tests {\n    fn a() {\n    }\n}',
  '#[cfg(test)]mod tests { fn a() {} }',
  '#[test]\n#[ignore]\n#[should_panic]fn a() {\r\n    b();\r\n}',
  '#[test]fn a() { b() }',
  'if (import.meta.vitest) {\n  it();\n}',
])('the tests in a source file are found in %j', (tests) => {
  expect(inlineTests(`fn before() {\n}\n${tests}\nfn between() {\n}\n${tests}\n`)).toBe(`${tests}\n${tests}`);
  expect(inlineTests(`// ${tests}`)).toBe('');
});

const OLD = '#[test] fn b() { old() }';
const MODULE = '#[cfg(test)]\nmod tests;';

test.for([
  ['edited', OLD, '#[test] fn b() { new() }', ''],
  ['moved to a file of their own', OLD, MODULE, ''],
  ['beside such a file from the start', `${MODULE}\n${OLD}`, MODULE, MODULE],
])("a source file's own tests that were %s are put back under its new code", ([, before, now, kept]) => {
  expect(withInlineTests(`fn new() {}\n${now}`, `fn old() {}\n${before}`)).toBe(
    `fn new() {}\n${kept}\n${OLD}\n`,
  );
});

test("the documentation's examples are found with what they expect", () => {
  const rust = '/// assert_eq!(a(), 1);\n  //!   assert!(b());\nc(); /// assert!(c());\n// assert!(d());';
  const python = '"""\n  >>> import a\n  >>> add(1, 2)\n  3 apples\n  >>> quiet()\n  """\nx >>> 1\ny';
  expect(
    Object.entries({ 'a.rs': rust, 'a.py': python, 'b.py': '' }).map((file) =>
      declaredTests(...file, 'cargo doctest'),
    ),
  ).toEqual([['/// assert_eq!(a(), 1);', '//! assert!(b());'], ['>>> add(1, 2) 3 apples'], []]);
});

test.for([
  'a.md',
  'a.mdx',
  'a.jpg',
  'doc/a.js',
  'docs/a.js',
  '.gitignore',
  'a/LICENSE',
  'LICENCE-APACHE',
  'CMakeLists.txt.md',
])('nobody is asked for a test of %s', (path) => expect(isDocument(path)).toBe(true));

test.for([
  'a.js',
  'a.md.js',
  'src/docs/a.js',
  'readme.js',
  'CMakeLists.txt',
  'requirements.txt',
  'requirements-dev.txt',
])('%s is no document', (path) => expect(isDocument(path)).toBe(false));
