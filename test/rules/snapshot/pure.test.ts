import { expect, test } from 'vitest';
import { isRecent } from '../../../src/snapshot/add.ts';
import { isInPatch, isInProject } from '../../../src/snapshot/compare.ts';
import { assertRoomFor, chooseKept, MIB } from '../../../src/snapshot/limits.ts';
import { composedName, entryFor, fromName, pathInProject, toName } from '../../../src/snapshot/names.ts';
import { gitMode, isRepositoryMark, REPOSITORY, usualMode } from '../../../src/snapshot/snapshot.ts';
import { isHomeOrAbove } from '../../../src/snapshot/store.ts';
import { freeBytes } from '../../../src/system/files.ts';
import { onPlatform, project } from '../../support/proof.ts';

const links = (sizes) =>
  Object.entries(sizes).map(([name, size]) => [name, { size, mtimeMs: 1, isSymbolicLink: () => true }]);
const keptOf = (sizes, before = new Map()) => [...chooseKept({}, links(sizes), before).kept.keys()].join(' ');

test('one snapshot keeps 256 MiB, smallest first, and the next takes no more of what was left', () => {
  const sizes = { a: 64 * MIB, b: 64 * MIB, c: 64 * MIB, d: 63 * MIB, e: 1.5 * MIB };
  const { kept, unkept, bytes } = chooseKept({}, links(sizes), new Map());
  expect([[...kept.keys()], [...unkept.keys()], bytes]).toEqual([['e', 'd', 'a', 'b'], ['c'], 192.5 * MIB]);
  expect([keptOf({ c: 64 * MIB }, unkept), keptOf({ c: 1 }, unkept)]).toEqual(['', 'c']);
  expect(keptOf({ ...sizes, e: MIB, large: 64 * MIB + 1 })).toBe('e d a b c');
});

test("a crowd of tiny files does not take the room of the user's own", () => {
  expect(keptOf({ 'data/a': 1, 'data/b': 1, 'data/c': 1, 'docs/a': 5000, draft: 4000 })).toBe(
    'draft docs/a data/a data/b data/c',
  );
  const crowd = Object.fromEntries(Array.from({ length: 65_536 }, (_, index) => [`data/${index}`, 1]));
  expect(chooseKept({}, links({ ...crowd, draft: 9000 }), new Map()).kept.has('draft')).toBe(true);
  expect(chooseKept({}, links({ a: 1, b: 1 }), new Map()).bytes).toBe(8192);
});

test('a file that cannot be read is not kept', () => {
  const box = project({ here: '' });
  const files = ['here', 'gone'].map((name) => [name, { size: 1, isSymbolicLink: () => false }]);
  expect([...chooseKept({ root: box.project }, files, new Map()).kept.keys()]).toEqual(['here']);
});

test('a snapshot may take half of the free disk', () => {
  const store = { folder: project().project };
  const free = freeBytes(store.folder);
  expect(() => assertRoomFor(store, free * 0.3)).not.toThrow();
  expect(() => assertRoomFor(store, free * 0.9)).toThrow('nearly full');
});

test('a name keeps its bytes, and macOS composes its accents', () => {
  const apart = toName('a/e\u0301.js');
  expect([fromName(apart), fromName(toName('é')), composedName(apart)]).toEqual(['a/e\u0301.js', 'é', apart]);
  onPlatform('darwin');
  expect([composedName(apart), composedName('\xff')]).toEqual([toName('a/é.js'), '\xff']);
});

test('a path is shown from the project, also one outside it', () => {
  const shown = (name) => pathInProject({ prefix: 'apps/web/' }, name);
  expect(['apps/web/a', 'apps/web/', 'apps/api/', 'a'].map(shown)).toEqual(['a', '', '../api/', '../../a']);
  expect(['a', '../a', 'a/../'].map((path) => isInProject({ path }))).toEqual([true, false, true]);
});

test('an entry covers itself, and a folder what it holds', () => {
  const entries = new Set(['a/b/', 'c', '']);
  expect(['a/b/c/d', 'a/b/', 'c', 'c/d', 'a/bc'].map((name) => entryFor(entries, name))).toEqual([
    'a/b/',
    'a/b/',
    'c',
    undefined,
    undefined,
  ]);
});

test("git's modes know only links and what can be executed", () => {
  const modes = [0o100600, 0o100700, 0o120777];
  expect(modes.map(gitMode)).toEqual([0o100644, 0o100755, 0o120000]);
  expect(modes.map((mode) => usualMode(mode, 0o027))).toEqual([0o100640, 0o100750, 0o120000]);
});

test('a patch has no ignored file, and none that is not kept', () => {
  const [kept, unkept] = [{ kind: 'kept' }, { kind: 'unkept', mark: REPOSITORY }];
  const changes = [
    { after: kept },
    { before: kept },
    { ignoredAs: 'a' },
    { before: unkept },
    { after: unkept },
  ];
  expect(changes.map(isInPatch)).toEqual([true, true, false, false, false]);
  expect([unkept, { ...unkept, mark: 'a' }, kept, undefined].map(isRepositoryMark)).toEqual([
    true,
    false,
    false,
    false,
  ]);
});

test('a file is recent for two seconds', () => {
  expect([0, 2001].map((ageMs) => isRecent({ ctimeMs: Date.now() - ageMs }))).toEqual([true, false]);
});

test('a home folder is known, and so is all above it', () => {
  const box = project();
  expect([box.home, box.root, '/', box.project].map(isHomeOrAbove)).toEqual([true, true, true, false]);
});
