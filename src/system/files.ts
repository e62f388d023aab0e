import {
  accessSync,
  closeSync,
  constants,
  copyFileSync,
  fstatSync,
  lstatSync,
  mkdirSync,
  openSync,
  readdirSync,
  readFileSync,
  readlinkSync,
  readSync,
  renameSync,
  rmdirSync,
  statfsSync,
  statSync,
  symlinkSync,
  unlinkSync,
  utimesSync,
  writeFileSync,
} from 'node:fs';
import { dirname, join } from 'node:path';

/** Windows neither replaces nor removes a file that someone has open, be it a virus scanner or our own `status`. */
const BUSY_CODES = process.platform === 'win32' ? ['EPERM', 'EBUSY', 'EACCES'] : [];
const BUSY_MS = 2000;

interface WriteOptions {
  mode?: number;
  /** Off for what need not outlive a power cut. */
  fsync?: boolean;
  /** Runs just before the file is replaced, and may throw to prevent that. */
  lastCheck?: () => void;
}

export function writeAtomic(path: string, data: string | Buffer, options: WriteOptions = {}): void {
  const { mode, fsync = true, lastCheck } = options;
  // Loaded only here: most runs of the hook write nothing.
  const { sync }: typeof import('write-file-atomic') = require('write-file-atomic');
  mkdirSync(dirname(path), { recursive: true });
  // The library ignores a short write, so on a nearly full disk it would rename half a file into place.
  // It is given nothing to write, and we fill its temporary file.
  const replace = () =>
    sync(path, '', {
      mode,
      fsync: false,
      tmpfileCreated(temporary) {
        writeFileSync(temporary, data, { flush: fsync });
        lastCheck?.();
      },
    });
  try {
    whileBusy(replace);
  } catch (error) {
    if (!isBusy(error)) throw error;
    // A reader that stays, as `tail -f` does, still lets the file be written over.
    writeFileSync(path, data, { flush: fsync });
  }
}

export function moveFile(from: string | Buffer, to: string | Buffer): void {
  whileBusy(() => renameSync(from, to));
}

function whileBusy(action: () => void): void {
  for (const untilMs = Date.now() + BUSY_MS; ; sleepBlocking(1 + Math.random() * 10)) {
    try {
      action();
      return;
    } catch (error) {
      if (!isBusy(error) || Date.now() > untilMs) throw error;
    }
  }
}

function isBusy(error: unknown): boolean {
  return BUSY_CODES.includes(errorCode(error) ?? '');
}

export function sleepBlocking(waitMs: number): void {
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, waitMs);
}

/** Git and build tools go by a file's time. Where the file system can clone a file, that takes no space. */
export function copyWithTimes(from: string, to: string, stats = statSync(from)): void {
  copyFileSync(from, to, constants.COPYFILE_FICLONE);
  utimesSync(to, stats.atimeMs / 1000, stats.mtimeMs / 1000);
}

export function freeBytes(folder: string): number {
  const { bavail, bsize } = statfsSync(folder);
  return bavail * bsize;
}

export function readIfPresent(path: string): Buffer | undefined {
  return unlessMissing(() => readFileSync(path));
}

/** A negative `from` counts from the end. */
export function readRange(path: string | Buffer, from: number, to = Infinity): Buffer {
  const file = openSync(path, 'r');
  try {
    const { size } = fstatSync(file);
    const start = from < 0 ? Math.max(0, size + from) : from;
    const bytes = Buffer.allocUnsafe(Math.max(0, Math.min(to, size) - start));
    return bytes.subarray(0, readSync(file, bytes, 0, bytes.length, start));
  } finally {
    closeSync(file);
  }
}

/** Nothing for a file that is missing or damaged. */
export function loadIfWhole<T>(path: string): T | undefined {
  return attempt(() => JSON.parse(readFileSync(path, 'utf8')));
}

/** 0 for a file that is missing. */
export function modifiedAtMs(path: string): number {
  return unlessMissing(() => statSync(path))?.mtimeMs ?? 0;
}

export function listIfPresent(folder: string): string[] {
  return unlessMissing(() => readdirSync(folder)) ?? [];
}

export function removeFile(path: string | Buffer): void {
  unlessMissing(() => whileBusy(() => unlinkSync(path)));
}

// On Windows, `rmSync` and `cpSync` of several Nodes from 22 to 24 crash or do nothing where a path is not ASCII.

export function removeTree(path: string | Buffer): void {
  if (unlessMissing(() => lstatSync(path))?.isDirectory()) {
    for (const name of unlessMissing(() => readdirSync(path, 'buffer')) ?? [])
      removeTree(Buffer.concat([Buffer.from(path), Buffer.from('/'), name]));
    unlessMissing(() => whileBusy(() => rmdirSync(path)));
  } else removeFile(path);
}

/** A link is copied as it stands. */
export function copyTree(from: string, to: string): void {
  const stats = lstatSync(from);
  mkdirSync(dirname(to), { recursive: true });
  if (stats.isDirectory()) {
    mkdirSync(to, { recursive: true, mode: stats.mode | 0o700 });
    for (const name of readdirSync(from)) copyTree(join(from, name), join(to, name));
  } else {
    removeFile(to);
    if (stats.isSymbolicLink()) linkLike(from, readlinkSync(from), to);
    else if (stats.isFile()) copyWithTimes(from, to, stats);
  }
}

/** Makes a link in the place of `original`. Without Developer Mode, Windows has only links to folders, so a file is copied. */
export function linkLike(original: string, target: string, path: string): void {
  const isFile = attempt(() => statSync(original).isFile());
  try {
    symlinkSync(target, path, isFile ? 'file' : 'junction');
  } catch (error) {
    if (!isFile || errorCode(error) !== 'EPERM') throw error;
    copyWithTimes(original, path);
  }
}

export function unlessMissing<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch (error) {
    if (errorCode(error) === 'ENOENT' || errorCode(error) === 'ENOTDIR') return undefined;
    throw error;
  }
}

/** For a step whose failure is a fact and not a fault, as when a file vanishes while an agent works. */
export function attempt<T>(action: () => T): T | undefined {
  try {
    return action();
  } catch {
    return undefined;
  }
}

export function errorCode(error: unknown): string | undefined {
  return (error as NodeJS.ErrnoException).code;
}

export function toJson(value: unknown): string {
  return `${JSON.stringify(value, null, 2)}\n`;
}

/** A time that sorts, and is legal in a file name on Windows. */
export function fileStamp(nowMs: number): string {
  return new Date(nowMs).toISOString().replace(/[:.]/g, '-');
}

/** `mode` is one of `constants.R_OK` and its like. */
export function canAccess(path: string | Buffer, mode: number): boolean {
  return attempt(() => accessSync(path, mode) ?? true) ?? false;
}
