import {
  constants,
  existsSync,
  lstatSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  readlinkSync,
  type Stats,
  utimesSync,
} from 'node:fs';
import { chmod, copyFile as copyContent, writeFile } from 'node:fs/promises';
import { basename, dirname, isAbsolute, join, resolve } from 'node:path';
import { setImmediate as yieldTurn } from 'node:timers/promises';
import { RalphError } from '../base/error.ts';
import { attempt, errorCode, freeBytes, linkLike, removeFile, removeTree } from '../system/files.ts';
import { isWithin } from '../system/folders.ts';
import { walk } from '../system/project-files.ts';
import { realPath } from '../system/spelling.ts';
import { holdsPackages, installedAtMs, isDispensable } from './packages.ts';
import { mirrored, type PathMap, redirectPaths } from './paths.ts';

/** For data: what git ignores, and what lies outside the repository. Installed packages have no limit. */
const MOST_COPIED = { bytes: 1024 ** 3, files: 200_000 };
const MOST_REWRITTEN_BYTES = 1024 * 1024;

const INSTALLED = /[/\\](node_modules|site-packages)[/\\]/;
/** Of installed files, those in which an installer writes the project's path. */
const LAUNCHER = /[/\\](\.bin[/\\][^/\\]+|__editable__[^/\\]*|[^/\\]*\.(pth|egg-link))$/;
/** Of the project's own, those that are rewritten even where its path is as short as /app, which may be a route. */
const SCRIPT_OR_MANIFEST = /[/\\]([^./\\]+|package\.json|[^/\\]*\.(sh|toml|mod|mk))$/;
/** A virtual environment finds its standard library through this link. */
const INTERPRETER = /[/\\]bin[/\\]python[\d.]*$/;

export interface MirrorRequest {
  /** What the copy is to have. What these lean on is added. */
  paths: string[];
  /** Of what lies in them, what is held to the limits for data, what is never copied, and what is whatever its size. */
  data?: string[];
  skipped?: string[];
  always?: string[];
  /** Texts whose relative paths lead from `folder` to more that is needed. */
  commands?: { folder: string; texts: string[] };
  /** Has a package that the copy has already not be looked into. */
  trustsPackages?: boolean;
  signal: AbortSignal;
  onProgress?(progress: { files: number; bytes: number; copiedFiles: number }): void;
}

/** `leftOut` were too large, `redirected` are the project's own that name its path, and `repositories` have a `.git`. */
export type Mirrored = Record<'leftOut' | 'redirected' | 'repositories', string[]>;

const FILES_AT_ONCE = 200;

/**
 * Makes the copy's files the same as the originals, and writes only those that differ. What they lean on outside
 * the root is copied too: whatever their links and texts name. No file is written unless there is room for all.
 */
export async function mirror(map: PathMap, request: MirrorRequest): Promise<Mirrored> {
  const { root, base } = map;
  const { commands, always = [], trustsPackages, signal, onProgress } = request;
  const [data, skipped] = [new Set(request.data), new Set(request.skipped)];
  const result: Mirrored = { leftOut: [], redirected: [], repositories: [] };
  const writes: (() => Promise<void>)[] = [];
  let bytes = 0;
  /** It grows while it is read. */
  const wanted = new Set(request.paths);
  const want = (path: string) => {
    const real = join(attempt(() => realPath(dirname(path))) ?? dirname(path), basename(path));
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
    const isUsers = attempt(() => lstatSync(realPath(from)).isCharacterDevice()) !== true;
    const absolute = resolve(dirname(from), target);
    const stays = !isUsers || (INTERPRETER.test(from) && !isWithin(root, absolute));
    const inCopy = stays ? absolute : mirrored(map, want(absolute));
    const isSame = !isAbsolute(target) && resolve(dirname(to), target) === inCopy;
    removeTree(to);
    linkLike(from, isSame ? target : inCopy, to);
  };
  const copyFile = (from: string, to: string, stats: Stats, present?: Stats) => {
    const text = mayNamePaths(map, from, stats.size) ? utf8TextOf(readFileSync(from)) : '';
    if (!INSTALLED.test(from) && !from.endsWith('.md')) wantNamedIn(text, dirname(from));
    const redirected = redirectPaths(map, text);
    if (redirected === text && present && isUpToDate(present, stats)) return;
    if (redirected !== text && !INSTALLED.test(from)) result.redirected.push(from);
    bytes += stats.size;
    const content = redirected === text ? undefined : redirected;
    writes.push(async () => {
      if (present) removeTree(to);
      if (content !== undefined) return writeFile(to, content).then(() => chmod(to, stats.mode));
      // Where the file system can clone a file, that takes no space. Build tools go by a file's time.
      await copyContent(from, to, constants.COPYFILE_FICLONE);
      utimesSync(to, stats.atimeMs / 1000, stats.mtimeMs / 1000);
    });
  };
  const copyFolder = async (from: string, to: string, present?: Stats) => {
    const names = readdirSync(from);
    if (names.includes('.git') && !INSTALLED.test(from)) result.repositories.push(from);
    if (present && !present.isDirectory()) removeFile(to);
    mkdirSync(to, { recursive: true });
    const extra = new Set(present ? readdirSync(to) : []);
    for (const name of names) if (await copy(join(from, name), join(to, name))) extra.delete(name);
    for (const name of extra) removeTree(join(to, name));
    await yieldTurn();
    signal.throwIfAborted();
  };
  /** Returns whether the copy has it. */
  const copy = async (from: string, to: string): Promise<boolean> => {
    // A name that is not UTF-8 cannot be opened.
    const stats = attempt(() => lstatSync(from));
    const isWanted = always.some((path) => isWithin(from, path));
    if (!stats || from === map.home || (!isWanted && (skipped.has(from) || isDispensable(from, stats))))
      return false;
    const isData = (data.has(from) || (wanted.has(from) && !isWithin(root, from))) && !holdsPackages(from);
    if (isData && !isWanted && !stats.isSymbolicLink() && isLarge(from)) {
      result.leftOut.push(from);
      return false;
    }
    const present = lstatSync(to, { throwIfNoEntry: false });
    const hasPackage =
      present && (installedAtMs(to, present) ?? 0) > (installedAtMs(from, stats) ?? Infinity);
    if (trustsPackages && hasPackage) return true;
    try {
      if (stats.isSymbolicLink()) copyLink(from, to);
      else if (stats.isFile()) copyFile(from, to, stats, present);
      else if (stats.isDirectory()) await copyFolder(from, to, present);
      else return false;
      return true;
    } catch (error) {
      return skipIfUnreadable(error);
    }
  };

  mkdirSync(base, { recursive: true });
  if (commands) for (const text of commands.texts) wantNamedIn(text, commands.folder);
  for (const path of wanted) {
    mkdirSync(dirname(mirrored(map, path)), { recursive: true });
    await copy(path, mirrored(map, path));
  }
  if (bytes > freeBytes(base) / 2)
    throw new RalphError(
      `A copy of ${root} would take over half of the free space in ${map.home}. Free some space there.`,
    );
  for (let copiedFiles = 0; copiedFiles < writes.length; copiedFiles += FILES_AT_ONCE) {
    signal.throwIfAborted();
    onProgress?.({ files: writes.length, bytes, copiedFiles });
    const batch = writes.slice(copiedFiles, copiedFiles + FILES_AT_ONCE);
    for (const write of await Promise.allSettled(batch.map((start) => start())))
      if (write.status === 'rejected') skipIfUnreadable(write.reason);
  }
  return result;
}

/** A file that the user's own checks cannot read either, or that has just been removed. Any other error is thrown. */
function skipIfUnreadable(error: unknown): false {
  if (errorCode(error) === 'EACCES' || errorCode(error) === 'ENOENT') return false;
  throw error;
}

/** Whether the paths in this file of the user's are redirected in the copy. */
export function mayNamePaths({ root }: PathMap, path: string, sizeBytes: number): boolean {
  if (sizeBytes > MOST_REWRITTEN_BYTES) return false;
  return INSTALLED.test(path) ? LAUNCHER.test(path) : !isTopLevel(root) || SCRIPT_OR_MANIFEST.test(path);
}

function isTopLevel(path: string): boolean {
  return dirname(path) === dirname(dirname(path));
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
export function utf8TextOf(bytes: Buffer): string {
  const text = bytes.toString();
  return /[\0\ufffd]/.test(text) ? '' : text;
}
