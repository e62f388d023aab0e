import { mkdirSync, readdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Script } from 'node:vm';
import { CACHE_FOLDER } from '../../hooks/rules.ts';
import { attempt, removeFile } from '../store/files.ts';

// Compiling the hook takes Node longer than all that the hook then does. So the build puts respond.ts,
// with all that it needs, in a comment on the last line of the hook, to be run from V8's code cache.

/** Set by the build: the length of that code, and a digest of it. */
declare const RESPONDER_LENGTH: number;
declare const RESPONDER_DIGEST: string;

export function loadResponder(home: string): typeof import('./respond.ts') {
  const file = readFileSync(__filename);
  const start = file.lastIndexOf('\n//', -RESPONDER_LENGTH) + '\n//'.length;
  const source = file.toString('latin1', start, start + RESPONDER_LENGTH);
  const folder = join(home, CACHE_FOLDER);
  const cacheFile = join(folder, `${RESPONDER_DIGEST}-${process.version}-${process.arch}`);
  const cachedData = attempt(() => readCache(cacheFile));
  const script = new Script(source, { cachedData });
  if (!cachedData || script.cachedDataRejected)
    process.once('exit', () => attempt(() => saveCache(folder, cacheFile, source)));
  return script.runInThisContext()(require, __filename);
}

/**
 * V8 crashes on a damaged cache, and Kimi takes a crash for consent.
 * So the file holds it twice, which is quicker to check than a digest.
 */
function readCache(cacheFile: string): Buffer | undefined {
  const both = readFileSync(cacheFile);
  const first = both.subarray(0, both.length / 2);
  return first.equals(both.subarray(both.length / 2)) ? first : undefined;
}

function saveCache(folder: string, cacheFile: string, source: string): void {
  // Where our home does not exist, this fails, and nothing is written.
  attempt(() => mkdirSync(folder));
  const temporary = `${cacheFile}.${process.pid}`;
  const outdated = readdirSync(folder).filter((name) => !name.startsWith(RESPONDER_DIGEST));
  try {
    // A folder that takes no file must not cost each event a compilation.
    writeFileSync(temporary, ' ');
    const { setFlagsFromString }: typeof import('node:v8') = require('node:v8');
    // Otherwise the cache holds only the functions that this event has called.
    setFlagsFromString('--no-lazy');
    const whole = new Script(source, { filename: 'whole' });
    setFlagsFromString('--lazy');
    const data = whole.createCachedData();
    writeFileSync(temporary, Buffer.concat([data, data]));
    renameSync(temporary, cacheFile);
  } finally {
    for (const path of [temporary, ...outdated.map((name) => join(folder, name))]) removeFile(path);
  }
}
