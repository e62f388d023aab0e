import { execFileSync } from 'node:child_process';
import fs, {
  chmodSync,
  mkdirSync,
  readdirSync,
  renameSync,
  rmSync,
  statSync,
  truncateSync,
  utimesSync,
} from 'node:fs';
import { syncBuiltinESMExports } from 'node:module';
import { expect, onTestFinished, test, vi } from 'vitest';
import { statsOf } from '../../../src/snapshot/add.ts';
import { compareSnapshots, patchOf } from '../../../src/snapshot/compare.ts';
import { contentDigest } from '../../../src/snapshot/digest.ts';
import { pruneStore } from '../../../src/snapshot/prune.ts';
import { restoreFiles } from '../../../src/snapshot/restore.ts';
import {
  amendSnapshot,
  amendTree,
  EMPTY_TREE,
  extrasOf,
  keepBytes,
  listFiles,
  readBlobs,
} from '../../../src/snapshot/snapshot.ts';
import { gitIn, openStore, saveValue } from '../../../src/snapshot/store.ts';
import { loadLatest, takeSnapshot, whyNamesOnly } from '../../../src/snapshot/take.ts';
import { findFiles } from '../../../src/snapshot/walk.ts';
import { onPlatform } from '../../support/proof.ts';
import { empty, signed, stopTheClock, stored } from './stored.ts';

const GIT = execFileSync('sh', ['-c', 'command -v git'], { encoding: 'utf8' }).trim();

/** Has `script` run before each git command. Returns the way to get the commands since the last time. */
function watchGit(box, script = '') {
  box.write('../calls', '');
  box.write(
    `${box.bin}/git`,
    `#!/bin/sh\necho "$2" >>${box.root}/calls\n${script}\nexec ${GIT} "$@"\n`,
    0o755,
  );
  return () => {
    const calls = box.read('../calls').split('\n').filter(Boolean).sort();
    box.write('../calls', '');
    return calls.join(' ');
  };
}

function patchFs(name, patched) {
  const real = fs[name];
  const use = (replacement) => {
    fs[name] = replacement;
    syncBuiltinESMExports();
  };
  use((...call) => patched(real, ...call));
  onTestFinished(() => use(real));
}

/** Commits the files with an old time, so that git trusts its index. */
const committedLongAgo = (box) => {
  for (const name of readdirSync(box.project, { recursive: true })) utimesSync(box.path(name), 1000, 1000);
  box.commit();
};

test('what has not changed costs no more than the listings', async () => {
  const { box, store, take } = await stored({ a: '' });
  box.write('key', '', 0o600);
  const calls = watchGit(box);
  const first = await take();
  const stamps = () =>
    ['latest.json', `values/${first.split('.')[1]}`].map((it) => statSync(`${store.folder}/${it}`).ino);
  const before = stamps();
  expect(calls()).toBe('--version diff-files ls-files ls-files update-index write-tree');
  await openStore(store.place);
  expect([await take(), calls(), stamps()]).toEqual([first, 'diff-files ls-files ls-files', before]);

  box.write('node_modules/a', '');
  const second = await take();
  calls();
  expect(await compareSnapshots(store, first, second)).toEqual([]);
  await Promise.all([
    amendSnapshot(store, first, new Map()),
    amendTree(store, EMPTY_TREE, new Map([['a', undefined]])),
    patchOf(store, []),
    readBlobs(gitIn(store), []),
    listFiles(store, `${EMPTY_TREE}.${first.split('.')[1]}`),
  ]);
  expect(calls()).toBe('');

  box.write('key', 'x');
  box.write('new', '', 0o600);
  const third = await take();
  calls();
  expect([signed(await compareSnapshots(store, second, third)), calls()]).toEqual(['~key +new', 'diff-tree']);
  await amendTree(
    store,
    EMPTY_TREE,
    new Map([['a', { kind: 'kept', blob: '1'.repeat(40), mode: 0o100644 }]]),
  );
  expect(calls()).toBe('update-index write-tree');
});

test('the same files give the same snapshot, in whichever order they came', async () => {
  const add = {
    large: (box) => {
      for (const name of ['b', 'z']) {
        box.write(name, '');
        truncateSync(box.path(name), 2 ** 27);
      }
    },
    repository: (box) => box.git('init', '-q', '--template=', 'lib'),
    byProducts: (box) => box.edit(empty('a/node_modules/x node_modules/x')),
  };
  const { box, store, take, extras, contents } = await stored({
    'a/x': '',
    'dist/a': '',
    '.gitignore': 'dist\n',
  });
  for (const step of Object.values(add)) step(box);
  box.write('key', '', 0o600);
  await take();
  box.write('later', '', 0o600);
  box.edit({ 'dist/a': 'x' });
  const { unkept, modes, skipped } = await extras();
  expect([unkept.map(([name]) => name), modes.map(([name]) => name), skipped]).toEqual([
    ['b', 'lib/.git', 'z'],
    ['key', 'later'],
    ['a/node_modules/', 'dist/', 'node_modules/'],
  ]);
  expect((await listFiles(store, await take())).get('b').kind).toBe('unkept');
  const [digest, before] = [await contentDigest(store.place), await contents()];
  rmSync(`${store.folder}/index`);
  expect(await contents()).toEqual(before);
  truncateSync(box.path('b'), 2 ** 27 + 1);
  expect(await contentDigest(store.place)).not.toBe(digest);
});

test('an amended file with the usual permissions gives the snapshot that taking it would', async () => {
  const { box, store, take } = await stored({ a: '' });
  const amended = await amendSnapshot(
    store,
    await take(),
    new Map([['a', await keepBytes(store, Buffer.from('x'))]]),
  );
  box.write('a', 'x');
  expect(amended).toBe(await take());
});

test('a deletion beside a new file is seen, and a rename in case where the disk ignores that', async () => {
  const { box, changesBy, names } = await stored(empty('2024/Src/Cart.js 2024/b 2024/c'), undefined, '2024');
  expect(signed(await changesBy({ '2024/b': null, '2024/d': '' }))).toBe('-b +d');
  const rename = () => renameSync(box.path('2024/Src'), box.path('2024/src'));
  expect([signed(await changesBy(rename)), await names()]).toEqual([
    '-Src/Cart.js +src/Cart.js',
    ['c', 'd', 'src/Cart.js'],
  ]);
});

test('a by-product is known by its whole name, at any depth', async () => {
  const ignored = 'a/dist/ a/mydist/ a/dist.d/ a/.cache/ .coverage .coverage.rc b.logs';
  const kept = '.DS_Store.txt .coverage.rc .gitignore a/dist.d/x a/mydist/x b.logs env/lib/pyvenv.cfg env/x';
  const files = empty(`${kept} a/dist/x a/.cache/x .coverage venv/pyvenv.cfg`);
  const { names } = await stored({ ...files, '.gitignore': ignored.replaceAll(' ', '\n') });
  expect(await names()).toEqual(kept.split(' '));
});

test('a nested folder whose .git is broken is held by the rules above it', async () => {
  const { extras } = await stored({
    '.git': 'junk',
    'lib/.git': 'junk',
    '.gitignore': 'key\nkey2\n',
    ...empty('key key2 lib/a'),
  });
  expect((await extras()).ignored).toEqual(['key', 'key2']);
});

test('a walk ends at 200,000 files, and an ignored folder is held up to 5,000', async () => {
  const { store } = await stored(empty('many/a closed/a'));
  let count = 0;
  const file = (_, index) => ({ name: String(index), isDirectory: () => false });
  patchFs('readdirSync', (real, path, options) => {
    if (String(path).endsWith('/closed/')) throw new Error('EACCES');
    return String(path).endsWith('/many/') ? Array.from({ length: count }, file) : real(path, options);
  });
  const walk = async (files, ignored = [], wanted = []) => {
    count = files;
    const found = await findFiles(store, [''], { ignored, wanted, repositories: [], large: [] });
    return [found.files.length, found.skipped.sort().join(' ')];
  };
  await expect(walk(200_001)).rejects.toThrow('has over 200,000 files');
  expect([await walk(5000, ['many/']), await walk(5001, ['many/'])]).toEqual([
    [5000, 'closed/'],
    [0, 'closed/ many/'],
  ]);
  expect([await walk(200_000), await walk(200_001, ['many/'], ['many'])]).toEqual([
    [200_000, 'closed/'],
    [200_001, 'closed/'],
  ]);
});

test('without git, only names are kept, in order, and none from a .git', async () => {
  const { box, store, names } = await stored(empty('a/b a.b .git/HEAD node_modules/a'));
  vi.stubEnv('PATH', box.bin);
  expect([await whyNamesOnly(store), await names()]).toEqual(['no git', ['a.b', 'a/b']]);
});

test('on a full disk no content is kept, and a look that keeps none still works', async () => {
  const { box, take } = await stored({ a: 'x' });
  const calls = watchGit(box);
  patchFs('statfsSync', () => ({ bavail: 1, bsize: 1 }));
  await expect(take()).rejects.toThrow('nearly full');
  expect(calls()).toBe('--version diff-files ls-files ls-files');
  await expect(take({ keepsNoContent: true })).resolves.toMatch(/^\w{40}\.\w{32}$/);
});

test('after a crash of git, we read only the files that are being written', async () => {
  stopTheClock();
  const { box, store, take, contents } = await stored({ old: '', db: 'first' });
  await take();
  box.write('db', 'again');
  box.link('link', 'db');
  const crashesOnce = `[ "$2" != diff-files ] || [ -f ../failed ] || { touch ../failed; exit 135; }`;
  const calls = watchGit(box, crashesOnce);
  const snapshot = await take();
  expect(calls().match(/hash-object/g)).toHaveLength(2);
  expect(await contents(snapshot)).toEqual({ db: '644 again', link: '0 db', old: '644 ' });
  expect([...statsOf(store, ['gone', 'db']).keys()]).toEqual(['db']);
});

test('no committed file is read, whatever its name and size, and only objects are linked', async () => {
  const files = { 'src/first file': 'x'.repeat(100), 'src/second': 'y'.repeat(20), z: 'z' };
  const { box, store, take, objects } = await stored(files, committedLongAgo);
  const own = box.git('count-objects').split(' ')[0];
  box.edit(
    empty(
      '.git/objects/ab/tmp_ab .git/objects/ab/ab.tmp .git/objects/pack/a.pack.tmp .git/objects/abc/ab .git/objects/xab/ab',
    ),
  );
  await take();
  rmSync(`${store.folder}/index`);
  await take();
  expect([loadLatest(store).storedBytes, objects().length]).toEqual([0, Number(own)]);
  expect(statSync(`${store.folder}/objects/pack`).mode & 0o777).toBe(0o700);
});

test('a converted file is read under any name, and stays held where a by-product would be', async () => {
  const files = { é: 'a', 'node_modules/a': 'a\r\n', '.gitattributes': 'é filter=up\na text\n' };
  const { contents } = await stored(files, (box) => {
    box.git('init', '-q', '--template=');
    box.git('config', 'filter.up.clean', 'tr a A');
    committedLongAgo(box);
  });
  expect(await contents()).toMatchObject({ 'Ã©': '644 a', 'node_modules/a': '644 a\r\n' });
});

test('an index that is not understood is not trusted, nor that of a repository which ignores the project', async () => {
  const crlf = await stored({ a: 'a\r\n', '.gitattributes': 'a text\n' }, committedLongAgo);
  watchGit(crlf.box, '[ "$4" != --debug ] || { printf "new\\0"; exit; }');
  expect((await crlf.contents()).a).toBe('644 a\r\n');

  const inner = await stored({ '.gitignore': 'inner\n', 'inner/a': '' }, committedLongAgo, 'inner');
  await inner.take();
  expect(inner.objects()).toHaveLength(2);
});

test("a workspace's store borrows the objects that the workspace does, and no other store does", async () => {
  const { store } = await stored({ a: 'one' }, (box) => {
    committedLongAgo(box);
    renameSync(box.path('.git/objects'), box.path('../objects'));
    box.write('.git/objects/info/alternates', `${box.root}/objects\n`);
  });
  const storedBytes = async (main) => {
    rmSync(store.folder, { recursive: true });
    const opened = await openStore({ ...store.place, main });
    await takeSnapshot(opened);
    return loadLatest(opened).storedBytes;
  };
  expect([await storedBytes(store.place), await storedBytes(undefined)]).toEqual([0, 4096]);
});

test.for([
  ['linux', 'true', 'false'],
  ['win32', 'false', 'true'],
])("on %s, a store's settings win over the user's", async ([platform, filemode, protectntfs]) => {
  const { box, store } = await stored({}, () => onPlatform(platform));
  const theirs = {
    sharedrepository: ['all', '0600'],
    filemode: ['x', filemode],
    protectntfs: ['x', protectntfs],
    ignorecase: ['true', String(box.exists('../PROJECT'))],
    precomposeunicode: ['false', 'true'],
    hookspath: ['mine', 'none'],
    trustctime: ['false', 'true'],
    checkstat: ['minimal', 'default'],
    fsmonitor: ['mine', ''],
    untrackedcache: ['true', 'false'],
    sparsecheckout: ['true', 'false'],
    quotepath: ['true', 'false'],
  };
  const lines = (side) => Object.entries(theirs).map(([key, values]) => `${key}=${values[side]}`);
  box.write('../theirs', `[core]\n${lines(0).join('\n')}\n[include]\npath=${store.folder}/config\n`);
  const listed = box.git('config', '--file', '../theirs', '--includes', '--list').trim().split('\n');
  const effective = Object.fromEntries(listed.map((line) => line.replace('core.', '').split('=')));
  expect(Object.keys(theirs).map((key) => `${key}=${effective[key]}`)).toEqual(lines(1));
  expect(store.folder).toBe(`${store.place.records}/snapshots`);
});

test("restoring is done out of others' sight, leaves the state alone, and clears empty folders of any name", async () => {
  const { box, store, changesBy } = await stored({ a: 'one', '.omk/state/kept': '' });
  const changes = await changesBy({ a: null, b: '' });
  mkdirSync(Buffer.from(`${box.project}/a/\xff`, 'latin1'), { recursive: true });
  watchGit(box, `[ "$2" != checkout-index ] || ls -ld .omk/state/restoring >../mode`);
  expect(await restoreFiles(store, changes)).toEqual([]);
  expect([box.read('a'), box.exists('.omk/state/kept'), box.read('../mode').slice(0, 10)]).toEqual([
    'one',
    true,
    'drwx------',
  ]);
});

test('pruning keeps the newest snapshot however old it is, and needs none', async () => {
  const { store, take, contents } = await stored({ a: 'one' });
  await pruneStore(store, [], []);
  const newest = await take();
  saveValue(store, 'unused');
  for (const path of readdirSync(store.folder, { recursive: true }))
    utimesSync(`${store.folder}/${path}`, 1, 1);
  await pruneStore(store, [], []);
  expect([await contents(newest), readdirSync(`${store.folder}/values`)]).toEqual([
    { a: '644 one' },
    [newest.split('.')[1]],
  ]);
});

test('a file whose unusual permissions went with it has simply been deleted', async () => {
  const { box, changesBy, store, take } = await stored({ key: '' });
  chmodSync(box.path('key'), 0o600);
  expect([signed(await changesBy({ key: null })), extrasOf(store, await take()).modes]).toEqual(['-key', []]);
});

test('blobs are read 200 at a time, each to its last byte', async () => {
  const { box, store } = await stored();
  const blobs = [];
  for (const text of ['one\n', 'two']) blobs.push((await keepBytes(store, Buffer.from(text))).blob);
  watchGit(box, `tee -a ${box.root}/asked | ${GIT} "$@"; exit`);
  const read = await readBlobs(gitIn(store), Array(101).fill(blobs).flat());
  expect([[...read.keys()], box.read('../asked').split('\n').length]).toEqual([blobs, 203]);
});

test('a file that is out of sight in the later snapshot has not been deleted', async () => {
  const { box, store, take } = await stored({ '.gitignore': 'dist\n', 'dist/a': '' });
  const hidden = await take();
  box.write('.gitignore', '');
  expect(signed(await compareSnapshots(store, await take(), hidden))).toBe('~.gitignore');
});
