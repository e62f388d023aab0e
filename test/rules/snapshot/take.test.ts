import { execFileSync } from 'node:child_process';
import { chmodSync, mkdirSync, renameSync, rmSync, statSync, truncateSync, utimesSync } from 'node:fs';
import { hoursToMilliseconds } from 'date-fns';
import { expect, test, vi } from 'vitest';
import { MIB } from '../../../src/snapshot/limits.ts';
import { loadLatest, whyNamesOnly } from '../../../src/snapshot/take.ts';
import { workIn } from '../../support/files.ts';
import { committed, empty, signed, stopTheClock, stored } from './stored.ts';

test('a snapshot has each file with its bytes and permissions, and a link as a link', async () => {
  const { box, contents, take } = await stored({ 'a/b': 'one\r\n', '.gitattributes': '* text\n' });
  box.write('key', 'secret', 0o600);
  box.write('run', 'go', 0o755);
  box.link('link', 'a');
  execFileSync('mkfifo', [box.path('a/pipe')]);
  expect(await contents()).toEqual({
    '.gitattributes': '644 * text\n',
    'a/b': '644 one\r\n',
    key: '600 secret',
    link: '0 a',
    run: '755 go',
  });
  expect(await take()).toBe(await take());
});

test('each kind of change is seen, and a file and a folder may swap places', async () => {
  const { box, changesBy, store } = await stored(empty('edited gone file folder/a mode private linked/a'));
  const changes = await changesBy(() => {
    box.edit({ edited: 'x', gone: null, file: null, 'file/a': '', folder: null, linked: null, new: '' });
    box.write('folder', '');
    box.link('linked', 'file');
    chmodSync(box.path('mode'), 0o755);
    chmodSync(box.path('private'), 0o600);
  });
  expect(signed(changes)).toBe(
    '~edited -file +file/a +folder -folder/a -gone +linked -linked/a ~mode +new ~private',
  );
  expect(changes.at(-1)).toMatchObject({ before: { mode: 0o100644 }, after: { mode: 0o100600 } });
  expect(signed(await changesBy({ new: null }))).toBe('-new');
  expect(signed(await changesBy(() => chmodSync(box.path('private'), 0o644)))).toBe('~private');
  expect(loadLatest(store).storedBytes % 4096).toBe(0);
});

test('permissions are remembered once a file is no longer recent', async () => {
  stopTheClock();
  const { box, contents, store, take } = await stored({ other: '' });
  box.write('key', '', 0o600);
  await take();
  expect(loadLatest(store)).toMatchObject({ recent: ['key', 'other'], storedBytes: 8192, wanted: [] });
  vi.setSystemTime(Date.now() + hoursToMilliseconds(1));
  await take();
  expect([loadLatest(store).recent, (await contents()).key]).toEqual([[], '600 ']);
});

test('what git ignores is held, unless it can be made again', async () => {
  const kept = `.env .gitignore build/source.js data/a.log.1 data/distant/a data/my.cache/a data/mydist/a data/shop.db data/x.coverage
    data/xjunit.xml engine/CMakeCache.txt env/a/b my_node_modules/a notes.log old.omk/state/a src/pyvenv.cfg x.DS_Store`;
  const folders = `a/.pytest_cache/ a/__pycache__/ cache/ data/.mypy_cache/ data/a.egg-info/ data/cmake-build-debug/ data/py/ dist/
    node_modules/ x/.venv/ x/env/`;
  const files = '.DS_Store data/.coverage data/a.log';
  const { box, names, extras } = await stored(
    empty(`${kept} ${files} ${folders.replace(/\/(?=\s|$)/g, '/a')}`),
  );
  box.edit(
    empty(
      '.omk/state/a a/.omk/state/a cache/CACHEDIR.TAG data/py/pyvenv.cfg x/.venv/pyvenv.cfg x/env/pyvenv.cfg',
    ),
  );
  box.write('.gitignore', '.env\ndata\ndist\nstate\n!old.omk/state\n');
  expect(await names()).toEqual(kept.split(/\s+/));
  expect(await extras()).toMatchObject({
    skipped: `${folders} ${files}`.split(/\s+/).sort(),
    ignored: expect.not.arrayContaining(['.omk/state/']),
  });
});

test('build output is held from when it is wanted', async () => {
  const { names } = await stored({
    '.gitignore': 'dist\nout\n*.log',
    ...empty('dist/a/b out/a a.log b.log'),
  });
  expect(await names()).toEqual(['.gitignore']);
  await names({ wanted: ['dist/a', 'a.log'] });
  expect(await names()).toEqual(['.gitignore', 'a.log', 'dist/a/b']);
});

test('a nested repository is held by its own rules, and its .git only by name', async () => {
  const files = {
    '.gitignore': '.env\n',
    'lib/.gitignore': 'dist\nkey\n',
    ...empty('lib/dist/a lib/key a/.env'),
  };
  const { box, names, extras, changesBy } = await stored(files, (box) => {
    for (const folder of ['.', 'lib']) box.git('init', '-q', '--template=', folder);
    box.write('.git/info/exclude', 'mine\n');
    box.write('mine', '');
  });
  expect(await names()).toEqual([
    '.gitignore',
    'a/.env',
    'lib/.gitignore',
    'lib/key',
    'mine',
    '.git',
    'lib/.git',
  ]);
  expect((await extras()).ignored).toEqual(['a/.env', 'lib/dist/', 'lib/key', 'mine']);
  expect(signed(await changesBy(() => rmSync(box.path('lib/.git'), { recursive: true })))).toMatch(
    /^-lib\/.git/,
  );
});

test('a large file is known by its size and time', async () => {
  const { box, contents, changesBy, objects } = await stored({ db: 'small' });
  const grow = (size) => () => truncateSync(box.path('db'), size);
  expect(await changesBy(grow(64 * MIB + 1))).toMatchObject([
    { before: { kind: 'kept' }, after: { kind: 'unkept' } },
  ]);
  expect((await contents()).db).toMatch(/^67108865 bytes at \d/);
  expect([signed(await changesBy({ other: '' })), signed(await changesBy(grow(65 * MIB)))]).toEqual([
    '+other',
    '~db',
  ]);
  expect(objects().length).toBeLessThan(6);
});

test('an ignored folder of over 5,000 files is known by its name, until half of it has gone', async () => {
  const { box, names, extras } = await stored({ '.gitignore': 'many\n', 'many/node_modules/a': '' });
  const fill = (from, to) =>
    execFileSync('sh', ['-c', `seq ${from} ${to} | xargs touch`], { cwd: box.path('many') });
  fill(1, 5000);
  expect([await names(), (await extras()).skipped]).toEqual([['.gitignore', 'many/'], ['many/']]);
  box.write('.gitignore', '');
  execFileSync('sh', ['-c', 'seq 2501 5000 | xargs rm'], { cwd: box.path('many') });
  expect(await names()).toEqual(['.gitignore', 'many/']);
  execFileSync('sh', ['-c', 'seq 2 2500 | xargs rm'], { cwd: box.path('many') });
  expect(await names()).toEqual(['.gitignore', 'many/1']);
});

test('a glance stores nothing', async () => {
  const { take, objects, store } = await stored({ a: 'one' });
  const glance = await take({ keepsNoContent: true });
  expect([objects().length, loadLatest(store)]).toEqual([1, undefined]);
  expect([await take(), objects().length]).toEqual([glance, 2]);
});

test('if git crashes on a file that is being written, that is kept all the same', async () => {
  const { box, contents, take } = await stored({ db: 'first' });
  const git = execFileSync('sh', ['-c', 'command -v git'], { encoding: 'utf8' }).trim();
  const crashes =
    'if [ "$3" = --add ]; then input=$(tr -d "\\0"); case $input in *db*) kill -BUS $$;; esac; exit 0; fi';
  await take();
  box.write(`${box.bin}/git`, `#!/bin/sh\n${crashes}\nexec ${git} "$@"\n`, 0o755);
  box.write('db', 'second');
  expect(await contents()).toEqual({ db: '644 second' });
});

test('a snapshot that is cancelled ends', async () => {
  const { take } = await stored({ a: '' });
  await expect(take({ signal: AbortSignal.abort() })).rejects.toThrow();
});

test('of a home folder only names are kept, never ours, and they still show a change', async () => {
  const files = { '../home/.ssh/key': 'secret', '../home/b': '', '../home/node_modules/a': '' };
  const { store, names, changesBy, objects } = await stored(files, undefined, '../home');
  expect([await whyNamesOnly(store), await names()]).toEqual(['home', ['.ssh/key', 'b']]);
  expect([signed(await changesBy({ '../home/.ssh/key': 'other!' })), objects()]).toEqual(['~.ssh/key', []]);
});

test('committed files are linked and not read, but for those that git has converted', async () => {
  const files = {
    plain: 'a',
    crlf: 'a\r\n',
    upper: 'a',
    assumed: 'a',
    gone: '',
    '.gitattributes': 'crlf text\nupper filter=up\n',
  };
  const { box, store, contents, objects } = await stored(files, (box) => {
    box.git('init', '-q', '--template=');
    box.git('config', 'filter.up.clean', 'tr a A');
    box.write('key', 'a', 0o600);
    for (const name of Object.keys(files)) utimesSync(box.path(name), 1000, 1000);
    box.commit();
    box.git('update-index', '--assume-unchanged', 'assumed');
    box.git('update-index', '--add', '--cacheinfo', `160000,${'1'.repeat(40)},module`);
    box.edit({ assumed: 'b', 'module/a': 'a', gone: null });
  });
  const before = workIn(box.project);
  expect(await contents()).toMatchObject({
    plain: '644 a',
    crlf: '644 a\r\n',
    upper: '644 a',
    assumed: '644 b',
    key: '600 a',
    'module/a': '644 a',
  });
  const blob = box.git('rev-parse', 'HEAD:plain').trim().replace(/^../, '$&/');
  expect([objects(), statSync(`${store.folder}/objects/${blob}`).nlink]).toEqual([
    expect.arrayContaining([blob]),
    2,
  ]);
  expect(workIn(box.project)).toEqual(before);
});

test('packed files are not stored again, and outlast the repository', async () => {
  const { box, store, contents, take } = await stored({ a: 'one' }, (box) => {
    utimesSync(box.path('a'), 1000, 1000);
    box.commit();
    box.git('repack', '-adq');
  });
  const snapshot = await take();
  renameSync(box.path('.git'), box.path('../git'));
  expect([(await contents(snapshot)).a, loadLatest(store).storedBytes]).toEqual(['644 one', 0]);
});

test('a repository with no commit is read whole', async () => {
  const { contents } = await stored({ a: 'one' }, (box) => box.git('init', '-q', '--template='));
  expect(await contents()).toEqual({ a: '644 one', '.git': 'a repository' });
});

test("a package's snapshot holds its repository, unless that ignores it or is a home folder", async () => {
  const files = { '.gitignore': 'ignored\n', ...empty('app/a ignored/a') };
  const rootOf = async (folder, prepare = committed) => {
    const { box, store } = await stored(files, prepare, folder);
    return [store.root.replace(box.root, ''), store.prefix];
  };
  expect(await rootOf('app')).toEqual(['/project', 'app/']);
  expect(await rootOf('ignored')).toEqual(['/project/ignored', '']);
  const dotfiles = (box) => {
    mkdirSync(`${box.home}/code`);
    box.git('init', '-q', '--template=', box.home);
  };
  expect(await rootOf('../home/code', dotfiles)).toEqual(['/home/code', '']);
});
