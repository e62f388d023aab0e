import {
  chmodSync,
  existsSync,
  lstatSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  readlinkSync,
  realpathSync,
  rmSync,
  type Stats,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { basename, dirname, isAbsolute, join, resolve } from 'node:path';
import { setImmediate as yieldTurn } from 'node:timers/promises';
import { RalphError } from '../base/error.ts';
import { attempt, copyWithTimes, errorCode, freeBytes } from '../system/files.ts';
import { isWithin } from '../system/folders.ts';
import { listIgnored, walk } from '../system/project-files.ts';
import { mirrored, redirectPaths, type Site } from './paths.ts';

/** For data: what git ignores, and what lies outside the repository. Installed packages have no limit. */
const MOST_COPIED = { bytes: 1024 ** 3, files: 200_000 };
const MOST_REWRITTEN_BYTES = 1024 * 1024;

const NOT_COPIED = /[/\\](\.git|__pycache__|\.omk[/\\]state|node_modules[/\\]\.(cache|vite|vite-temp|tmp))$/;
const INSTALLED = /[/\\](node_modules|site-packages)[/\\]/;
/** Of installed files, those in which an installer writes the project's path. */
const LAUNCHER = /[/\\](\.bin[/\\][^/\\]+|__editable__[^/\\]*|[^/\\]*\.(pth|egg-link))$/;
/** Of the project's own, those that are rewritten even where its path is as short as /app, which may be a route. */
const SCRIPT_OR_MANIFEST = /[/\\]([^./\\]+|package\.json|[^/\\]*\.(sh|toml|mod|mk))$/;
/** A virtual environment finds its standard library through this link. */
const INTERPRETER = /[/\\]bin[/\\]python[\d.]*$/;

interface MirrorRequest {
  project: string;
  commands: string[];
  signal: AbortSignal;
}

/**
 * Makes the copy's files the same as the repository's, and writes only those that differ. What the repository
 * leans on outside itself is copied too: packages above it, and whatever its links, files and commands name.
 * Returns the paths that were too large.
 */
export async function mirrorProject(site: Site, { project, commands, signal }: MirrorRequest) {
  const { root, base } = site;
  mkdirSync(base, { recursive: true });
  let roomBytes = freeBytes(base) / 2;
  const ignored = new Set((await listIgnored(root)).map((path) => resolve(root, path)));
  const leftOut: string[] = [];
  /** It grows while it is read. */
  const wanted = new Set([root, ...site.scripts, ...packagesAbove(root)]);
  const want = (path: string) => {
    const real = join(attempt(() => realpathSync.native(dirname(path))) ?? dirname(path), basename(path));
    const isCovered = [...wanted].some((it) => isWithin(it, real));
    if (!isCovered && !isWithin(real, root) && existsSync(real)) wanted.add(real);
    return real;
  };
  const wantNamedIn = (text: string, folder: string) => {
    for (const [name] of text.matchAll(/(?<![\w./])(\.\.\/)+[\w@][\w.@-]*/g)) {
      const path = resolve(folder, name);
      // A test of path traversal names the system's own folders so.
      if (!isWithin(root, path) && !isTopLevel(path)) want(path);
    }
  };

  const copyLink = (from: string, to: string) => {
    const target = readlinkSync(from);
    const isUsers = attempt(() => lstatSync(realpathSync.native(from)).isCharacterDevice()) !== true;
    const absolute = resolve(dirname(from), target);
    const stays = !isUsers || (INTERPRETER.test(from) && !isWithin(root, absolute));
    const inCopy = stays ? absolute : mirrored(site, want(absolute));
    const isSame = !isAbsolute(target) && resolve(dirname(to), target) === inCopy;
    rmSync(to, { recursive: true, force: true });
    symlinkSync(isSame ? target : inCopy, to, 'junction');
  };
  const copyFile = (from: string, to: string, stats: Stats, present?: Stats) => {
    const text = mayNamePaths(site, from, stats.size) ? textOf(readFileSync(from)) : '';
    if (!INSTALLED.test(from) && !from.endsWith('.md')) wantNamedIn(text, dirname(from));
    const redirected = redirectPaths(site, text);
    if (redirected === text && present && isUpToDate(present, stats)) return;
    roomBytes -= stats.size;
    if (roomBytes < 0)
      throw new RalphError(
        `A copy of ${root} would take over half of the free space in ${site.home}. Free some space there.`,
      );
    if (present) rmSync(to, { recursive: true });
    if (redirected === text) return copyWithTimes(from, to, stats);
    writeFileSync(to, redirected);
    chmodSync(to, stats.mode);
  };
  const copyFolder = async (from: string, to: string, present?: Stats) => {
    const names = readdirSync(from);
    if (present && !present.isDirectory()) rmSync(to);
    mkdirSync(to, { recursive: true });
    const extra = new Set(present ? readdirSync(to) : []);
    for (const name of names) if (await copy(join(from, name), join(to, name))) extra.delete(name);
    for (const name of extra) rmSync(join(to, name), { recursive: true, force: true });
    await yieldTurn();
    signal.throwIfAborted();
  };
  /** Returns whether the copy has it. */
  const copy = async (from: string, to: string): Promise<boolean> => {
    // A name that is not UTF-8 cannot be opened.
    const stats = attempt(() => lstatSync(from));
    if (!stats || NOT_COPIED.test(from) || from === site.home || (stats.isDirectory() && isCache(from)))
      return false;
    const isData = from !== root && (ignored.has(from) || wanted.has(from)) && !isPackages(from);
    if (isData && !stats.isSymbolicLink() && isLarge(from)) {
      leftOut.push(from);
      return false;
    }
    const present = lstatSync(to, { throwIfNoEntry: false });
    try {
      if (stats.isSymbolicLink()) copyLink(from, to);
      else if (stats.isFile()) copyFile(from, to, stats, present);
      else if (stats.isDirectory()) await copyFolder(from, to, present);
      else return false;
      return true;
    } catch (error) {
      // The user's own checks cannot read it either, or it has just been removed.
      if (errorCode(error) === 'EACCES' || errorCode(error) === 'ENOENT') return false;
      throw error;
    }
  };

  for (const command of commands) wantNamedIn(command, project);
  for (const path of wanted) {
    mkdirSync(dirname(mirrored(site, path)), { recursive: true });
    await copy(path, mirrored(site, path));
  }
  return leftOut;
}

/** Whether the paths in this file of the user's are redirected in the copy. */
export function mayNamePaths({ root }: Site, path: string, sizeBytes: number): boolean {
  if (sizeBytes > MOST_REWRITTEN_BYTES) return false;
  return INSTALLED.test(path) ? LAUNCHER.test(path) : !isTopLevel(root) || SCRIPT_OR_MANIFEST.test(path);
}

function isTopLevel(path: string): boolean {
  return dirname(path) === dirname(dirname(path));
}

/** Node looks for packages in every folder above a file. */
function packagesAbove(folder: string): string[] {
  if (folder === dirname(folder)) return [];
  return [join(dirname(folder), 'node_modules')].filter(existsSync).concat(packagesAbove(dirname(folder)));
}

function isPackages(folder: string): boolean {
  return /^(node_modules|vendor|Pods)$/.test(basename(folder)) || existsSync(join(folder, 'pyvenv.cfg'));
}

/** uv marks its virtual environments as caches too. */
function isCache(folder: string): boolean {
  return existsSync(join(folder, 'CACHEDIR.TAG')) && !isPackages(folder);
}

function isLarge(path: string): boolean {
  const files = walk(dirname(path), [basename(path)], MOST_COPIED.files);
  const sizeOf = (file: string) => attempt(() => lstatSync(join(dirname(path), file)).size) ?? 0;
  return !files || files.reduce((bytes, file) => bytes + sizeOf(file), 0) > MOST_COPIED.bytes;
}

/** The last term catches an edit that has kept the file's size and time. */
function isUpToDate(copy: Stats, original: Stats): boolean {
  return (
    copy.mode === original.mode &&
    copy.size === original.size &&
    Math.abs(copy.mtimeMs - original.mtimeMs) < 1 &&
    copy.ctimeMs > original.ctimeMs
  );
}

/** Empty unless it is UTF-8 text, which can be written again without loss. */
export function textOf(bytes: Buffer): string {
  const text = bytes.toString();
  return /[\0\ufffd]/.test(text) ? '' : text;
}
