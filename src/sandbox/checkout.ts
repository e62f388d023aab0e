// An agent in the user's checkout may use git there, and may not change which programs git starts.

import { existsSync, lstatSync, readFileSync, readlinkSync, symlinkSync } from 'node:fs';
import { basename, dirname, join, relative } from 'node:path';
import { repositoryOf } from '../git/repository.ts';
import { isLink } from '../snapshot/snapshot.ts';
import { findRoot } from '../snapshot/store.ts';
import { keepFile } from '../store/kept-files.ts';
import type { Place } from '../store/place.ts';
import type { PathRules } from '../system/executor/sandbox.ts';
import { attempt, removeFile, writeAtomic } from '../system/files.ts';
import { isRepository, walk } from '../system/project-files.ts';
import { makeFolders, rulesOf } from './policy.ts';

/** Git's everyday bookkeeping, which the user's own work changes too. */
const BOOKKEEPING = /^\[(branch|submodule)\b.*\n(?:(?!\[).*\n)*/gm;

export async function checkoutRules(project: string): Promise<{ root: string; rules: PathRules }> {
  const root = await findRoot(project);
  const repository = isRepository(root) ? await repositoryOf(root).catch(() => undefined) : undefined;
  if (!repository) return { root, rules: { [root]: 'write' } };
  const { gitFolder, commonFolder } = repository;
  makeFolders({ [join(commonFolder, 'hooks')]: 'read' });
  const setup = [
    join(commonFolder, 'config'),
    join(commonFolder, 'hooks'),
    join(gitFolder, 'config.worktree'),
  ];
  // A link leads among the project's files, which are the agent's to work on. Hooks there run inside.
  const own = setup.filter((path) => !lstatSync(path, { throwIfNoEntry: false })?.isSymbolicLink());
  return { root, rules: { ...rulesOf('write', [root, commonFolder]), ...rulesOf('read', own) } };
}

/** For a sandbox that cannot keep `paths` from being written: puts them back after `action`, and tells of each. */
export async function withFilesKept<T>(
  place: Place,
  paths: string[],
  action: () => Promise<T>,
  tell: (text: string) => void,
): Promise<T> {
  const read = () => new Map((walk('/', paths) ?? []).map((path) => [path, attempt(() => entryAt(path))]));
  const essence = (entry?: Entry) =>
    entry && [entry.mode, entry.bytes.toString('latin1').replace(BOOKKEEPING, '')].join();
  const before = read();
  try {
    return await action();
  } finally {
    const after = read();
    for (const path of new Set([...before.keys(), ...after.keys()])) {
      const [old, now] = [before.get(path), after.get(path)];
      // Without its repository, a config would only make git see a broken one.
      if (essence(old) === essence(now) || !existsSync(join(dirname(paths[0] ?? ''), 'HEAD'))) continue;
      const copy = now && keepFile(place, 'logs', `undone-${basename(path)}`, now.bytes);
      removeFile(path);
      if (old && isLink(old)) symlinkSync(old.bytes, path);
      else if (old) writeAtomic(path, old.bytes, { mode: old.mode });
      tell(
        `A change to ${relative(place.project, path)} was undone, as that says what git runs${copy ? `; it is kept in ${copy}` : ''}.`,
      );
    }
  }
}

type Entry = ReturnType<typeof entryAt>;

/** Of a link, where it leads. */
function entryAt(path: string) {
  const stats = lstatSync(path);
  return { mode: stats.mode, bytes: isLink(stats) ? readlinkSync(path, 'buffer') : readFileSync(path) };
}
