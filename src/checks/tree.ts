import { cpSync, existsSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import { git, isIgnored, splitNul } from './git.ts';
import { fileDigester, isRepository, newHash, OUTSIDE_STATE, staticPart, walk } from './project-files.ts';

const CONTENT_BUDGET_BYTES = 64 * 1024 * 1024;

/** Changes with a commit, a new file, or a further edit to a dirty one. Costs about one `git status`. */
export function progressDigest(project: string, scope: string[] = []): string | undefined {
  const paths = scope.length > 0 ? scope : ['.'];
  const unseen = paths
    .map(staticPart)
    .filter((path) => isInNestedRepository(project, path) || isIgnored(project, path));
  const pathspecs = ['--', ...paths, OUTSIDE_STATE];
  const status = git(project, [
    'status',
    '--porcelain',
    '-z',
    '--untracked-files=all',
    '--no-renames',
    ...pathspecs,
  ]);
  if (status === undefined) return digestOfWalk(project, paths.map(staticPart));

  const [prefix = '', head] = (
    git(project, ['rev-parse', '--show-prefix', '--revs-only', 'HEAD']) ?? ''
  ).split('\n');
  const commit = scope.length > 0 ? git(project, ['log', '-1', '--format=%H', ...pathspecs]) : head;
  const hash = newHash().update(`${commit}\0${digestOfWalk(project, unseen)}\0`);
  const digest = fileDigester(CONTENT_BUDGET_BYTES);
  // Entries are "XY path", from the repository's root.
  const dirty = splitNul(status).map((entry) => entry.slice(3 + prefix.length));
  for (const name of dirty.sort()) {
    const path = join(project, name);
    hash.update(`${name}\0${isRepository(path) ? progressDigest(path) : digest(path)}\0`);
  }
  return hash.digest('hex');
}

/** Follows the working tree's content alone: staging or committing it changes nothing. */
export function contentDigest(project: string): string | undefined {
  const index = git(project, ['rev-parse', '--git-path', 'index'])?.trim();
  if (index === undefined || isIgnored(project, '.')) return digestOfWalk(project, ['.']);

  const scratch = mkdtempSync(join(tmpdir(), 'omk-ralph-index-'));
  const env = { GIT_INDEX_FILE: join(scratch, 'index') };
  const list = (...flags: string[]) =>
    git(project, ['ls-files', '-z', ...flags, '--', OUTSIDE_STATE], { env });
  try {
    // Git compares the index's own time with its entries' to catch edits made in the same instant.
    const original = resolve(project, index);
    if (existsSync(original)) cpSync(original, env.GIT_INDEX_FILE, { preserveTimestamps: true });
    const input = list('--modified', '--others', '--exclude-standard');
    const update = ['update-index', '--add', '--remove', '--replace', '--info-only', '-z', '--stdin'];
    const entries =
      input !== undefined && git(project, update, { input, env }) !== undefined && list('--stage');
    if (typeof entries !== 'string') return undefined;

    const hash = newHash().update(entries);
    for (const entry of splitNul(entries + input)) {
      const nested = /^160000 [^\t]*\t(.*)$|^(.*)\/$/s.exec(entry);
      const path = nested && join(project, nested[1] ?? nested[2] ?? '');
      if (path && isRepository(path)) hash.update(contentDigest(path) ?? '');
    }
    return hash.digest('hex');
  } finally {
    rmSync(scratch, { recursive: true, force: true });
  }
}

function digestOfWalk(project: string, paths: string[]): string | undefined {
  const files = walk(project, paths);
  if (!files) return undefined;
  const digest = fileDigester(CONTENT_BUDGET_BYTES);
  const hash = newHash();
  for (const file of files) hash.update(`${file}\0${digest(join(project, file))}\0`);
  return hash.digest('hex');
}

function isInNestedRepository(project: string, path: string): boolean {
  const parent = dirname(path);
  return parent !== '.' && (isRepository(join(project, parent)) || isInNestedRepository(project, parent));
}
