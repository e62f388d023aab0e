import { extname } from 'node:path';
import { git } from '../system/git.ts';

const RAW_DIFF = /:(\d+) (\d+) (\w+) (\w+) \w\0([^\0]*)/g;
const CONFIG_OPTIONS = [{ id: '@secretlint/secretlint-rule-aws', options: { enableIDScanRule: true } }];

/** Secrets that `tree` has and `base` had not, such as "a.js, line 3 (GITHUB_TOKEN)". The secret itself is never given. */
export async function findSecrets(folder: string, base: string, tree: string, signal: AbortSignal) {
  const [{ lintSource }, { creator }] = await loadScanner();
  const config = {
    rules: [{ id: '@secretlint/secretlint-rule-preset-recommend', rule: creator, rules: CONFIG_OPTIONS }],
  };
  // A new file has no old blob, and a submodule none at all.
  const read = async (mode = '', id = '') =>
    /^1[02]0/.test(mode) ? git(folder, ['cat-file', 'blob', id], { signal }) : '';
  const changes = await git(folder, ['diff-tree', '-r', '-z', '--no-renames', '--diff-filter=d', base, tree]);

  const hits: string[] = [];
  for (const [, oldMode, mode, oldId, id, path = ''] of changes.matchAll(RAW_DIFF)) {
    const content = await read(mode, id);
    if (content.includes('\0')) continue;
    const source = { content, filePath: path, ext: extname(path), contentType: 'text' } as const;
    const { messages } = await lintSource({ source, options: { config, noPhysicFilePath: true } });
    const before = messages.length > 0 ? await read(oldMode, oldId) : '';
    const fresh = messages.filter(({ range }) => !before.includes(content.slice(range[0], range[1])));
    hits.push(...fresh.map(({ loc, messageId }) => `${path}, line ${loc.start.line} (${messageId})`));
  }
  return hits;
}

/** Loaded only when needed: the rules are large. */
export function loadScanner() {
  return Promise.all([import('@secretlint/core'), import('@secretlint/secretlint-rule-preset-recommend')]);
}
