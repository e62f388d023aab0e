import { execFileSync } from 'node:child_process';
import {
  existsSync,
  lstatSync,
  readdirSync,
  readFileSync,
  readlinkSync,
  realpathSync,
  statSync,
  truncateSync,
  utimesSync,
  writeFileSync,
} from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test, vi } from 'vitest';
import { removeCopy, updateCopy, withCopy } from '../../../src/copy/copy.ts';
import { putFile } from '../../../src/copy/put.ts';
import { placeOf } from '../../../src/store/place.ts';
import { project } from '../../support/proof.ts';

const signal = new AbortController().signal;

/** Calls `look` with the folder of a copy. In `undo`, null is a file to remove. */
function inCopy(folder, look, undo = {}, request = {}) {
  return withCopy(placeOf(folder, process.env.OMK_RALPH_HOME), { signal, ...request }, async (copy) => {
    for (const [path, text] of Object.entries(undo))
      putFile(copy.folder, path, text === null ? undefined : Buffer.from(text));
    return look(copy.folder, copy);
  });
}

/** What has become of each path in a copy. */
function fates(box, paths, undo, request) {
  const fate = (path) =>
    !existsSync(path) ? 'left out' : realpathSync(path).startsWith(box.ralphHome) ? 'copied' : 'linked';
  return inCopy(
    box.project,
    (copy) => Object.fromEntries(paths.map((path) => [path, fate(`${copy}/${path}`)])),
    undo,
    request,
  );
}

/** What a command prints in a copy, where `undo` has been put. */
const printed = (box, command, undo) =>
  inCopy(
    box.project,
    (cwd, { executor: { env }, redirect }) =>
      execFileSync('sh', ['-c', redirect(command)], {
        cwd,
        env: { ...process.env, ...env },
        encoding: 'utf8',
      }),
    undo,
    { commands: [command] },
  );

const read = (path) => readFileSync(path, 'utf8');
const git = (cwd, ...args) =>
  execFileSync('git', args, { cwd, env: process.env, encoding: 'utf8', stdio: 'pipe' });

test('the copy has the new code with the old tests, and the project is not touched', async () => {
  const box = project({ 'a.js': 'code', 'test/edited': 'new', 'test/added': '', 'test/folder/a': '' });
  const undo = {
    'test/edited': 'old',
    'test/added': null,
    'test/folder': 'file',
    'gone/deep/a': 'back',
    'never/a': null,
  };
  await inCopy(
    box.project,
    (copy) => {
      expect(
        ['a.js', 'test/edited', 'test/folder', 'gone/deep/a'].map((path) => read(`${copy}/${path}`)),
      ).toEqual(['code', 'old', 'file', 'back']);
      expect([readdirSync(copy), readdirSync(`${copy}/test`)]).toEqual([
        ['a.js', 'gone', 'test'],
        ['edited', 'folder'],
      ]);
    },
    undo,
  );
  expect([box.read('test/edited'), box.exists('test/added'), box.exists('gone')]).toEqual([
    'new',
    true,
    false,
  ]);
});

test('a script that is put back can be executed, and a copied file keeps its time', async () => {
  const box = project({ 'a.c': '' });
  utimesSync(box.path('a.c'), 1000, 1000);
  await inCopy(
    box.project,
    (copy) => {
      expect(['check', 'data'].map((path) => (statSync(`${copy}/${path}`).mode & 0o100) > 0)).toEqual([
        true,
        false,
      ]);
      expect(statSync(`${copy}/a.c`).mtimeMs).toBe(1_000_000);
    },
    { check: '#!/bin/sh', data: 'no #!' },
  );
});

test('caches are left out, and packages, virtual environments and what lies above are copied', async () => {
  const expected = {
    '.omk/ralph.json': 'copied',
    '.omk/state/a': 'left out',
    'a/__pycache__/b': 'left out',
    'a/.git/b': 'left out',
    'a/node_modules': 'copied',
    'target/CACHEDIR.TAG': 'left out',
    'env/pyvenv.cfg': 'copied',
    'node_modules/a/index.js': 'copied',
    'node_modules/a@1/index.js': 'copied',
    'node_modules/.binary/a': 'copied',
    'node_modules/@a/b/index.js': 'copied',
    'node_modules/.bin/jest': 'copied',
    'node_modules/.package-lock.json': 'copied',
    ...Object.fromEntries(
      ['.cache', '.vite', '.vite-temp', '.tmp'].map((name) => [`node_modules/${name}/a`, 'left out']),
    ),
    '../node_modules/a': 'copied',
    '../unnamed/a': 'left out',
    '../.git/a': 'left out',
  };
  const box = project(Object.fromEntries(Object.keys(expected).map((path) => [path, ''])));
  expect(await fates(box, Object.keys(expected))).toEqual(expected);
});

test('tools are told not to install', async () => {
  expect(await inCopy(project().project, (_, { executor }) => executor.env)).toMatchObject({
    UV_NO_SYNC: '1',
    npm_config_verify_deps_before_run: 'false',
    pnpm_config_verify_deps_before_run: 'false',
  });
});

test('what a command, a manifest or a test names outside the repository is brought along', async () => {
  const box = project({
    'Cargo.toml': 'lib = { path = "../lib" }',
    '../lib/a': '',
    '../tools/b': '',
    'test/a.js': "require('../../shared/d')",
    '../shared/d': '',
    'README.md': 'See ../other',
    '../other/c': '',
  });
  expect(
    await fates(
      box,
      ['../lib/a', '../tools/b', '../shared/d', '../other/c'],
      {},
      { commands: ['sh ../tools/b'] },
    ),
  ).toEqual({
    '../lib/a': 'copied',
    '../tools/b': 'copied',
    '../shared/d': 'copied',
    '../other/c': 'left out',
  });
});

test.for([
  ['as it is', (box) => `cat ${box.project}/name`],
  ['through a link', (box) => `cat ${box.root}/link/name`],
  ['through a link that lies beside it', () => 'cat ../link/name'],
  ['with a space', (box) => `cat "${box.root}/a link/name"`],
  ['from the home folder', () => 'cat ~/link/name'],
  ['with dots in it', (box) => `cat ${box.home}/../project/name`],
  ['in a variable', () => 'cat $THERE/name'],
  ['in a script', () => 'sh show.sh'],
  ['in a script without an ending', () => 'sh show'],
  ['in its source', () => `${process.execPath} show.js`],
  ['in a script outside it', (box) => `sh ${box.root}/show`],
  ["in an installed program's launcher", () => 'sh node_modules/.bin/show'],
])("a path that names the project %s reads the copy's file", async ([, command]) => {
  const box = project({ name: 'project' });
  for (const path of ['../link', '../a link', '../home/link']) box.link(path, box.project);
  for (const path of ['show.sh', 'show', '../show', 'node_modules/.bin/show'])
    box.write(path, `cat ${box.project}/name`);
  box.write('show.js', `process.stdout.write(require('fs').readFileSync('${box.project}/name'))`);
  vi.stubEnv('THERE', box.project);
  expect(await printed(box, command(box), { name: 'copy' })).toBe('copy');
});

test("a path without quotes still works where the copy's has a space", async () => {
  const box = project({ name: 'project' });
  vi.stubEnv('OMK_RALPH_HOME', box.path('../my home'));
  const alias = await printed(
    box,
    `cd ${box.project} && [ $(cat name) = copy ] && printf %s ${box.project}`,
    { name: 'copy' },
  );
  expect(lstatSync(alias, { throwIfNoEntry: false })).toBeUndefined();
});

const FINDER = (folder) => `import sys, importlib.util
class Finder:
    @staticmethod
    def find_spec(name, path=None, target=None):
        return importlib.util.spec_from_file_location(name, "${folder}/src/shop.py") if name == "shop" else None
sys.meta_path.append(Finder)`;

test.for([
  ['in the project', '.venv', false],
  ['outside the project', '../env', false],
  ['outside the project, with a finder of its own', '../env', true],
])("Python imports the copy's code through an editable install %s", async ([, venv, hasFinder]) => {
  const box = project({ 'src/shop.py': 'WHERE = "project"' });
  execFileSync('python3', ['-m', 'venv', '--without-pip', box.path(venv)], { env: process.env });
  const packages = `${venv}/lib/${readdirSync(box.path(`${venv}/lib`))[0]}/site-packages`;
  box.write(`${packages}/shop_finder.py`, FINDER(box.project));
  box.write(`${packages}/shop.pth`, hasFinder ? 'import shop_finder' : box.path('src'));
  const command = `${box.path(venv)}/bin/python -c 'import shop; print(shop.WHERE)'`;
  expect(execFileSync('sh', ['-c', command], { encoding: 'utf8' })).toBe('project\n');
  expect(await printed(box, command, { 'src/shop.py': 'WHERE = "copy"' })).toBe('copy\n');
});

test("a loop's copy is brought up to date, and only what differs is written", async () => {
  const box = project({ same: '', edited: 'old', gone: '', spoilt: 'good', 'folder/a': '' });
  for (const path of ['same', 'edited']) utimesSync(box.path(path), 1000, 1000);
  await sleep(20);
  const { folder } = await updateCopy(box.place, { signal });
  const { ctimeMs } = statSync(`${folder}/same`);
  await sleep(20);
  for (const path of ['spoilt', 'built']) writeFileSync(`${folder}/${path}`, 'evil');
  box.edit({ edited: 'new', gone: null, folder: null });
  box.write('folder', 'a file');
  utimesSync(box.path('edited'), 1000, 1000);

  await updateCopy(box.place, { signal });

  expect(Object.fromEntries(readdirSync(folder).map((name) => [name, read(`${folder}/${name}`)]))).toEqual({
    same: '',
    edited: 'new',
    spoilt: 'good',
    folder: 'a file',
  });
  expect(statSync(`${folder}/same`).ctimeMs).toBe(ctimeMs);
  await removeCopy(box.place);
  expect(existsSync(folder)).toBe(false);
});

test('a home folder is not copied', async () => {
  await expect(inCopy(project().home, () => {})).rejects.toThrow('home folder');
});

test('what git ignores is copied, unless it is over 1 GiB', async () => {
  const box = project({ '.gitignore': 'built\ndata\n', 'built/a': '', 'data/a': '', 'data/b': '' });
  box.git('init', '-q', '--template=');
  for (const path of ['data/a', 'data/b']) truncateSync(box.path(path), 2 ** 29 + 1);
  expect(await fates(box, ['built/a', 'data/a'])).toEqual({ 'built/a': 'copied', 'data/a': 'left out' });
  expect(await inCopy(box.project, (_, { leftOut }) => leftOut)).toEqual(['data']);
});

test('a pipe, and a name that is not UTF-8, are left out', async () => {
  const box = project({ a: '' });
  execFileSync('sh', ['-c', 'mkfifo pipe; touch "$(printf "caf\\351")" || true'], { cwd: box.project });
  expect(await inCopy(box.project, (copy) => readdirSync(copy))).toEqual(['a']);
});

test('a link into the project leads into the copy, and so does any other', async () => {
  const box = project({ 'packages/a/index.js': '' });
  const targets = {
    inside: box.path('packages'),
    self: box.project,
    beside: `${box.project}-2`,
    'node_modules/@a/b': '../../packages/a',
  };
  for (const [path, target] of Object.entries(targets)) box.link(path, target);
  await inCopy(box.project, (copy) => {
    expect(Object.keys(targets).map((path) => readlinkSync(`${copy}/${path}`))).toEqual([
      `${copy}/packages`,
      copy,
      `${copy}-2`,
      '../../packages/a',
    ]);
  });
});

test('nothing is written or removed through a link', async () => {
  const box = project({ '../outside/a': 'theirs' });
  for (const path of ['test', 'spec']) box.link(path, box.path('../outside'));
  box.link('file', box.path('../outside/a'));
  const undo = { 'test/a': 'old', 'spec/a': null, file: 'old' };
  expect(await fates(box, Object.keys(undo), undo)).toEqual({
    'test/a': 'copied',
    'spec/a': 'copied',
    file: 'copied',
  });
  expect(box.read('../outside/a')).toBe('theirs');
});

test("the copy has a repository of its own, with the project's commit and without remotes", async () => {
  const box = project({ 'app/a': '', 'app/b': '' });
  box.commit();
  await inCopy(box.path('app'), (copy) => {
    writeFileSync(`${copy}/b`, 'new');
    git(copy, 'tag', 'from-a-test');
    expect([git(copy, 'log', '--format=%s'), git(copy, 'status', '--short'), git(copy, 'remote')]).toEqual([
      'Work\n',
      ' M b\n',
      '',
    ]);
  });
  expect(box.git('tag')).toBe('');
});

test('the copy is removed after a fault, and so are those of dead processes and old loops, but no others', async () => {
  const kept = ['a', `b.${process.pid}`];
  const box = project();
  for (const name of [...kept, 'c.99999999', 'old']) box.write(`${box.ralphHome}/copies/${name}/file`, '');
  utimesSync(`${box.ralphHome}/copies/old`, 1000, 1000);
  await expect(inCopy(box.project, () => Promise.reject(new Error('no')))).rejects.toThrow('no');
  expect(readdirSync(`${box.ralphHome}/copies`)).toEqual(kept);
});

test('a cancel stops the copying', async () => {
  const request = { signal: AbortSignal.abort(new Error('cancelled')) };
  await expect(inCopy(project().project, () => {}, {}, request)).rejects.toThrow('cancelled');
});
