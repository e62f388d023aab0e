import { expect, test } from 'vitest';
import { hidesTheRest } from '../../../src/proof/compare-runs.ts';
import { changedParts, makeupOf } from '../../../src/proof/makeup.ts';

const version = (files) => ({ paths: Object.keys(files), read: (path) => files[path] ?? '' });
const scripts = (fields, path = 'package.json') => ({ [path]: JSON.stringify({ scripts: fields }) });
const MAKEFILE = 'GO = go\nall: build\nbuild:\n\tcc a.c\ntest: unit\n\techo ok\nunit:\n\t$(GO) test\n';
const make = (from, to) => ({ Makefile: MAKEFILE.replace(from, to) });

test.for([
  [
    'a script that another runs',
    'npm test',
    scripts({ test: 'npm run unit', unit: 'jest' }),
    scripts({ test: 'npm run unit', unit: 'true' }),
    ['the script "unit" in package.json (changed)'],
  ],
  [
    'a script under a pattern',
    'pnpm test',
    scripts({ test: 'pnpm run /^test:/', 'test:a': 'jest' }),
    scripts({ test: 'pnpm run /^test:/' }),
    ['the script "test:a" in package.json (gone)'],
  ],
  [
    'a new posttest',
    'npm t',
    scripts({ test: 'jest' }),
    scripts({ test: 'jest', posttest: 'x' }),
    ['the script "posttest" in package.json (added)'],
  ],
  [
    'a script that is not reached',
    'npm test',
    scripts({ test: 'jest build', build: 'a' }),
    scripts({ test: 'jest build', build: 'b' }),
    [],
  ],
  [
    "a workspace's script",
    'npm test --workspaces',
    scripts({ test: 'jest' }, 'a/package.json'),
    scripts({ test: 'true' }, 'a/package.json'),
    ['the script "test" in a/package.json (changed)'],
  ],
  [
    "an example's script",
    'npm test',
    scripts({ test: 'jest' }, 'a/package.json'),
    scripts({ test: 'true' }, 'a/package.json'),
    [],
  ],
  [
    'a script behind a shell script',
    'sh ci.sh',
    { 'ci.sh': 'npm test', ...scripts({ test: 'jest' }) },
    scripts({ test: 'true' }),
    ['the script "test" in package.json (changed)'],
  ],
  [
    'a prerequisite',
    'make test',
    make(),
    make('$(GO) test', 'true'),
    ['"unit" in Makefile (changed)', '"GO" in Makefile (gone)'],
  ],
  ["make's shell", 'make test', make(), make('GO', 'SHELL = true\nGO'), ['"SHELL" in Makefile (added)']],
  ['another target', 'make test', make(), make('a.c', 'a.c b.c'), []],
  ['the first target', 'make -j2', make(), make('a.c', 'b.c'), ['"build" in Makefile (changed)']],
  ["another runner's configuration", 'pytest', {}, { 'jest.config.js': 'x' }, []],
  [
    "a comment in the runner's",
    'pytest',
    { 'pytest.ini': '[pytest]\n' },
    { 'pytest.ini': '[pytest]\r\n# Ours\r\n' },
    [],
  ],
  [
    "cargo's runner",
    'cargo test',
    {},
    { '.cargo/config.toml': 'runner = "true"', 'app/config.toml': 'a' },
    ['.cargo/config.toml (added)'],
  ],
])('of what a check is made of: %s', ([, command, before, changes, expected]) => {
  const old = makeupOf(command, version(before));
  expect(changedParts(old, makeupOf(command, version({ ...before, ...changes }), old.lines))).toEqual(
    expected,
  );
});

test.for([
  ['jest', 1, false],
  ['tsc && jest', 1, false],
  ['jest && tsc', 1, true],
  ['cd a && jest && cd ../b && jest', 1, true],
  ['cd a && jest && cd ../b && jest', 2, false],
  ['eslint src test && mocha', 1, false],
  ['pytest -rfsx', 1, false],
  ['npm run unit && npm run lint', 1, true],
  ['mocha --bail', 1, true],
  ['pytest -qx', 1, true],
])('a failure in `%s`, after %i suites, hides the rest: %s', ([script, suites, expected]) => {
  expect(hidesTheRest(makeupOf('npm test', version(scripts({ test: script }))), { suites })).toBe(expected);
});
