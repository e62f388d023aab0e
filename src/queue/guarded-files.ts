import { rmSync } from 'node:fs';
import { resolve } from 'node:path';
import type { Ledger } from '../store/ledger.ts';
import { readIfPresent, writeAtomic } from '../system/files.ts';
import type { Files } from './source.ts';

export function readFiles(folder: string, paths: string[]): Files {
  return Object.fromEntries(paths.map((path) => [path, readIfPresent(resolve(folder, path))]));
}

/** Makes the folder's files these, and returns what stood in those that differed. */
export function writeFiles(folder: string, files: Files): Files {
  const found = readFiles(folder, Object.keys(files));
  for (const [path, bytes] of Object.entries(files)) {
    if (bytes ? found[path]?.equals(bytes) : !found[path]) delete found[path];
    else if (bytes) writeAtomic(resolve(folder, path), bytes);
    else rmSync(resolve(folder, path));
  }
  return found;
}

export function pack(files: Files): Ledger['files'] {
  return Object.fromEntries(
    Object.entries(files).map(([path, bytes]) => [path, bytes?.toString('base64') ?? null]),
  );
}

export function unpack(packed: Ledger['files'] = {}): Files {
  return Object.fromEntries(
    Object.entries(packed).map(([path, text]) => [
      path,
      text === null ? undefined : Buffer.from(text, 'base64'),
    ]),
  );
}
