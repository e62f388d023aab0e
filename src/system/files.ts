import {
  closeSync,
  constants,
  copyFileSync,
  fstatSync,
  mkdirSync,
  openSync,
  readdirSync,
  readFileSync,
  readSync,
  statfsSync,
  statSync,
  unlinkSync,
  utimesSync,
  writeFileSync,
} from 'node:fs';
import { dirname } from 'node:path';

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
  sync(path, '', {
    mode,
    fsync: false,
    tmpfileCreated(temporary) {
      writeFileSync(temporary, data, { flush: fsync });
      lastCheck?.();
    },
  });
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

/** Unlike `rmSync`, this loads no further module of Node's, which the hook would notice. */
export function removeFile(path: string): void {
  unlessMissing(() => unlinkSync(path));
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
