import { chmodSync, truncateSync } from 'node:fs';
import { expect, test } from 'vitest';
import { findEdits } from '../../../src/proof/edits.ts';
import { keepOriginals, normalizedText, readUpTo, readVersions } from '../../../src/proof/originals.ts';
import { placeOf } from '../../../src/store/place.ts';
import { project } from '../../support/proof.ts';

const MIB = 1024 * 1024;
const pathsOf = (digests) => Object.keys(digests).sort();
const versions = async (box, isLate) => readVersions(box.place, await keepOriginals(box.place, isLate));
const listFiles = async (box) => (await versions(box, false)).now.paths;

/** The text that each test is taken to have had. */
async function keptTests(box, isLate) {
  const { before } = await versions(box, isLate);
  return Object.fromEntries(
    before.paths.filter((path) => path.includes('test/')).map((path) => [path, before.read(path)]),
  );
}

async function editsSince(box, originals, command) {
  return findEdits(box.project, await readVersions(box.place, originals), originals.programs, [
    { now: { command } },
  ]);
}

test('tests are known by their name, their content or a runner that loads them', async () => {
  const tests = {
    'boot.dev.js': '',
    'hooks.js': '',
    'src/large.js': "it('adds', () => {});".padEnd(2 * MIB),
    'src/sums.js': "it('adds', () => {});",
    'test/data.bin': '',
  };
  const others = {
    'src/a.js': "require('./b.js')",
    'src/b.js': '',
    'data.json': '',
    'notes.txt': "it('adds')",
  };
  const box = project({
    ...tests,
    ...others,
    'jest.config.js': "setupFiles: ['./boot.dev', './hooks.js', './data.json']",
  });
  const originals = await keepOriginals(box.place, false);
  for (const path of Object.keys({ ...tests, ...others })) box.write(path, 'new');
  const { undo } = await editsSince(box, originals, 'true');
  const putBack = [...undo].map(([path, bytes]) => [path, bytes.toString() === tests[path]]);
  expect(putBack).toEqual(Object.keys(tests).map((path) => [path, true]));
});

test.for([
  [
    'a check script that the agent has git ignore',
    { 'check.sh': 'true', '.gitignore': 'dist\ncheck.sh' },
    'check.sh',
  ],
  ['a test in ignored build output', { 'dist/a.test.js': '' }, 'dist/a.test.js'],
  ['data that a link among the tests leads to', { 'data/sum': '-1' }, 'data/sum'],
])('%s is put back', async ([, changes, path]) => {
  const box = project({
    'check.sh': 'old',
    'data/sum': 'old',
    'dist/a.test.js': 'old',
    '.gitignore': 'dist',
  });
  box.link('test/sum', '../data/sum');
  box.git('init', '-q');
  const originals = await keepOriginals(box.place, false);
  box.edit(changes);
  expect((await editsSince(box, originals, 'sh check.sh')).undo).toEqual(
    new Map([[path, Buffer.from('old')]]),
  );
});

test('an original outlasts its file', async () => {
  const box = project({ 'test/a': 'old', 'package.json': '{}' });
  const originals = await keepOriginals(box.place, false);
  box.edit({ test: null, 'package.json': null });
  const { original } = await readVersions(box.place, originals);
  expect(['test/a', 'package.json', 'test/b'].map((path) => original(path)?.toString())).toEqual([
    'old',
    '{}',
    undefined,
  ]);
});

test('a link, or a test of over 64 MiB, cannot be put back, but a change to it is seen', async () => {
  const box = project({ 'test/huge': '' });
  truncateSync(box.path('test/huge'), 64 * MIB + 1);
  box.link('test/link', `${'x'.repeat(300)}/nowhere`);
  const originals = await keepOriginals(box.place, false);
  const doubts = async () => (await editsSince(box, originals, 'true')).doubts;
  expect(await doubts()).toEqual([]);
  box.edit({ 'test/huge': null, 'test/link': null });
  expect(await doubts()).toEqual(
    ['huge', 'link'].map((name) => `test/${name} has changed, and no copy of it was kept.`),
  );
});

test('with work under way, the originals are those of the last commit', async () => {
  const box = project({
    'app/test/same': 'same',
    'app/test/edited': 'café',
    'app/test/moved': 'moved',
    'test/outside': '',
  });
  box.commit();
  box.git('mv', 'app/test/moved', 'app/test/staged');
  box.edit({ 'app/test/edited': 'new', 'app/test/untracked': '', 'test/outside': 'new' });
  expect(await keptTests({ place: placeOf(box.path('app'), box.ralphHome) }, true)).toEqual({
    'test/same': 'same',
    'test/edited': 'café',
    'test/moved': 'moved',
  });
});

test('with work under way, tests that git ignores are taken as they are', async () => {
  const box = project({ '.gitignore': 'local\n', 'local/test/a': 'mine' });
  box.commit();
  expect(await keptTests(box, true)).toEqual({ 'local/test/a': 'mine' });
});

test('with work under way and no commit, the files are taken as they are', async () => {
  expect(await keptTests(project({ 'test/a': 'now' }), true)).toEqual({ 'test/a': 'now' });
});

test("at the start, the user's uncommitted tests are the originals", async () => {
  const box = project({ 'test/a': 'committed' });
  box.commit();
  box.edit({ 'test/a': 'edited', 'test/b': 'new' });
  expect(await keptTests(box, false)).toEqual({ 'test/a': 'edited', 'test/b': 'new' });
});

test("of what git ignores, tests and runners' configuration are listed, but nothing generated", async () => {
  const listed = ['.npmrc', 'local/a.test.js', 'my-vendor/a.test.js', 'vendored/a.test.js'];
  const generated = 'vendor coverage htmlcov .pytest_cache .tox env target .omk'
    .split(' ')
    .map((folder) => `${folder}/a.test.js`);
  const others = ['local/a.js', 'local/test/run.log', 'env/pyvenv.cfg', 'target/CACHEDIR.TAG'];
  const box = project(Object.fromEntries([...listed, ...generated, ...others].map((path) => [path, ''])));
  box.git('init', '-q', '--template=');
  box.write('.gitignore', '*');
  expect((await listFiles(box)).sort()).toEqual(listed);
});

test('installed packages, our own folder and deleted files are not listed, though git tracks them', async () => {
  const listed = ['a/.omk/b', 'my_node_modules/a'];
  const others = ['node_modules/a', 'a/__pycache__/b', '.omk/ralph.json', 'deleted'];
  const box = project(Object.fromEntries([...listed, ...others].map((path) => [path, ''])));
  box.commit();
  box.edit({ deleted: null });
  expect(await listFiles(box)).toEqual(listed);
});

test("the project's installed programs are known by their content", async () => {
  const box = project({
    'node_modules/.bin/jest': 'a',
    '.venv/bin/pytest': 'a',
    'venv/bin/ruff': 'b',
    'bin/other': 'a',
  });
  const { programs } = await keepOriginals(box.place, false);
  expect(pathsOf(programs)).toEqual(['.venv/bin/pytest', 'node_modules/.bin/jest', 'venv/bin/ruff']);
  expect(new Set(Object.values(programs)).size).toBe(2);
});

test('line ends are read alike', () => {
  expect(normalizedText(Buffer.from('a\r\nb\rc\n'))).toBe('a\nb\nc\n');
});

test('each version lists its own files, and reads them as they were then', async () => {
  const box = project({ 'a.js': 'old', 'gone.js': 'old', 'notes.txt': 'old', 'same.js': 'same' });
  const originals = await keepOriginals(box.place, false);
  box.edit({ 'a.js': 'new', 'added.js': 'new', 'gone.js': null, 'notes.txt': 'new' });
  chmodSync(box.path('same.js'), 0o755);
  const { before, now, changes, all, original } = await readVersions(box.place, originals);
  expect([before.paths, now.paths]).toEqual([
    ['a.js', 'notes.txt', 'same.js', 'gone.js'],
    ['a.js', 'added.js', 'notes.txt', 'same.js'],
  ]);
  expect(['a.js', 'added.js', 'gone.js', 'same.js'].map(before.read)).toEqual(['old', '', 'old', 'same']);
  expect([changes.length, all.length, original('notes.txt')]).toEqual([4, 5, undefined]);
});

test('without a snapshot, every file is taken to be as it was', async () => {
  const found = await readVersions(project({ 'a.js': 'now' }).place, { programs: {}, problem: 'Too many.' });
  expect(found).toMatchObject({ before: { paths: [] }, changes: [], products: { before: [], now: [] } });
  expect([found.before.read('a.js'), found.isLinkedTest('a.js'), found.all]).toEqual([
    'now',
    false,
    undefined,
  ]);
});

test('folders of packages and of build output are listed, but no caches', async () => {
  const box = project({ '.gitignore': 'dist\nout\nvenv\n.*cache', 'a/dist/a.js': '', '.mypy_cache/a': '' });
  box.git('init', '-q');
  const originals = await keepOriginals(box.place, false);
  box.edit({ 'node_modules/a.js': '', 'out/a.js': '', 'venv/pyvenv.cfg': '' });
  const { before, now } = (await readVersions(box.place, originals)).products;
  expect([before, now.sort()]).toEqual([['a/dist/'], ['a/dist/', 'node_modules/', 'out/', 'venv/']]);
});

test('only a link among the tests makes a test of the data that it leads to', async () => {
  const box = project({ data: '', 'a.js': '', other: '', 'test/plain': '' });
  box.link('test/data', '../data');
  box.link('test/code', '../a.js');
  box.link('link', 'other');
  const { isLinkedTest } = await versions(box, false);
  expect(['data', 'a.js', 'other', 'test/plain'].filter(isLinkedTest)).toEqual(['data']);
});

test("in a package, the rest of the repository is among the changes, and not among the package's files", async () => {
  const box = project({ 'app/a.js': '', 'b.js': '', 'c.js': '' });
  box.commit();
  const place = placeOf(box.path('app'), box.ralphHome);
  const originals = await keepOriginals(place, false);
  box.edit({ 'b.js': null });
  const { before, changes } = await readVersions(place, originals);
  expect([before.paths, changes.map(({ path }) => path)]).toEqual([['a.js'], ['../b.js']]);
});

test('a file is read only up to a mebibyte, and a folder not at all', () => {
  const box = project({ 'a/fits': 'x'.repeat(MIB), large: 'x'.repeat(MIB + 1) });
  expect(['a/fits', 'large', 'a'].map((path) => readUpTo(box.path(path))?.length)).toEqual([
    MIB,
    undefined,
    undefined,
  ]);
});
