import { extname } from 'node:path';
import { git } from '../system/git.ts';
import { filesBetween } from '../system/repository.ts';

const CONFIG_OPTIONS = [{ id: '@secretlint/secretlint-rule-aws', options: { enableIDScanRule: true } }];

/** Secrets that `tree` has and `base` had not, such as "a.js, line 3 (GITHUB_TOKEN)". The secret itself is never given. */
export async function findSecrets(folder: string, base: string, tree: string): Promise<string[]> {
  const [{ lintSource }, { creator }] = await loadScanner();
  const config = {
    rules: [{ id: '@secretlint/secretlint-rule-preset-recommend', rule: creator, rules: CONFIG_OPTIONS }],
  };
  const read = (revision: string, path: string) =>
    git(folder, ['cat-file', 'blob', `${revision}:${path}`]) ?? '';

  const hits: string[] = [];
  for (const path of filesBetween(folder, base, tree, '--diff-filter=d')) {
    const content = read(tree, path);
    if (content.includes('\0')) continue;
    const source = { content, filePath: path, ext: extname(path), contentType: 'text' } as const;
    const { messages } = await lintSource({ source, options: { config, noPhysicFilePath: true } });
    const before = messages.length > 0 ? read(base, path) : '';
    const fresh = messages.filter(({ range }) => !before.includes(content.slice(range[0], range[1])));
    hits.push(...fresh.map(({ loc, messageId }) => `${path}, line ${loc.start.line} (${messageId})`));
  }
  return hits;
}

/** Loaded only when needed: the rules are large. */
export function loadScanner() {
  return Promise.all([import('@secretlint/core'), import('@secretlint/secretlint-rule-preset-recommend')]);
}
