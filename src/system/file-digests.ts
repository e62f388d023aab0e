import type { Hash } from 'node:crypto';
import { closeSync, fstatSync, lstatSync, openSync, readlinkSync, readSync, type Stats } from 'node:fs';
import { join } from 'node:path';
import { attempt } from './files.ts';

const CONTENT_BUDGET_BYTES = 64 * 1024 * 1024;
export const MISSING = 'missing';

/** By path. */
export type Digests = Record<string, string>;

/** Digests files by content until `budgetBytes` is spent, and after that by size and time. */
export function digestFiles(project: string, files: string[], budgetBytes = CONTENT_BUDGET_BYTES): Digests {
  const buffer = Buffer.allocUnsafe(256 * 1024);
  let leftBytes = budgetBytes;
  const digest = (path: string): string => {
    const stats = lstatSync(path);
    if (stats.isSymbolicLink()) return `link to ${readlinkSync(path)}`;
    if (!stats.isFile()) return 'not a file';
    if (isOwnOutput(stats)) return 'our own output';
    if (stats.size > leftBytes) return `${stats.size} bytes at ${stats.mtimeMs}`;
    leftBytes -= Math.max(stats.size, 4096);
    const hash = newHash();
    const file = openSync(path, 'r');
    try {
      for (let read = readSync(file, buffer); read > 0; read = readSync(file, buffer)) {
        hash.update(buffer.subarray(0, read));
      }
    } finally {
      closeSync(file);
    }
    return hash.digest('hex');
  };
  const digestOrMissing = (file: string) => attempt(() => digest(join(project, file))) ?? MISSING;
  return Object.fromEntries(files.map((file) => [file, digestOrMissing(file)]));
}

let ownOutputs: (Stats | undefined)[] | undefined;

/** Whether our stdout or stderr goes to this file, as with `omk-ralph run > run.log`. */
export function isOwnOutput({ dev, ino }: Stats): boolean {
  ownOutputs ??= [1, 2].map((descriptor) => attempt(() => fstatSync(descriptor)));
  return ownOutputs.some((own) => own?.isFile() && own.dev === dev && own.ino === ino);
}

export function digestOf(value: unknown): string {
  return newHash().update(JSON.stringify(value)).digest('hex');
}

export function newHash(): Hash {
  // Loaded only here: most runs of the hook hash no file.
  const { createHash }: typeof import('node:crypto') = require('node:crypto');
  return createHash('sha256');
}
