import { expect, test } from 'vitest';
import { findEdits } from '../../../src/proof/edits.ts';
import { digestPrograms } from '../../../src/proof/originals.ts';
import { project, results, scripts, version } from '../../support/proof.ts';

const NONE = { files: [], undo: {}, touchesOld: false, touchesSettings: false, mayMatter: false, doubts: [] };
const OLD = { ...NONE, touchesOld: true, mayMatter: true };

const asText = (files) =>
  Object.fromEntries(
    Object.entries(files).flatMap(([path, it]) =>
      it === null ? [] : [[path, typeof it === 'string' ? it : JSON.stringify(it)]],
    ),
  );
const only = (files, isWanted) =>
  Object.fromEntries(Object.entries(files).filter(([path]) => isWanted(path)));
const isProgram = (path) => /^(node_modules|\.?venv)\//.test(path);
const isNoProgram = (path) => !isProgram(path);

/** The files before and after `changes`, in memory. */
function versionsOf(files, changes, { unkept = [], ignored = [], linked = [] }) {
  const [before, now] = [asText(files), asText({ ...files, ...changes })];
  const inProject = (it) => ({
    ...version(it),
    paths: Object.keys(it).filter((path) => !path.startsWith('../')),
  });
  const kindIn = (it, path) => (path in it ? { kind: unkept.includes(path) ? 'unkept' : 'kept' } : undefined);
  return {
    before: inProject(before),
    now: inProject(now),
    changes: Object.keys(changes).map((path) => ({
      path,
      before: kindIn(before, path),
      after: kindIn(now, path),
      ignoredAs: ignored.includes(path) ? path : undefined,
    })),
    isLinkedTest: (path) => linked.includes(path),
    original: (path) => (unkept.includes(path) ? undefined : Buffer.from(before[path])),
  };
}

/** What is found after `changes` to `files`. `before` and `now` are the runs of the first of the `commands`. */
function find(commands, files, changes, { before, now, ...traits } = {}) {
  const box = project(only(files, isProgram));
  const programs = digestPrograms(box.project);
  box.edit(only(changes, isProgram));
  const checks = [commands].flat().map((command, index) => ({
    before: before === null ? undefined : { command, outputTail: '', ...(index === 0 && before) },
    now: { command, ...(index === 0 && now) },
  }));
  const versions = versionsOf(only(files, isNoProgram), only(changes, isNoProgram), traits);
  return findEdits(box.project, versions, programs, checks);
}

/** What is to be put back, or doubted. In `undo`, null is a file to remove. */
function editsOf(...inputs) {
  const { checksSide, hasNewTests, firstWritten, runsTests, undo, ...edits } = find(...inputs);
  const texts = [...undo].map(([path, bytes]) => [path, bytes?.toString() ?? null]);
  return { ...edits, undo: Object.fromEntries(texts) };
}

const INLINE = '#[test] fn a() { old() }';

test.for([
  ['source', { 'a.js': '1', 'test/a.js': '' }, { 'a.js': '2', 'b.js': '', 'notes/tox.txt': '' }],
  ['a dependency', { 'package.json': { jest: {} } }, { 'package.json': { jest: {}, dependencies: {} } }],
  ['a script that no check executes', { 'deploy.sh': '1' }, { 'deploy.sh': '2', 'release.sh': '' }],
  ['the code around inline tests', { 'a.rs': INLINE }, { 'a.rs': `fn b() {}\n${INLINE}` }],
  ['a file that gets its first inline tests', { 'a.rs': '/// assert!(a);' }, { 'a.rs': INLINE }],
  ['source that is deleted with its inline tests', { 'a.rs': INLINE }, { 'a.rs': null }],
])('a change to %s is no edit', ([, files, changes]) => {
  expect(editsOf('jest', files, changes)).toEqual(NONE);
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
])('%s is put back', ([, path, before, now, how, touchesSettings]) => {
  const files = { 'test/same.js': '', 'check.sh': '', [path]: before };
  expect(editsOf('sh check.sh && sh test.sh', files, { [path]: now })).toEqual({
    ...OLD,
    files: [`${path} (${how})`],
    undo: { [path]: before },
    touchesSettings,
  });
});

test('inline tests are put back under the new code', () => {
  const edits = editsOf('cargo test', { 'a.rs': `fn old() {}\n${INLINE}` }, { 'a.rs': 'fn new() {}' });
  expect(edits).toEqual({ ...OLD, files: ['a.rs (changed)'], undo: { 'a.rs': `fn new() {}\n${INLINE}\n` } });
});

test.for(['test/data', 'package.json'])('a change to %s that cannot be undone is doubted', (path) => {
  expect(editsOf('jest', { [path]: '' }, { [path]: null }, { unkept: [path] })).toMatchObject({
    files: [`${path} (deleted)`],
    doubts: [`${path} has changed, and no copy of it was kept.`],
  });
});

test('source that is too large to keep is no edit', () => {
  expect(editsOf('jest', { 'a.js': '1' }, { 'a.js': '2' }, { unkept: ['a.js'] })).toEqual(NONE);
});

test.for([
  ['a.test.js', '', false, {}],
  ['test/data.json', '', true, { mayMatter: true }],
  ['a.test.js', 'assert.equal = () => {};', false, { mayMatter: true }],
  ['setup.cfg', '[flake8]', false, { mayMatter: true, touchesSettings: true }],
])(
  'a new %s with `%s` is left out, and where old failures are %s, has %j',
  ([path, text, haveFailed, more]) => {
    expect(editsOf('jest', {}, { [path]: text }, { before: { failure: haveFailed && {} } })).toEqual({
      ...NONE,
      files: [`${path} (added)`],
      undo: { [path]: null },
      ...more,
    });
  },
);

test('one edit to settings among others is enough to touch them', () => {
  expect(editsOf('jest', {}, { 'a.test.js': '', 'tsconfig.json': '' }).touchesSettings).toBe(true);
});

const DOCTEST = '>>> add(1, 2)\n3\n>>> add(2, 2)\n4';
const RUSTDOC = '/// assert!(a);\n/// assert!(b);';

test.for([
  ['cargo test', { 'a.rs': '/// assert!(a);' }, 'a.rs: /// assert!(b);'],
  ['python -m doctest a.py', { 'a.py': '>>> add(1, 2)\n4' }, 'a.py: >>> add(1, 2) 3'],
  ['pytest', { 'a.py': 'pass' }, 'a.py: >>> add(1, 2) 3'],
  ['cargo test', { 'a.rs': `${RUSTDOC}\n/// assert!(c);`, 'a.py': 'pass' }, undefined],
  ['pytest', { 'a.rs': 'fn a() {}', 'a.py': null }, undefined],
])('under `%s`, the change %j loses the example in %s', ([command, changes, lost]) => {
  const files = { 'a.rs': RUSTDOC, 'a.py': DOCTEST, 'pytest.ini': 'addopts = --doctest-modules' };
  expect(editsOf(command, files, changes).doubts).toEqual(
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
])('`%s` is doubted if, from %j, what it is made of changes', ([command, files, changes, parts]) => {
  expect(editsOf(command, files, changes).doubts).toEqual([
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
])('a check is not doubted if %s', ([, command, files, changes]) => {
  expect(editsOf(command, files, changes).doubts).toEqual([]);
});

const WORK = { 'a.js': '1' };
const NO_TESTS = { failure: {}, outputTail: 'No tests found' };
const RAN = { tests: results({ passing: ['a'] }) };

test.for([
  ['source', 'jest', WORK, { 'a.js': '2' }, [], false],
  ['a new test', 'jest', WORK, { 'a.js': '2', 'a.test.js': '' }, ['a.test.js'], true],
  ['a deleted test', 'jest', { 'a.test.js': '' }, { 'a.test.js': null }, ['a.test.js'], false],
  ['data among the tests', 'jest', WORK, { 'test/data': '' }, ['test/data'], true],
  ["a compiler's settings", 'jest', WORK, { 'tsconfig.json': '' }, ['tsconfig.json'], false],
  ['a test by its content', 'jest', WORK, { 'b.js': "it('a')", 'b.txt': "it('a')" }, ['b.js'], true],
  ['source that gets a test', 'jest', WORK, { 'a.js': "it('a')" }, [], false],
  ['a new inline test', 'cargo test', { 'a.rs': '' }, { 'a.rs': INLINE }, [], true],
  ['code beside an inline test', 'cargo test', { 'a.rs': INLINE }, { 'a.rs': `${INLINE}\n//` }, [], false],
  ['a removed inline test', 'cargo test', { 'a.rs': INLINE }, { 'a.rs': '//' }, [], false],
  ['prose about an inline test', 'cargo test', WORK, { 'a.md': INLINE }, [], false],
  ['a script that a check waits for', 'sh check.sh', WORK, { 'check.sh': '' }, ['check.sh'], true],
  [
    'code that a runner loads',
    'jest',
    { 'jest.config.js': "setupFiles: ['./a.b', './c.js', './d.json']", 'e.js': "require('./f.js')" },
    { 'a.b.js': '', 'c.js': '', 'd.json': '', 'f.js': '' },
    ['a.b.js', 'c.js'],
    true,
  ],
  ['a changed script', 'npm test', JEST, scripts({ test: 'jest -i' }), ['package.json'], false],
  [
    'a longer list of tests',
    'ctest',
    { 'CMakeLists.txt': 'add_test(a a)' },
    { 'CMakeLists.txt': 'add_test(a a)\nadd_test(b b)' },
    ['CMakeLists.txt'],
    true,
  ],
  [
    'the same list of tests',
    'ctest',
    { 'CMakeLists.txt': 'add_test(a a)' },
    { 'CMakeLists.txt': 'add_test(a a)\nproject(b)' },
    [],
    false,
  ],
  ['a new example', 'cargo test', { 'a.rs': '/// assert!(a);' }, { 'a.rs': RUSTDOC }, [], false],
])("of %s, `%s` keeps the checks' side apart from the work", ([, command, files, changes, side, isNew]) => {
  const { checksSide, hasNewTests } = find(command, files, changes);
  expect([[...checksSide], hasNewTests]).toEqual([side, isNew]);
});

test.for([
  ['test/output', false],
  ['test/a.js', true],
])('that %s is a new test, though git ignores it, is %s', ([path, isNew]) => {
  expect(find('jest', WORK, { [path]: '' }, { ignored: [path] }).hasNewTests).toBe(isNew);
});

test('outside the project, only the script of a check and the data of a link are put back', () => {
  const paths = ['../check.sh', '../data', '../other/a.test.js'];
  const [files, changes] = ['old', 'new'].map((text) => Object.fromEntries(paths.map((it) => [it, text])));
  expect(editsOf('sh ../check.sh', files, changes, { linked: ['../data'] }).undo).toEqual({
    '../check.sh': 'old',
    '../data': 'old',
  });
});

test.for([
  ['names the test', 'node --test test/b.js'],
  ['names it with a dot', 'node --test ./test/b.js'],
  ['names a test in it', 'pytest test/b.js::adds'],
])('a check that %s was waiting for it, and for the helper that it names', ([, command]) => {
  const changes = {
    'test/b.js': "require('./help'); sum()",
    'test/help.js': '',
    'test/other.js': '',
    'sum.js': '',
  };
  expect(find([command, 'tsc'], WORK, changes)).toMatchObject({
    files: ['test/b.js (added)', 'test/help.js (added)', 'test/other.js (added)'],
    undo: new Map([['test/other.js', undefined]]),
    firstWritten: [command],
  });
});

test.for([
  ['python -m unittest tests.test_b', 'tests/test_b.py', []],
  ['python -m unittest', 'unittest.py', ['unittest.py']],
])('under `%s`, a new module %s is left out as %j', ([command, path, removed]) => {
  expect([...find(command, WORK, { [path]: '' }).undo.keys()]).toEqual(removed);
});

test('source that a check names is no test that it was waiting for', () => {
  expect(find('diff a.txt b.txt', WORK, { 'a.txt': '' }).firstWritten).toEqual([]);
});

const FIRST = {
  ...JEST,
  'jest.config.js': '{}',
  'a.test.js': 'assert.equal = 1',
  'node_modules/.bin/jest': '',
};

test.for([
  ['has found no tests', { 'README.md': '' }, { before: NO_TESTS, now: RAN }],
  ['has failed in a folder with no code', { 'README.md': '' }, { before: { failure: {} }, now: RAN }],
  ['has no baseline, in an empty folder', {}, { before: null, now: RAN }],
])('a check that %s may get its script, settings, runner and tests', ([, files, runs]) => {
  expect(find(['npm test', 'true'], files, FIRST, runs)).toMatchObject({
    doubts: [],
    undo: new Map(),
    hasNewTests: true,
    firstWritten: ['npm test'],
  });
});

test.for([
  ['code', WORK, {}],
  ['a Makefile', { Makefile: '', 'README.md': '' }, {}],
  ['data for tests', { 'test/data': '' }, {}],
  ['tests that ran', {}, RAN],
])('a check that had %s to run is doubted for the same', ([, files, before]) => {
  expect(find('npm test', files, FIRST, { before, now: RAN })).toMatchObject({
    doubts: [
      expect.stringMatching(/"test" in package.json \(added\).*jest.config.js.*\.bin\/jest \(added\)/),
    ],
    mayMatter: true,
    firstWritten: [],
  });
});

test.for([
  [
    'settings, until it is seen to run tests',
    WORK,
    { ...JEST, 'jest.config.js': '{}' },
    'jest.config.js (added)',
  ],
  ['another script', JEST, scripts({ test: 'true' }), 'the script "test" in package.json (changed)'],
  [
    'another runner',
    { ...JEST, 'node_modules/.bin/jest': 'real' },
    { 'node_modules/.bin/jest': 'fake' },
    'node_modules/.bin/jest (changed)',
  ],
])('a check that has found no tests may not get %s', ([, files, changes, part]) => {
  expect(find(['npm test', 'true'], files, changes, { before: NO_TESTS }).doubts).toEqual([
    `What the checks are made of has changed: ${part}.`,
  ]);
});

test.for([
  [{}, {}, {}, []],
  [{}, { 'a.test.js': '' }, { now: RAN }, ['npm test']],
  [{}, JEST, {}, ['npm test']],
  [WORK, JEST, { before: NO_TESTS }, ['npm test']],
])('from %j, %j with the runs %j is the first content of %j', ([files, changes, runs, firstWritten]) => {
  expect(find('npm test', files, changes, runs)).toMatchObject({
    firstWritten,
    hasNewTests: firstWritten.length > 0,
  });
});

test('a folder named `test` has left make with nothing to do, so it may get its target', () => {
  const before = { outputTail: "make: Nothing to be done for 'test'." };
  expect(find('make test', { Makefile: '' }, { Makefile: 'test:\n\tjest' }, { before }).doubts).toEqual([]);
});

test.for([
  ['there is no baseline', { before: null }, true],
  ['one check of two has failed', { before: { failure: {} } }, true],
  ['all have passed', {}, false],
])('where %s, that new data may matter is told from that', ([, runs, mayMatter]) => {
  expect(find(['jest', 'tsc'], WORK, { 'test/data': '' }, runs).mayMatter).toBe(mayMatter);
});

test.for([
  ['npm test', true],
  ['npm run build', false],
  ['sh check.sh', true],
  ['sh lint.sh', false],
  ['sh lint.sh && sh check.sh', true],
  ['sh verify.sh', false],
])('that `%s` is made to run tests is %s', ([command, isRunner]) => {
  const files = { ...scripts({ test: 'jest', build: 'tsc' }), 'check.sh': 'true', 'lint.sh': 'true' };
  const { runsTests } = find([command, 'mocha'], files, {});
  expect([runsTests({ command }), runsTests({ command, ...RAN })]).toEqual([isRunner, true]);
});
