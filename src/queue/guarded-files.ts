import { rmSync } from 'node:fs';
import { resolve } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { decodeText } from '../base/encoding.ts';
import { parseLeniently, valueIn } from '../base/json-syntax.ts';
import type { Ledger, RunStage } from '../store/ledger.ts';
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

/** Whether a formatter could have made the one from the other. */
export function differsOnlyInLayout(
  path: string,
  one: Buffer | undefined,
  other: Buffer | undefined,
): boolean {
  if (!one || !other) return false;
  if (!path.endsWith('.json'))
    return decodeText(one).replace(/\s+/g, '') === decodeText(other).replace(/\s+/g, '');
  const [first, second] = [parseLeniently(decodeText(one)), parseLeniently(decodeText(other))];
  if (!first.root || !second.root || first.problem || second.problem) return false;
  return isDeepStrictEqual(valueIn(first.root), valueIn(second.root));
}

/** The stage of a run that is at work, with these files to guard. */
export function runningWith(files: Files, pid = process.pid): RunStage {
  const packed = Object.entries(files).map(([path, bytes]) => [path, bytes?.toString('base64') ?? null]);
  return { kind: 'running', pid, files: Object.fromEntries(packed) };
}

/** The run's own copy of the files. It has none once it has tidied up. */
export function guardedFiles(ledger: Ledger | undefined): Files {
  const packed = ledger?.stage.kind === 'running' ? ledger.stage.files : {};
  const unpack = (text: string | null) => (text === null ? undefined : Buffer.from(text, 'base64'));
  return Object.fromEntries(Object.entries(packed).map(([path, text]) => [path, unpack(text)]));
}
