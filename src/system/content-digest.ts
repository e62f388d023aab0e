import { join, resolve } from 'node:path';
import { digestFiles, digestOf, newHash } from './file-digests.ts';
import { git, gitIfRepository, isIgnored, splitNul, unlessGitFails, withIndexCopy } from './git.ts';
import { isRepository, OUTSIDE_STATE, walk } from './project-files.ts';

/** The hook and `status` do not wait longer to learn how the tree stands. */
export const GLANCE_MS = 20_000;

/** Follows the working tree's content alone: staging or committing it changes nothing. Nothing if it is unknown. */
export function contentDigest(project: string): Promise<string | undefined> {
  return unlessGitFails(digestContent(project, AbortSignal.timeout(GLANCE_MS)));
}

async function digestContent(project: string, signal: AbortSignal): Promise<string | undefined> {
  const index = await gitIfRepository(project, ['rev-parse', '--git-path', 'index']);
  if (index === undefined || (await isIgnored(project, '.'))) {
    const files = walk(project, ['.']);
    return files && digestOf(digestFiles(project, files));
  }

  return withIndexCopy(resolve(project, index.trim()), async (env) => {
    const list = (...flags: string[]) =>
      git(project, ['ls-files', '-z', ...flags, '--', OUTSIDE_STATE], { env, signal });
    const input = await list('--modified', '--others', '--exclude-standard');
    const update = ['update-index', '--add', '--remove', '--replace', '--info-only', '-z', '--stdin'];
    await git(project, update, { input, env, signal });
    const entries = await list('--stage');

    const hash = newHash().update(entries);
    for (const entry of splitNul(entries + input)) {
      const nested = /^160000 [^\t]*\t(.*)$|^(.*)\/$/s.exec(entry);
      const path = nested && join(project, nested[1] ?? nested[2] ?? '');
      if (path && isRepository(path)) hash.update((await digestContent(path, signal)) ?? '');
    }
    return hash.digest('hex');
  });
}
