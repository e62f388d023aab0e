// An agent in the user's checkout may use git there, and may not change which programs git starts.

import { existsSync, readFileSync, statSync } from 'node:fs';
import { basename, dirname, join, relative } from 'node:path';
import { repositoryOf } from '../git/repository.ts';
import { prefixInRepository, rootOf } from '../snapshot/store.ts';
import { keepFile } from '../store/kept-files.ts';
import type { Place } from '../store/place.ts';
import type { PathRules } from '../system/executor/sandbox.ts';
import { attempt, listIfPresent, removeFile, writeAtomic } from '../system/files.ts';
import { isRepository, walk } from '../system/project-files.ts';
import { makeFolders, rulesOf } from './policy.ts';

/** They name no program, and the user's own work with git changes them. */
const HARMLESS_SECTIONS = /^\[(branch|remote|user|lfs)\b.*\n(?:(?!\[).*\n)*/gm;

export async function checkoutRules(project: string): Promise<{ root: string; rules: PathRules }> {
  const root = rootOf(project, await prefixInRepository(project));
  const repository = isRepository(root) ? await repositoryOf(root).catch(() => undefined) : undefined;
  if (!repository) return { root, rules: { [root]: 'write' } };
  const { gitFolder, commonFolder } = repository;
  makeFolders({ [join(commonFolder, 'hooks')]: 'read' });
  const setup = [gitFolder, ...withSubmodules(commonFolder)].flatMap((folder) =>
    ['config', 'config.worktree', 'hooks'].map((name) => join(folder, name)),
  );
  return { root, rules: { ...rulesOf('write', [root, commonFolder]), ...rulesOf('read', setup) } };
}

function withSubmodules(gitFolder: string): string[] {
  const below = (folder: string): string[] =>
    listIfPresent(folder).includes('HEAD')
      ? withSubmodules(folder)
      : listIfPresent(folder).flatMap((name) => below(join(folder, name)));
  return [gitFolder, ...below(join(gitFolder, 'modules'))];
}

/** For a sandbox that cannot keep `paths` from being written: puts them back after `action`, and tells of each. */
export async function withFilesKept<T>(
  place: Place,
  paths: string[],
  action: () => Promise<T>,
  tell: (text: string) => void,
): Promise<T> {
  const read = () =>
    new Map(
      (walk('/', paths) ?? []).map((path) => [
        path,
        attempt(() => ({ bytes: readFileSync(path), mode: statSync(path).mode })),
      ]),
    );
  const essence = (bytes?: Buffer) => bytes?.toString('latin1').replace(HARMLESS_SECTIONS, '');
  const before = read();
  try {
    return await action();
  } finally {
    const after = read();
    for (const path of new Set([...before.keys(), ...after.keys()])) {
      const [old, now] = [before.get(path), after.get(path)];
      if (essence(old?.bytes) === essence(now?.bytes) && old?.mode === now?.mode) continue;
      // Without its repository, a config would only make git see a broken one.
      if (!existsSync(dirname(path.replace(/\/hooks\/.*/, '/hooks')))) continue;
      const copy = now && keepFile(place, 'logs', `undone-${basename(path)}`, now.bytes);
      if (old) writeAtomic(path, old.bytes, { mode: old.mode });
      else removeFile(path);
      tell(
        `A change to ${relative(place.project, path)} was undone, as that says what git runs${copy ? `; it is kept in ${copy}` : ''}.`,
      );
    }
  }
}
