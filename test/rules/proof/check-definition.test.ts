import { expect, test } from 'vitest';
import { changedParts, definitionOf, mayBePart, toolSections } from '../../../src/proof/check-definition.ts';
import { scripts, version } from '../../support/proof.ts';

const partsOf = (command, files) => [...definitionOf(command, version(files)).parts.keys()];
const SCRIPTS = scripts({
  pretest: 'a',
  test: 'jest build',
  posttest: 'b',
  build: 'c',
  'unit:a': 'd',
  'unit:b': 'e',
  ci: 'npm run lint',
  lint: 'npm run ci',
});

test.for([
  ['npm test', 'pretest test posttest'],
  ['npm.cmd t', 'pretest test posttest'],
  ['npm t', 'pretest test posttest'],
  ['yarn ci', 'ci lint'],
  ['node --run build', 'build'],
  ['npm-run-all unit:*', 'unit:a unit:b'],
  ['run-s unit:**', 'unit:a unit:b'],
  ['pnpm run /^unit:/', 'unit:a unit:b'],
  ['pnpm run /^unit:.*/', 'unit:a unit:b'],
  ['concurrently "npm:build"', 'build'],
  ['npm run build -- unit/ unit:*.js src/unit:* *', 'build'],
  ['npm ls && echo build', ''],
  ['bundle build; my-npm build', ''],
])('`%s` reaches the scripts "%s"', ([command, names]) => {
  expect(partsOf(command, SCRIPTS)).toEqual(
    names
      .split(' ')
      .filter(Boolean)
      .map((name) => `the script "${name}" in package.json`),
  );
});

test.for([
  ['npm test --workspaces', true],
  ['npm test --workspace=a', true],
  ['npm test -w a', true],
  ['npm test -ws', true],
  ['yarn workspace a test', true],
  ['yarn workspaces foreach run test', true],
  ['cd a && npm test', true],
  ['npm test', false],
  ['npm test -- --reporter abcd', false],
])("that `%s` reaches a package's script is %s", ([command, expected]) => {
  const files = { 'package.json': '{}', ...scripts({ test: 'jest' }, 'a/package.json') };
  expect(partsOf(command, files)).toEqual(expected ? ['the script "test" in a/package.json'] : []);
});

test.for([
  ['npx tsc', '.npmrc .yarnrc .yarnrc.yml bunfig.toml .pnpmfile.cjs'],
  ['jest', 'jest.config.js app/jest.config.ts'],
  ['vitest', 'vitest.config.ts vitest.workspace.json'],
  ['mocha', '.mocharc.yml test/mocha.opts'],
  ['node a.js', 'node.config.json'],
  ['tox', 'pytest.ini .pytest.toml'],
  ['cargo test', '.cargo/config .cargo/config.toml'],
])('`%s` is made of %s, which no other runner is', ([command, list]) => {
  const files = Object.fromEntries(list.split(' ').map((path) => [path, 'a']));
  expect([partsOf(command, files), partsOf('go test', files)]).toEqual([list.split(' '), []]);
});

test('a file with a similar name is no configuration, and a check cannot be made of it', () => {
  const paths =
    'old.npmrc .npmrc.bak my-jest.config.js my-vitest.config.js a.mocharc.js mocha.opts.bak a.node.config.json node.config.json5 a.pytest.ini pytest.ini.bak a.tox.ini tox.ini.bak a.Cargo.toml Cargo.toml.orig app/config.toml .cargo/a.config .cargo/config.bak';
  expect(paths.split(' ').filter(mayBePart)).toEqual([]);
});

test.for([
  [
    'pytest',
    'pyproject.toml',
    '[a]\n# [pytest]\n[tool.pytest.ini_options]\nb = 1\nc = 2\n[d]\ne = 3',
    '[tool.pytest.ini_options]\nb = 1\nc = 2\n',
  ],
  ['pytest', 'tox.ini', '[pytest]\na = 1\n[tool:pytest]\nb = 2', '[pytest]\na = 1\n[tool:pytest]\nb = 2\n'],
  [
    'cargo test',
    'Cargo.toml',
    '[lib]\nlatest = 1\ndoctest = false\n  harness=false',
    'doctest = false\n  harness=false\n',
  ],
])('of a shared file, `%s` is made only of its own settings in %s', ([command, path, text, own]) => {
  expect([...definitionOf(command, version({ [path]: text })).parts]).toEqual([
    [`the settings for tests in ${path}`, { path, text: own, isEntry: false }],
  ]);
  expect(partsOf(command, { [path]: '[other]\n' })).toEqual([]);
});

test.for(['jest', 'mocha', 'ava', 'tap', 'c8', 'nyc'])(
  '%s is made of its own key in package.json',
  (runner) => {
    const files = {
      'package.json': JSON.stringify({ jest: {}, mocha: {}, [runner]: { a: 1 } }),
      'other.json': '{"jest":{}}',
    };
    expect([...definitionOf(runner, version(files)).parts]).toEqual([
      [`"${runner}" in package.json`, { path: 'package.json', text: '{"a":1}', isEntry: true }],
    ]);
    expect(partsOf(runner, { 'package.json': '{}' })).toEqual([]);
  },
);

test("a runner's configuration counts if another version of the check reaches it", () => {
  const { parts } = definitionOf('true', version({ 'jest.config.js': 'a' }), ['jest']);
  expect([...parts.keys()]).toEqual(['jest.config.js']);
});

test.for([
  ['./check', 'check'],
  ['sh -e ci.sh', 'ci.sh'],
  ['./ci.sh && bash ci.sh', 'ci.sh'],
  ['python3.12 tools/runtests.py', 'tools/runtests.py'],
  ['python verify_all.py', 'verify_all.py'],
  ['$PYTHON smoke.py', 'smoke.py'],
  ['$(NODE) grade.js', 'grade.js'],
  ['@./lint', 'lint'],
  ['packages/@a/lint', 'packages/@a/lint'],
  ['node asserts.js', 'asserts.js'],
  ['sh judges.sh', 'judges.sh'],
  ['bash compares.bash', 'compares.bash'],
  ['node scripts\\check.js', 'scripts/check.js'],
  ['node.exe .\\scripts\\\\check.js', 'scripts/check.js'],
  ['verify.cmd', 'verify.cmd'],
  ['node Asserts.JS', 'asserts.js'],
  ['cmd //c verify.cmd', 'verify.cmd'],
  ['powershell -ExecutionPolicy Bypass -File ci.ps1', 'ci.ps1'],
  ['sh works.sh', undefined],
  ['node server.js', undefined],
  ['node latest.js; node checker.js; node test-data/load.js', undefined],
  ['check; cat check.sh; shred check.sh; denode check.js', undefined],
])('`%s` executes the check script %s', ([command, script]) => {
  const files = {
    'asserts.js': 'assert(add(1, 2) === 3);',
    'judges.sh': './app | diff - out',
    'compares.bash': 'a=$(./app)\n[ "$a" = 3 ]\n',
    'works.sh': '[ -d out ] || mkdir out\nwhile [ -f lock ]\ndo sleep 1; done',
    'server.js': 'check(port);',
    'verify.cmd': '@exit /b 1',
  };
  expect(definitionOf(command, version(files)).scripts).toEqual(script ? [script] : []);
});

test.for([
  ['sh ci.sh', ['sh ci.sh', '\n\nnpm run build # now', 'c']],
  ['./ci', ['./ci', 'npm run build', 'c']],
  ['node ci.js', ['node ci.js']],
  ['make lint', ['make lint', 'lint:\n\tnpm run build', 'c']],
])('`%s` leads to the lines %j', ([command, lines]) => {
  const files = {
    'ci.sh': '#!/bin/sh\n  # npm test\nnpm run build # now',
    ci: 'npm run build',
    'ci.js': 'npm run build',
    Makefile: 'lint:\n\tnpm run build',
  };
  expect(definitionOf(command, version({ ...SCRIPTS, ...files })).lines).toEqual(lines);
});

test('a check may be made of scripts, manifests and configuration, and not of source or prose', () => {
  const parts =
    'deploy.sh a.bash bin/check verify.py a/package.json Makefile a/rules.mk .npmrc setup.cfg Cargo.toml'.split(
      ' ',
    );
  expect(
    [...parts, 'src/a.js', 'checks.md', 'LICENSE', 'a.shtml', 'package-lock.json'].filter(mayBePart),
  ).toEqual(parts);
});

test.for([
  [
    'a/package.json',
    '{"name":"a","jest":{"b":1},"eslintConfig":2,"xo":3,"workspaces":["c"]}',
    '{"b":1},2,3,["c"]',
  ],
  ['package.json', '{"name":"a"}', ''],
  ['jest.config.js', 'all of it', 'all of it'],
  [
    'pyproject.toml',
    '[tool.ruff.lint]\na = 1\nb = 2\n[project]\n# [mypy]\n[flake8]\nc = 3',
    '[tool.ruff.lint]\na = 1\nb = 2\n[flake8]\nc = 3',
  ],
  ['pyproject.toml', '[project]\nname = "a"', ''],
  ['a.js', '[mypy]\n', ''],
])('what %s says to tools is found in %j', ([path, text, expected]) => {
  expect(toolSections(path, text)).toBe(expected);
});

const madeOf = (texts) => ({ parts: new Map(Object.entries(texts).map(([name, text]) => [name, { text }])) });
const changesOf = (before, now) =>
  changedParts(madeOf(before), madeOf(now)).map(({ name, change }) => `${name} (${change})`);

test('a part may be changed, gone or added', () => {
  expect(changesOf({ a: '1', b: '1', c: '1' }, { a: '1', b: '2', d: '' })).toEqual([
    'b (changed)',
    'c (gone)',
    'd (added)',
  ]);
});

test.for([
  ['a b', ' a \r\n\t b\n', false],
  ['a b', '# One\na\n  // Two\n; Three\nb', false],
  ['a b', 'ab', true],
  ['a; b', 'a; c', true],
])('that %j has changed in %j is %s', ([before, now, expected]) => {
  expect(changesOf({ a: before }, { a: now })).toEqual(expected ? ['a (changed)'] : []);
});
