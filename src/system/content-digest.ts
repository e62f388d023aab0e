import { join, resolve } from 'node:path';
import { git, isIgnored, splitNul, withIndexCopy } from './git.ts';
import { digestFiles, digestOf, isRepository, newHash, OUTSIDE_STATE, walk } from './project-files.ts';

/** Follows the working tree's content alone: staging or committing it changes nothing. */
export function contentDigest(project: string): string | undefined {
  const index = git(project, ['rev-parse', '--git-path', 'index'])?.trim();
  if (index === undefined || isIgnored(project, '.')) {
    const files = walk(project, ['.']);
    return files && digestOf(digestFiles(project, files));
  }

  return withIndexCopy(resolve(project, index), (env) => {
    const list = (...flags: string[]) =>
      git(project, ['ls-files', '-z', ...flags, '--', OUTSIDE_STATE], { env });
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
  });
}
