import { readdirSync, statSync, truncateSync } from 'node:fs';
import { expect, test } from 'vitest';
import {
  dropUnusedCopies,
  isAsOriginal,
  keepOriginals,
  listFiles,
  readOriginal,
  textOf,
} from '../../../src/proof/originals.ts';
import { project } from '../../support/proof.ts';

const MIB = 1024 * 1024;
const copies = ({ ralphHome, place }) => `${ralphHome}/records/${place.key}.originals`;
const pathsOf = (digests) => Object.keys(digests).sort();

/** The text that was kept of each test. */
async function keptTests(box, isLate) {
  const originals = await keepOriginals(box.place, isLate);
  return Object.fromEntries(
    pathsOf(originals.tests).map((path) => [path, readOriginal(box.place, originals, path)?.toString()]),
  );
}

test("tests are kept, and files that are partly the checks', and no other", async () => {
  const tests = {
    'boot.dev.js': '',
    'hooks.js': '',
    'src/sums.js': "it('adds', () => {});",
    'test/data.bin': '',
  };
  const mixed = {
    'a.py': '>>> add(1, 2)\n3',
    'a.rs': '#[test] fn a() {}',
    'b.py': 'assert add(1, 2)',
    'jest.config.js': "setupFiles: ['./boot.dev', './hooks.js', './data.json']",
    'package.json': '{}',
  };
  const others = {
    'src/a.js': "require('./b.js')",
    'src/b.js': '',
    'data.json': '',
    'notes.txt': "it('adds')",
  };
  const originals = await keepOriginals(project({ ...tests, ...mixed, ...others }).place, false);
  expect([pathsOf(originals.tests), pathsOf(originals.mixed)]).toEqual([
    Object.keys(tests),
    Object.keys(mixed),
  ]);
});

test('a copy outlasts its file, in a folder that only the user can read', async () => {
  const box = project({ 'test/a': 'old', 'package.json': '{}' });
  const originals = await keepOriginals(box.place, false);
  box.edit({ test: null, 'package.json': null });
  const read = (path) => readOriginal(box.place, originals, path)?.toString();
  expect(['test/a', 'package.json', 'test/b'].map(read)).toEqual(['old', '{}', undefined]);
  expect(statSync(copies(box)).mode & 0o777).toBe(0o700);
});

test('copies that the latest originals do not need are dropped', async () => {
  const box = project({ 'test/a': 'old', 'package.json': '{}' });
  await keepOriginals(box.place, false);
  box.edit({ 'test/a': 'new' });
  dropUnusedCopies(box.place, await keepOriginals(box.place, false));
  expect(
    readdirSync(copies(box))
      .map((name) => box.read(`${copies(box)}/${name}`))
      .sort(),
  ).toEqual(['new', '{}']);
});

test('source is searched for tests up to 1 MiB, and a test is copied beyond that', async () => {
  const sized = (bytes) => "it('a')".padEnd(bytes);
  const kept = await keptTests(
    project({ 'a.js': sized(MIB), 'b.js': sized(MIB + 1), 'test/c': sized(MIB + 1) }),
    false,
  );
  expect(Object.entries(kept).map(([path, text]) => [path, text?.length])).toEqual([
    ['a.js', MIB],
    ['test/c', MIB + 1],
  ]);
});

test('a link, or a test of over 32 MiB, has no copy, but a change to it is seen', async () => {
  const box = project({ 'test/huge': '' });
  truncateSync(box.path('test/huge'), 32 * MIB + 1);
  box.link('test/link', `${'x'.repeat(300)}/nowhere`);
  const originals = await keepOriginals(box.place, false);
  const look = (path) => [
    readOriginal(box.place, originals, path),
    isAsOriginal(box.project, path, originals.tests[path]),
  ];
  expect(['test/huge', 'test/link'].flatMap(look)).toEqual([undefined, true, undefined, true]);
  box.edit({ 'test/huge': null, 'test/link': null });
  expect(['test/huge', 'test/link'].flatMap(look)).toEqual([undefined, false, undefined, false]);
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
  expect(await keptTests({ place: { ...box.place, project: box.path('app') } }, true)).toEqual({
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
  expect((await listFiles(box.project)).sort()).toEqual(listed);
});

test('installed packages, our own folder and deleted files are not listed, though git tracks them', async () => {
  const listed = ['a/.omk/b', 'my_node_modules/a'];
  const others = ['node_modules/a', 'a/__pycache__/b', '.omk/ralph.json', 'deleted'];
  const box = project(Object.fromEntries([...listed, ...others].map((path) => [path, ''])));
  box.commit();
  box.edit({ deleted: null });
  expect(await listFiles(box.project)).toEqual(listed);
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
  expect(textOf(Buffer.from('a\r\nb\rc\n'))).toBe('a\nb\nc\n');
});
