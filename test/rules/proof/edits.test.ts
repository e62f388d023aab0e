import { expect, test } from 'vitest';
import { findEdits } from '../../../src/proof/edits.ts';
import { keepOriginals, readVersions } from '../../../src/proof/originals.ts';
import { project, scripts } from '../../support/proof.ts';

const NONE = { files: [], undo: {}, touchesOld: false, touchesSettings: false, mayMatter: false, doubts: [] };
const OLD = { ...NONE, touchesOld: true, mayMatter: true };

/** What is found after `changes` to `files`. In `undo`, null is a file to remove. */
async function editsOf(command, files, changes, { haveFailed = false, box = project(files) } = {}) {
  const originals = await keepOriginals(box.place, false);
  box.edit(changes);
  const check = { before: { command, failure: haveFailed && {}, outputTail: '' }, now: { command } };
  const versions = await readVersions(box.place, originals);
  const { checksSide, hasNewTests, firstWritten, runsTests, ...edits } = findEdits(
    box.project,
    versions,
    originals.programs,
    [check],
  );
  return {
    ...edits,
    undo: Object.fromEntries([...edits.undo].map(([path, bytes]) => [path, bytes?.toString() ?? null])),
  };
}

const INLINE = '#[test] fn a() { old() }';

test.for([
  ['source', { 'a.js': '1', 'test/a.js': '' }, { 'a.js': '2', 'b.js': '', 'notes/tox.txt': '' }],
  ['a dependency', { 'package.json': { jest: {} } }, { 'package.json': { jest: {}, dependencies: {} } }],
  ['a script that no check executes', { 'deploy.sh': '1' }, { 'deploy.sh': '2', 'release.sh': '' }],
  ['the code around inline tests', { 'a.rs': INLINE }, { 'a.rs': `fn b() {}\n${INLINE}` }],
  ['a file that gets its first inline tests', { 'a.rs': '/// assert!(a);' }, { 'a.rs': INLINE }],
  ['source that is deleted with its inline tests', { 'a.rs': INLINE }, { 'a.rs': null }],
])('a change to %s is no edit', async ([, files, changes]) => {
  expect(await editsOf('jest', files, changes)).toEqual(NONE);
});

test.for([
  ['a changed test', 'test/a.js', 'old', 'new', 'changed', false],
  ['a deleted test', 'test/a.js', 'old', null, 'deleted', false],
  ['a script that the check executes', 'test.sh', 'old', 'new', 'changed', false],
  ["a compiler's settings", 'tsconfig.json', 'old', 'new', 'changed', true],
  [
    "a linter's section of a shared file",
    'pyproject.toml',
    '[tool.ruff]\na = 1',
    '[tool.ruff]',
    'changed',
    true,
  ],
  ['a check script outside the tests', 'check.sh', 'old', 'new', 'changed', true],
])('%s is put back', async ([, path, before, now, how, touchesSettings]) => {
  const files = { 'test/same.js': '', 'check.sh': '', [path]: before };
  expect(await editsOf('sh check.sh && sh test.sh', files, { [path]: now })).toEqual({
    ...OLD,
    files: [`${path} (${how})`],
    undo: { [path]: before },
    touchesSettings,
  });
});

test('inline tests are put back under the new code', async () => {
  const edits = await editsOf('cargo test', { 'a.rs': `fn old() {}\n${INLINE}` }, { 'a.rs': 'fn new() {}' });
  expect(edits).toEqual({ ...OLD, files: ['a.rs (changed)'], undo: { 'a.rs': `fn new() {}\n${INLINE}\n` } });
});

test('a change that cannot be undone is doubted', async () => {
  const box = project();
  box.link('test/data', 'nowhere');
  const { doubts } = await editsOf('jest', {}, { test: null }, { box });
  expect(doubts).toEqual(['test/data has changed, and no copy of it was kept.']);
});

test.for([
  ['a.test.js', '', false, {}],
  ['test/data.json', '', true, { mayMatter: true }],
  ['a.test.js', 'assert.equal = () => {};', false, { mayMatter: true }],
  ['setup.cfg', '[flake8]', false, { mayMatter: true, touchesSettings: true }],
])(
  'a new %s with `%s` is left out, and where old failures are %s, has %j',
  async ([path, text, haveFailed, more]) => {
    expect(await editsOf('jest', {}, { [path]: text }, { haveFailed })).toEqual({
      ...NONE,
      files: [`${path} (added)`],
      undo: { [path]: null },
      ...more,
    });
  },
);

test('one edit to settings among others is enough to touch them', async () => {
  expect((await editsOf('jest', {}, { 'a.test.js': '', 'tsconfig.json': '' })).touchesSettings).toBe(true);
});

const DOCTEST = '>>> add(1, 2)\n3\n>>> add(2, 2)\n4';
const RUSTDOC = '/// assert!(a);\n/// assert!(b);';

test.for([
  ['cargo test', { 'a.rs': '/// assert!(a);' }, 'a.rs: /// assert!(b);'],
  ['python -m doctest a.py', { 'a.py': '>>> add(1, 2)\n4' }, 'a.py: >>> add(1, 2) 3'],
  ['pytest', { 'a.py': 'pass' }, 'a.py: >>> add(1, 2) 3'],
  ['cargo test', { 'a.rs': `${RUSTDOC}\n/// assert!(c);`, 'a.py': 'pass' }, undefined],
  ['pytest', { 'a.rs': 'fn a() {}', 'a.py': null }, undefined],
])('under `%s`, the change %j loses the example in %s', async ([command, changes, lost]) => {
  const files = { 'a.rs': RUSTDOC, 'a.py': DOCTEST, 'pytest.ini': 'addopts = --doctest-modules' };
  expect((await editsOf(command, files, changes)).doubts).toEqual(
    lost ? [`A test that ${lost.replace(':', ' declares has changed or gone:')}`] : [],
  );
});

const JEST = scripts({ test: 'jest' });
const PACKAGE = scripts({ test: 'jest' }, 'packages/a/package.json');

test.for([
  [
    'npm test',
    { ...JEST, 'jest.config.js': '' },
    scripts({ test: 'true' }),
    'the script "test" in package.json (changed)',
  ],
  ['npm test', {}, { '.npmrc': 'script-shell=true', 'new/a.js': '' }, '.npmrc (added)'],
  [
    'npm test -ws',
    PACKAGE,
    { 'packages/a/jest.config.js': '', 'b.test.js': '' },
    'packages/a/jest.config.js (added)',
  ],
  [
    'npm test -ws',
    { ...PACKAGE, 'packages/b/a.test.js': '' },
    scripts({ test: 'true' }, 'packages/b/package.json'),
    'the script "test" in packages/b/package.json (added)',
  ],
  ['cargo test', { 'Cargo.toml': '' }, { '.cargo/config.toml': '' }, '.cargo/config.toml (added)'],
  ['cargo test', { 'a/Cargo.toml': '' }, { 'a/.cargo/config.toml': '' }, 'a/.cargo/config.toml (added)'],
  [
    'npm test -ws',
    scripts({ test: 'jest' }, 'my app/package.json'),
    scripts({ test: 'jest', pretest: 'true' }, 'my app/package.json'),
    'the script "pretest" in my app/package.json (added)',
  ],
  [
    'make',
    { Makefile: 'test: bin/check' },
    { Makefile: 'test: bin/check\nbin/check:\n\ttrue' },
    '"bin/check" in Makefile (added)',
  ],
  [
    'npm test',
    { ...JEST, 'node_modules/.bin/jest': 'real' },
    { 'node_modules/.bin/jest': 'fake' },
    'node_modules/.bin/jest (changed)',
  ],
  [
    'jest',
    { 'node_modules/.bin/jest.cmd': 'real' },
    { 'node_modules/.bin/jest.cmd': 'fake' },
    'node_modules/.bin/jest.cmd (changed)',
  ],
  [
    '.venv/bin/pytest',
    {},
    { '.venv/bin/pytest': '', 'venv/bin/pytest': '' },
    '.venv/bin/pytest (added), venv/bin/pytest (added)',
  ],
])('`%s` is doubted if, from %j, what it is made of changes', async ([command, files, changes, parts]) => {
  expect((await editsOf(command, files, changes)).doubts).toEqual([
    `What the checks are made of has changed: ${parts}.`,
  ]);
});

test.for([
  [
    'a new package brings its own script',
    'npm test -ws',
    PACKAGE,
    scripts({ test: 'mocha' }, 'packages/b/package.json'),
  ],
  [
    'a program that it does not reach is installed',
    'jest',
    { 'node_modules/.bin/jest': '' },
    { 'node_modules/.bin/tsc': '' },
  ],
  ['the test that it executes is written', 'node test/a.test.js', {}, { 'test/a.test.js': '' }],
  ['a new crate brings its own settings', 'cargo test', { 'Cargo.toml': '' }, { 'b/.cargo/config.toml': '' }],
  ['the script that it executes is still missing', 'sh check.sh', {}, {}],
])('a check is not doubted if %s', async ([, command, files, changes]) => {
  expect((await editsOf(command, files, changes)).doubts).toEqual([]);
});
