import {
  accessSync,
  constants,
  copyFileSync,
  existsSync,
  lstatSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readlinkSync,
  realpathSync,
  rmSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { cp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { basename, dirname, join, parse, resolve, sep } from 'node:path';
import { attempt, listIfPresent } from '../system/files.ts';
import { git, gitIfRepository, objectId } from '../system/git.ts';
import { isRunning } from '../system/process.ts';
import { listIgnored, walk } from '../system/project-files.ts';
import type { Edits } from './edits.ts';
import type { Site } from './run-command.ts';

/** An ignored file or folder that is larger than this is linked, and not copied. */
const MOST_COPIED = { bytes: 1024 ** 3, files: 20_000 };
const PREFIX = 'omk-ralph-scratch-';
const CACHES = ['.cache', '.vite', '.vite-temp', '.tmp'];
/** These tools would otherwise install into the project's own folders, through the links. */
const NO_INSTALLS = {
  UV_NO_SYNC: '1',
  npm_config_verify_deps_before_run: 'false',
  pnpm_config_verify_deps_before_run: 'false',
};

/** Runs `action` in a copy of the project that has the files of `undo`. The project itself is not touched. */
export async function inScratchCopy<T>(
  project: string,
  undo: Edits['undo'],
  signal: AbortSignal,
  action: (site: Required<Site>) => Promise<T>,
): Promise<T> {
  await removeLeftovers();
  const root = realpathSync(mkdtempSync(join(tmpdir(), `${PREFIX}${process.pid}-`)));
  const mirrored = (path: string) => join(root, path.slice(parse(path).root.length));
  try {
    const folder = mirrored(project);
    mkdirSync(folder, { recursive: true });
    // A package may need what is above it, such as a monorepo's node_modules.
    for (let inner = project; inner !== dirname(inner); inner = dirname(inner)) {
      linkEntries(dirname(inner), mirrored(dirname(inner)), [basename(inner), '.git', basename(root)]);
    }
    await copyProject(project, folder, signal);
    await giveRepository(project, mirrored);
    for (const [path, bytes] of undo) put(folder, path, bytes);
    return await action({ label: 'old-tests', folder, env: NO_INSTALLS });
  } finally {
    await remove(root);
  }
}

/** Those of processes that were killed. */
async function removeLeftovers(): Promise<void> {
  for (const name of listIfPresent(tmpdir()).filter((it) => it.startsWith(PREFIX))) {
    if (!isRunning(Number.parseInt(name.slice(PREFIX.length), 10))) await remove(join(tmpdir(), name));
  }
}

/** A test may have left something that cannot be removed. */
function remove(folder: string): Promise<void> {
  return rm(folder, { recursive: true, force: true, maxRetries: 3 }).catch(() => {});
}

/** What a build writes is copied, so that a build of the old tests never reaches the project. */
async function copyProject(project: string, folder: string, signal: AbortSignal): Promise<void> {
  const ignored = new Set((await listIgnored(project)).map((path) => resolve(project, path)));
  const filter = (from: string, to: string): boolean => {
    signal.throwIfAborted();
    // A name that is not UTF-8 cannot be opened.
    const [name, stats] = [basename(from), lstatSync(from, { throwIfNoEntry: false })];
    if (!stats || name === '.git' || name === '__pycache__' || from === join(project, '.omk', 'state'))
      return false;
    if (stats.isSymbolicLink()) copyLink(from, to, project, folder);
    else if (!attempt(() => accessSync(from, constants.R_OK) ?? true)) link(from, to);
    else if (name === 'node_modules' && stats.isDirectory())
      linkPackages(from, to, (...ends) => copyLink(...ends, project, folder));
    else if (existsSync(join(from, 'pyvenv.cfg'))) link(from, to);
    else if (existsSync(join(from, 'CACHEDIR.TAG'))) return false;
    else if (ignored.has(from) && isLarge(from)) link(from, to);
    else return stats.isFile() || stats.isDirectory();
    return false;
  };
  await cp(project, folder, {
    recursive: true,
    preserveTimestamps: true,
    mode: constants.COPYFILE_FICLONE,
    filter,
  });
}

/** One of its own, since tests ask git for versions and files, and must not write to the project's. */
async function giveRepository(project: string, mirrored: (path: string) => string): Promise<void> {
  const up = await gitIfRepository(project, ['rev-parse', '--show-cdup']);
  if (up === undefined) return;
  const top = resolve(project, up.trim());
  await git(top, [
    'clone',
    '--quiet',
    '--shared',
    '--bare',
    '--config',
    'core.hooksPath=none',
    '.',
    join(mirrored(top), '.git'),
  ]);
  await git(mirrored(top), ['config', 'core.bare', 'false']);
  if (await objectId(mirrored(top), 'HEAD')) await git(mirrored(top), ['read-tree', 'HEAD']);
}

/** Never writes through a link, which may lead into the project. */
function put(folder: string, path: string, bytes: Buffer | undefined): void {
  const target = join(folder, path);
  let parent = folder;
  for (const name of path.split('/').slice(0, -1)) {
    parent = join(parent, name);
    if (lstatSync(parent, { throwIfNoEntry: false })?.isDirectory()) continue;
    if (!bytes) return;
    rmSync(parent, { force: true });
    mkdirSync(parent);
  }
  rmSync(target, { force: true, recursive: true });
  if (bytes) writeFileSync(target, bytes, { mode: bytes.indexOf('#!') === 0 ? 0o755 : 0o644 });
}

/** One that leads into the project, as a workspace's does, leads into the copy. */
function copyLink(from: string, to: string, project: string, folder: string): void {
  const target = readlinkSync(from);
  symlinkSync(
    `${target}${sep}`.startsWith(project + sep) ? folder + target.slice(project.length) : target,
    to,
    'junction',
  );
}

/** Each package is a link of its own, so that an install in the copy replaces links, and not the project's packages. */
function linkPackages(from: string, to: string, onLink: (from: string, to: string) => void): void {
  mkdirSync(to);
  for (const entry of readdirSync(from, { withFileTypes: true })) {
    const [source, target] = [join(from, entry.name), join(to, entry.name)];
    if (entry.isSymbolicLink()) onLink(source, target);
    else if (entry.isFile()) copyFileSync(source, target);
    else if (/^(@|\.bin$)/.test(entry.name)) linkPackages(source, target, onLink);
    else if (!CACHES.includes(entry.name)) link(source, target);
  }
}

function linkEntries(from: string, to: string, except: string[]): void {
  for (const name of attempt(() => readdirSync(from)) ?? []) {
    if (!except.includes(name)) attempt(() => link(join(from, name), join(to, name)));
  }
}

function link(from: string, to: string): void {
  symlinkSync(from, to, statSync(from).isDirectory() ? 'junction' : 'file');
}

function isLarge(path: string): boolean {
  const files = walk(path, ['.'], MOST_COPIED.files);
  if (!files) return true;
  return (
    files.reduce((bytes, file) => bytes + (attempt(() => lstatSync(join(path, file)).size) ?? 0), 0) >
    MOST_COPIED.bytes
  );
}
