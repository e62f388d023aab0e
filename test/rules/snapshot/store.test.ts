import { chmodSync, existsSync, mkdirSync, readdirSync, rmSync, statSync, utimesSync } from 'node:fs';
import { expect, test } from 'vitest';
import { editsBackTo } from '../../../src/snapshot/committed.ts';
import { compareSnapshots, patchOf } from '../../../src/snapshot/compare.ts';
import { contentDigest } from '../../../src/snapshot/digest.ts';
import { pinnedSnapshots, pinSnapshots, pruneStore } from '../../../src/snapshot/prune.ts';
import { restoreFiles } from '../../../src/snapshot/restore.ts';
import { amendSnapshot, keepBytes, readBlobs } from '../../../src/snapshot/snapshot.ts';
import { gitIn, loadValue, openStore, saveValue } from '../../../src/snapshot/store.ts';
import { newHash } from '../../../src/system/file-digests.ts';
import { workIn } from '../../support/files.ts';
import { committed, empty, signed, stored } from './stored.ts';

test('restoring gives back each file, takes away the new ones with their folders, and leaves nothing behind', async () => {
  const { box, store, changesBy } = await stored(
    { a: 'one', 'deep/er/b': 'two', file: '', 'folder/a': '' },
    (box) => {
      box.write('key', '', 0o600);
      box.link('link', 'a');
    },
  );
  const before = workIn(box.project);
  const changes = await changesBy(() => {
    box.edit({
      a: 'new',
      deep: null,
      key: null,
      link: null,
      file: null,
      folder: null,
      'file/x/a': '',
      'new/er/a': '',
    });
    box.write('folder', '');
    mkdirSync(box.path('file/empty/too'), { recursive: true });
  });
  box.write('.omk/state/restoring/left', '');
  expect(await restoreFiles(store, changes)).toEqual([]);
  expect([workIn(box.project), box.exists('new'), box.exists('.omk/state/restoring')]).toEqual([
    before,
    false,
    false,
  ]);
});

test('restoring writes through no link, and over nothing that it does not know', async () => {
  const { box, store, changesBy } = await stored(empty('a/b c d fine ../elsewhere/x'));
  const changes = await changesBy({ a: null, c: null, d: null, fine: null });
  box.link('a', '../elsewhere');
  box.edit({ c: 'mine', 'd/e': 'mine' });
  expect(signed(await restoreFiles(store, changes))).toBe('-a/b -c -d');
  expect([box.exists('a/b'), box.read('c'), box.read('d/e'), box.exists('fine')]).toEqual([
    false,
    'mine',
    'mine',
    true,
  ]);
});

test('if a file cannot be written first, none is changed', async () => {
  const { box, store, changesBy } = await stored({ a: 'one', b: 'two' });
  const changes = await changesBy({ a: 'new', b: 'new', c: '' });
  changes[1].before.blob = '1'.repeat(40);
  await expect(restoreFiles(store, changes)).rejects.toThrow('Nothing was changed');
  expect([box.read('a'), box.exists('c')]).toEqual(['new', true]);
});

test('a file that only comes into sight, or goes out of it, has not changed', async () => {
  const { changesBy } = await stored({ '.gitignore': 'dist\n', 'dist/a': '' });
  expect(signed(await changesBy({ '.gitignore': '' }))).toBe('~.gitignore');
});

test("a patch is from the project's folder, finds renames, and leaves out what git ignores", async () => {
  const files = { '.gitignore': '.env\n', 'app/a': 'one\n', 'app/old': 'same\n', 'app/.env': '', b: '' };
  const { store, changesBy } = await stored(files, committed, 'app');
  const changes = await changesBy({
    'app/a': 'twö\n',
    'app/.env': 'KEY',
    'app/old': null,
    'app/new': 'same\n',
    b: 'x\n',
  });
  expect(changes.map(({ path, ignoredAs }) => ignoredAs ?? `${path}!`).join(' ')).toBe(
    '.env a! new! old! ../b!',
  );
  const patch = async (some) => String(await patchOf(store, some));
  expect(await patch(changes.slice(0, 4))).toMatch(
    /^diff --git a\/a b\/a\n.*-one\n\+twö\n.*rename from old\n[^+]*$/s,
  );
  expect(await patch(changes)).toMatch(/^diff --git a\/app\/a .*b\/b\n/s);
  expect([await patch(changes.slice(0, 1)), await patch([changes[2]])]).toEqual([
    '',
    expect.stringContaining('+same'),
  ]);
});

test('a snapshot can be amended, file by file', async () => {
  const { store, take, contents, box } = await stored(empty('a b'));
  for (const name of ['key', 'open']) box.write(name, '', 0o600);
  const base = await take();
  const edits = new Map([
    ['a', undefined],
    ['b', { kind: 'unkept', mark: 'large' }],
    ['open', await keepBytes(store, Buffer.from('x'))],
    ['c', await keepBytes(store, Buffer.from('y'), 0o100700)],
  ]);
  const amended = await amendSnapshot(store, base, edits);
  expect(await contents(amended)).toEqual({ b: 'large', c: '700 y', key: '600 ', open: '644 x' });
  const back = (await compareSnapshots(store, base, amended)).map(({ name, before }) => [name, before]);
  expect(await compareSnapshots(store, base, await amendSnapshot(store, amended, new Map(back)))).toEqual([]);
});

test("the last commit's files can be had, with what git ignores as it is", async () => {
  const files = { '.gitignore': 'key\n', 'app/a': 'é', 'app/gone': 'x', other: 'old' };
  const prepare = (box) => {
    chmodSync(box.path('app/gone'), 0o755);
    box.commit();
    box.git('mv', 'app/gone', 'app/moved');
    box.edit({ 'app/a': 'new', 'app/new': '', 'app/key': 'mine', other: 'new' });
  };
  const { store, take, contents } = await stored(files, prepare, 'app');
  expect(await contents(await amendSnapshot(store, await take(), await editsBackTo(store, 'HEAD')))).toEqual({
    '.git': 'a repository',
    '.gitignore': '644 key\n',
    'app/a': '644 é',
    'app/gone': '755 x',
    'app/key': '644 mine',
    other: '644 new',
  });
});

test('any number of blobs can be read, and one that is missing is left out', async () => {
  const { store } = await stored();
  const [{ blob }, last] = [
    await keepBytes(store, Buffer.from('a\nb')),
    await keepBytes(store, Buffer.from('c')),
  ];
  const read = await readBlobs(gitIn(store), ['1'.repeat(40), ...Array(250).fill(blob), last.blob]);
  expect([...read].map(([id, bytes]) => [id, String(bytes)])).toEqual([
    [blob, 'a\nb'],
    [last.blob, 'c'],
  ]);
});

test("a project's digest is that of git's own list of its files, and stores none of them", async () => {
  const files = { '.gitignore': 'key\n', 'app/é': 'one', 'app/key': '', other: '' };
  const { box, store, objects } = await stored(files, (box) => box.git('init', '-q', '--template='), 'app');
  const digest = await contentDigest(store.place);
  const blob = box.git('hash-object', 'app/é').trim();
  expect([digest, objects().join().includes(blob.slice(2))]).toEqual([
    newHash().update(`100644 ${blob} 0\té\0`).digest('hex'),
    false,
  ]);
  rmSync(`${store.folder}/scratch`, { recursive: true });
  expect(await contentDigest(store.place)).toBeUndefined();
});

test('pruning keeps what is named, pinned, newest or young', async () => {
  const { box, store, take, contents } = await stored();
  const snapshots = {};
  for (const name of ['named', 'pinned', 'dropped', 'young', 'newest']) {
    box.edit({ a: name, '.gitignore': name, [name]: '' });
    snapshots[name] = await take();
    if (name !== 'dropped') continue;
    saveValue(store, 'wanted');
    for (const path of readdirSync(store.folder, { recursive: true }))
      utimesSync(`${store.folder}/${path}`, 1, 1);
  }
  for (const pid of [process.pid, 2 ** 22 + 1]) mkdirSync(`${store.folder}/scratch/${pid}-a`);
  expect(pinnedSnapshots(store, 'loop')).toEqual(['']);
  pinSnapshots(store, 'loop', [snapshots.pinned, snapshots.named]);

  await pruneStore(store, [snapshots.named], [saveValue(store, 'wanted')]);

  for (const name of ['named', 'pinned', 'young', 'newest'])
    expect((await contents(snapshots[name])).a).toBe(`644 ${name}`);
  await expect(contents(snapshots.dropped)).rejects.toThrow('damaged or gone');
  await expect(gitIn(store)(['cat-file', '-t', snapshots.dropped.split('.')[0]])).rejects.toThrow();
  expect(readdirSync(`${store.folder}/scratch`)).toEqual([`${process.pid}-a`]);
  expect(readdirSync(`${store.folder}/values`)).toHaveLength(5);
});

test("only the user can read a store, and the user's git config has no say in it", async () => {
  const { box, store, take, contents } = await stored({ é: 'a', run: '' });
  box.write(
    `${box.home}/.gitconfig`,
    '[core]\nfileMode = false\nignoreStat = true\nsplitIndex = true\nuntrackedCache = true\n',
  );
  await take();
  pinSnapshots(store, 'loop', []);
  box.edit({ é: 'bb', 'git~1': '' });
  chmodSync(box.path('run'), 0o755);
  expect(Object.values(await contents())).toEqual(['644 ', '755 ', '644 bb']);
  const modes = ['.', 'objects', 'config', 'latest.json', 'pins/loop', `values/${saveValue(store, 1)}`].map(
    (path) => statSync(`${store.folder}/${path}`).mode & 0o077,
  );
  expect([Math.max(...modes), readdirSync(store.folder).join()]).toEqual([
    0,
    expect.not.stringContaining('shared'),
  ]);
});

test('a store keeps its root when the repository goes, and is made anew for a package that has moved out', async () => {
  const { box, store } = await stored({ 'app/a': '', '../moved/a': '' }, committed, 'app');
  const id = saveValue(store, 'kept');
  rmSync(box.path('.git'), { recursive: true });
  expect([await openStore(store.place), loadValue(store, id)]).toEqual([store, 'kept']);
  const moved = await openStore({ ...store.place, project: box.path('../moved') });
  expect([moved.root, existsSync(`${store.folder}/values`)]).toEqual([box.path('../moved'), false]);
});
