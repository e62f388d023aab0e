import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { branchOf, headOf, repositoryOf } from '../git/repository.ts';
import { readIfPresent, removeTree } from '../system/files.ts';
import { git, splitNul, USERS_SETTINGS } from '../system/git.ts';

// A copy has a repository of its own, since tests ask git for versions and files. It borrows the user's objects,
// and has no remote, so a push goes nowhere. It is written by hand, so that it can be made anew for each story.

/** By their paths in `.git`. */
export type RepositoryFiles = Record<string, string | Buffer | undefined>;

/** Settings that lead back to the user's repository or beyond it, or that describe its layout. */
const NOT_INHERITED =
  /^(remote|branch|include|includeif|http|credential|url|maintenance|extensions(?!\.objectformat))\.|^core\.(worktree|bare|fsmonitor|sparsecheckout|splitindex)/;

/** Nothing before the first commit. */
export async function readRepository(root: string): Promise<RepositoryFiles | undefined> {
  const head = await headOf(root);
  if (!head) return undefined;
  const [{ commonFolder }, branch, refs, config] = await Promise.all([
    repositoryOf(root),
    branchOf(root),
    git(root, [
      'for-each-ref',
      '--format=%(objectname) %(refname)',
      'refs/heads',
      'refs/tags',
      'refs/remotes',
    ]),
    git(root, ['config', '--list', '-z'], USERS_SETTINGS),
  ]);
  const inherited = ['shallow', 'info/exclude', 'info/attributes'];
  return {
    ...Object.fromEntries(inherited.map((name) => [name, readIfPresent(join(commonFolder, name))])),
    HEAD: branch ? `ref: ${branch}\n` : `${head}\n`,
    'packed-refs': refs,
    config: splitNul(config).flatMap(configLines).join(''),
    'objects/info/alternates': `${join(commonFolder, 'objects')}\n`,
  };
}

/** Replaces whatever repository is at `root`. It has no index yet. */
export function writeRepository(root: string, files: RepositoryFiles): void {
  const folder = join(root, '.git');
  removeTree(folder);
  for (const name of ['refs', 'hooks']) mkdirSync(join(folder, name), { recursive: true });
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    if (content) writeFileSync(join(folder, name), content);
  }
}

/** `entry` is a key, and after a newline any value. */
function configLines(entry: string): string[] {
  const [, section, subsection, name, value] =
    /^([^.]+)(?:\.([^\n]*))?\.([^.\n]+)(?:\n(.*))?$/s.exec(entry) ?? [];
  if (!name || NOT_INHERITED.test(entry)) return [];
  const quoted = (text: string) => `"${text.replace(/["\\]/g, '\\$&').replaceAll('\n', '\\n')}"`;
  return [
    `[${section}${subsection === undefined ? '' : ` ${quoted(subsection)}`}]\n`,
    `\t${name}${value === undefined ? '' : ` = ${quoted(value)}`}\n`,
  ];
}
