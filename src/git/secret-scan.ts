import { lstatSync } from 'node:fs';
import { extname, join } from 'node:path';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { attempt } from '../system/files.ts';
import { GitError, git } from '../system/git.ts';
import { differences } from './repository.ts';

const CONFIG_OPTIONS = [{ id: '@secretlint/secretlint-rule-aws', options: { enableIDScanRule: true } }];
/** A larger file is data, and too much to hold as text. */
export const LARGEST_BYTES = 20 * 1024 * 1024;
const BATCH_BYTES = 32 * 1024 * 1024;

/**
 * The `secrets` that `tree` has and `base` had not, such as "a.js, line 3 (GITHUB_TOKEN)", and the files that were
 * `tooLarge` to scan. The secret itself is never given. `filesRoot` has the tree's files, which tell their sizes.
 */
export async function findSecrets(
  folder: string,
  filesRoot: string,
  base: string,
  tree: string,
  signal?: AbortSignal,
) {
  // A file that is new or gone has a blob on one side only, and a submodule none at all.
  const isBlob = (mode: string) => /^1[02]0/.test(mode);
  const files = (await differences(folder, base, tree)).filter(({ mode }) => isBlob(mode));
  const found = { secrets: [] as string[], tooLarge: [] as string[] };
  for await (const [{ path, oldMode, oldId }, bytes] of readBlobs(folder, filesRoot, files, signal)) {
    if (!bytes) found.tooLarge.push(path);
    if (!bytes || bytes.includes(0)) continue;
    const secrets = await secretsIn(path, bytes.toString());
    const before =
      secrets.length > 0 && isBlob(oldMode) ? await git(folder, ['cat-file', 'blob', oldId], { signal }) : '';
    found.secrets.push(...secrets.filter(({ value }) => !before.includes(value)).map(({ place }) => place));
    // The scan itself never waits, so Ctrl-C would not be heard.
    await nextTurn(undefined, { signal });
  }
  return found;
}

/** A `value` is only for comparing, and never to be shown. */
export async function secretsIn(path: string, content: string): Promise<{ place: string; value: string }[]> {
  const [{ lintSource }, { creator }] = await loadScanner();
  const config = {
    rules: [{ id: '@secretlint/secretlint-rule-preset-recommend', rule: creator, rules: CONFIG_OPTIONS }],
  };
  const source = { content, filePath: path, ext: extname(path), contentType: 'text' } as const;
  const { messages } = await lintSource({ source, options: { config, noPhysicFilePath: true } });
  return messages.map(({ loc, messageId, range }) => ({
    place: `${path}, line ${loc.start.line} (${messageId})`,
    value: content.slice(range[0], range[1]),
  }));
}

/** Each file with its content, unless that is too large. Few calls of git read them all. */
async function* readBlobs<File extends { id: string; path: string }>(
  folder: string,
  filesRoot: string,
  files: File[],
  signal?: AbortSignal,
) {
  const batches: File[][] = [];
  let batchBytes = Infinity;
  for (const file of files) {
    const size = attempt(() => lstatSync(join(filesRoot, file.path)).size) ?? 0;
    if (size > LARGEST_BYTES) {
      yield [file, undefined] as const;
      continue;
    }
    if (batchBytes > BATCH_BYTES) {
      batches.push([]);
      batchBytes = 0;
    }
    batches.at(-1)?.push(file);
    batchBytes += size;
  }
  for (const batch of batches) {
    const input = batch.map(({ id }) => `${id}\n`).join('');
    const output = await git(folder, ['cat-file', '--batch=%(objectsize)'], {
      input,
      encoding: 'latin1',
      signal,
    });
    let offset = 0;
    // Each is a line with its size, its bytes, and a newline.
    for (const file of batch) {
      const start = output.indexOf('\n', offset) + 1;
      const end = start + Number(output.slice(offset, start));
      if (Number.isNaN(end))
        throw new GitError(`Git has lost the content of ${file.path}. Run \`git fsck\`.`);
      yield [file, Buffer.from(output.slice(start, end), 'latin1')] as const;
      offset = end + 1;
    }
  }
}

/** Loaded only when needed: the rules are large. */
async function loadScanner() {
  // Its profiler keeps a mark for each file and rule, and searches them all at each new one.
  (await import('@secretlint/profiler')).secretLintProfiler.mark = () => {};
  return Promise.all([import('@secretlint/core'), import('@secretlint/secretlint-rule-preset-recommend')]);
}
