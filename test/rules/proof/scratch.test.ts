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
import { expect, test } from 'vitest';
import { inScratchCopy } from '../../../src/proof/scratch.ts';
import { project } from '../../support/proof.ts';

/** Calls `look` with the folder of a copy. In `undo`, null is a file to remove. */
function inCopy(folder, look, undo = {}, signal = new AbortController().signal) {
  const bytes = Object.entries(undo).map(([path, text]) => [
    path,
    text === null ? undefined : Buffer.from(text),
  ]);
  return inScratchCopy(folder, new Map(bytes), signal, async (site) => look(site.folder, site));
}

/** What has become of each path in a copy. */
function fates(box, paths, undo) {
  const fate = (path) =>
    !existsSync(path) ? 'left out' : realpathSync(path).startsWith(box.tmp) ? 'copied' : 'linked';
  return inCopy(
    box.project,
    (copy) => Object.fromEntries(paths.map((path) => [path, fate(`${copy}/${path}`)])),
    undo,
  );
}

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

test('caches are left out, and packages, virtual environments and what lies above are linked', async () => {
  const expected = {
    '.omk/ralph.json': 'copied',
    '.omk/state/a': 'left out',
    'a/__pycache__/b': 'left out',
    'a/.git/b': 'left out',
    'a/node_modules': 'copied',
    'target/CACHEDIR.TAG': 'left out',
    'env/pyvenv.cfg': 'linked',
    'node_modules/a/index.js': 'linked',
    'node_modules/a@1/index.js': 'linked',
    'node_modules/.binary/a': 'linked',
    'node_modules/@a/b/index.js': 'linked',
    'node_modules/.bin/jest': 'copied',
    'node_modules/.package-lock.json': 'copied',
    ...Object.fromEntries(
      ['.cache', '.vite', '.vite-temp', '.tmp'].map((name) => [`node_modules/${name}/a`, 'left out']),
    ),
    '../node_modules/a': 'linked',
    '../.git/a': 'left out',
  };
  const box = project(Object.fromEntries(Object.keys(expected).map((path) => [path, ''])));
  expect(await fates(box, Object.keys(expected))).toEqual(expected);
});

test('each package is a link of its own, and tools are told not to install', async () => {
  await inCopy(project({ 'node_modules/@a/b/index.js': '' }).project, (copy, site) => {
    const isLink = (path) => lstatSync(`${copy}/${path}`).isSymbolicLink();
    expect(['node_modules', 'node_modules/@a', 'node_modules/@a/b'].map(isLink)).toEqual([
      false,
      false,
      true,
    ]);
    expect(site.env).toEqual({
      UV_NO_SYNC: '1',
      npm_config_verify_deps_before_run: 'false',
      pnpm_config_verify_deps_before_run: 'false',
    });
  });
});

test('what git ignores is copied, unless it is over 1 GiB', async () => {
  const box = project({ '.gitignore': 'built\ndata\n', 'built/a': '', 'data/a': '', 'data/b': '' });
  box.git('init', '-q', '--template=');
  for (const path of ['data/a', 'data/b']) truncateSync(box.path(path), 2 ** 29 + 1);
  expect(await fates(box, ['built/a', 'data/a'])).toEqual({ 'built/a': 'copied', 'data/a': 'linked' });
});

test('a pipe, and a name that is not UTF-8, are left out', async () => {
  const box = project({ a: '' });
  execFileSync('sh', ['-c', 'mkfifo pipe; touch "$(printf "caf\\351")" || true'], { cwd: box.project });
  expect(await inCopy(box.project, (copy) => readdirSync(copy))).toEqual(['a']);
});

test('a link into the project leads into the copy, and any other stays as it is', async () => {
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
      targets.beside,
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
    'spec/a': 'linked',
    file: 'copied',
  });
  expect(box.read('../outside/a')).toBe('theirs');
});

test("the copy has a repository of its own, with the project's commit and without hooks", async () => {
  const box = project({ 'app/a': '', 'app/b': '' });
  box.commit();
  await inCopy(box.path('app'), (copy) => {
    writeFileSync(`${copy}/b`, 'new');
    git(copy, 'tag', 'from-a-test');
    expect([
      git(copy, 'log', '--format=%s'),
      git(copy, 'status', '--short'),
      git(copy, 'config', 'core.hooksPath'),
    ]).toEqual(['Work\n', ' M b\n', 'none\n']);
  });
  expect(box.git('tag')).toBe('');
});

test('the copy is removed after a fault, and so are those of dead processes, but no others', async () => {
  const kept = [`omk-ralph-scratch-${process.pid}-a`, 'other'];
  const box = project(
    Object.fromEntries([...kept, 'omk-ralph-scratch-99999999-a'].map((name) => [`../tmp/${name}/a`, ''])),
  );
  await expect(inCopy(box.project, () => Promise.reject(new Error('no')))).rejects.toThrow('no');
  expect(readdirSync(box.tmp)).toEqual(kept);
});

test("a copy is named after its process, and is not taken for a dead one's while in use", async () => {
  const box = project({ a: '' });
  expect(await inCopy(box.project, (copy) => copy)).toMatch(`${box.tmp}/omk-ralph-scratch-${process.pid}-`);
  expect(await inCopy(box.project, (first) => inCopy(box.project, () => existsSync(first)))).toBe(true);
});

test('a cancel stops the copying', async () => {
  await expect(
    inCopy(project().project, () => {}, {}, AbortSignal.abort(new Error('cancelled'))),
  ).rejects.toThrow('cancelled');
});
