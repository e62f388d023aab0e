import type { Hash } from 'node:crypto';
import {
  closeSync,
  existsSync,
  fstatSync,
  lstatSync,
  openSync,
  readdirSync,
  readlinkSync,
  readSync,
  type Stats,
} from 'node:fs';
import { join, posix } from 'node:path';
import { attempt } from './files.ts';
import { gitIfRepository, isIgnored, splitNul } from './git.ts';

export const OUTSIDE_STATE = ':(exclude).omk/state';
export const MISSING = 'missing';
const CONTENT_BUDGET_BYTES = 64 * 1024 * 1024;
const MAX_WALKED_FILES = 200_000;
/** Outside git there is no .gitignore to say what is only a by-product. */
const BY_PRODUCTS = new Set(['.git', 'node_modules', '.venv', '__pycache__', '.pytest_cache', '.DS_Store']);

/** The files that git tracks or would track; elsewhere, all of them. Nothing if there are too many. */
export async function listProjectFiles(project: string): Promise<string[] | undefined> {
  const list = ['ls-files', '-z', '--cached', '--others', '--exclude-standard'];
  const listed = await gitIfRepository(project, [...list, '--', OUTSIDE_STATE]);
  if (listed === undefined || (await isIgnored(project, '.'))) return walk(project, ['.']);
  const files: string[][] = [];
  for (const path of splitNul(listed)) {
    // Git lists a submodule or a nested repository as one entry.
    const inner = isRepository(join(project, path)) ? await listProjectFiles(join(project, path)) : undefined;
    files.push(inner?.map((file) => posix.join(path, file)) ?? [path]);
  }
  return files.flat();
}

export function isRepository(folder: string): boolean {
  return existsSync(join(folder, '.git'));
}

/** The folder that a glob cannot leave; a plain path is its own. */
export function staticPart(glob: string): string {
  return glob.replace(/(^|\/)[^/]*[*?{].*$/s, '') || '.';
}

/** The files at or under `paths`, sorted. Nothing if there are too many. */
export function walk(project: string, paths: string[]): string[] | undefined {
  const files: string[] = [];
  const pending = [...paths];
  for (let path = pending.pop(); path !== undefined; path = pending.pop()) {
    const entries = attempt(() => readdirSync(join(project, path), { withFileTypes: true }));
    if (!entries && attempt(() => lstatSync(join(project, path)))) files.push(path);
    for (const entry of entries ?? []) {
      const child = posix.join(path, entry.name);
      if (BY_PRODUCTS.has(entry.name) || child === '.omk/state') continue;
      (entry.isDirectory() ? pending : files).push(child);
    }
    if (files.length > MAX_WALKED_FILES) return undefined;
  }
  return files.sort();
}

/** Digests files by content until `budgetBytes` is spent, and after that by size and time. */
export function digestFiles(
  project: string,
  files: string[],
  budgetBytes = CONTENT_BUDGET_BYTES,
): Record<string, string> {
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
  return Object.fromEntries(
    files.map((file) => [file, attempt(() => digest(join(project, file))) ?? MISSING]),
  );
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
