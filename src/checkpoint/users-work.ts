import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { type Change, isInProject } from '../snapshot/compare.ts';
import { entryFor, fromName, onDisk, pathInProject, toName } from '../snapshot/names.ts';
import { extrasOf, isLink, isRepositoryMark, readBlobs, type Snapshot } from '../snapshot/snapshot.ts';
import { gitIn, type Store, type StoreGit } from '../snapshot/store.ts';
import { repositoriesIn } from '../snapshot/take.ts';
import { attempt } from '../system/files.ts';
import { git, unlessGitFails } from '../system/git.ts';
import { readGitStatus } from '../system/git-status.ts';

/** The files that git cannot bring back, besides those that it ignores. Paths are from the store's root. */
export interface UsersWork {
  /** There is no repository, so that is every file. */
  isAll: boolean;
  /** `committed` is the id of its committed content in that repository, if it has any. */
  uncommitted: { path: string; repository: string; committed?: string }[];
  /** Those that a queue writes itself, by their paths in the project. */
  ownFiles: string[];
}

export async function readUsersWork(
  store: Store,
  snapshot: Snapshot,
  ownFiles: string[],
): Promise<UsersWork> {
  const work: UsersWork = { isAll: true, uncommitted: [], ownFiles };
  const repositories = repositoriesIn(extrasOf(store, snapshot)).map(fromName);
  for (const repository of repositories) {
    const status = await unlessGitFails(readGitStatus(join(store.root, repository, '.')));
    if (status && repository === '') work.isAll = false;
    for (const { path, committed } of status?.changes ?? []) {
      const isRepository = repositories.includes(`${repository}${path.replace(/\/$/, '')}/`);
      if (!isRepository) work.uncommitted.push({ path: repository + path, repository, committed });
    }
  }
  return work;
}

/** The paths in the project that a worker is asked to take care of. */
export function listUsersWork(store: Store, snapshot: Snapshot, work: UsersWork): string[] {
  const { ignored, skipped, unkept } = extrasOf(store, snapshot);
  const large = new Set(unkept.map(([name]) => name));
  const byProducts = new Set(skipped.filter((name) => !large.has(name)));
  return [...work.uncommitted.map(({ path }) => toName(path)), ...ignored]
    .filter((name) => !entryFor(byProducts, name))
    .map((name) => pathInProject(store, name))
    .filter((path) => !work.ownFiles.includes(path) && !path.startsWith('.omk/'));
}

/** Those of a loop's changes that have done away with the user's work. Each file is on the disk as its `after`. */
export async function findLost<T extends Change>(
  store: Store,
  changes: T[],
  works: UsersWork[],
): Promise<T[]> {
  const uncommitted = new Map(works.flatMap((work) => work.uncommitted.map((file) => [file.path, file])));
  const isAll = works.some((work) => work.isAll);
  const newBlobs = new Set(changes.map(({ after }) => after?.kind === 'kept' && after.blob));
  const ownFiles = works.flatMap((work) => work.ownFiles);
  const suspects = changes.filter(({ name, path, before, after, ignoredAs }) => {
    const isUsers =
      uncommitted.has(fromName(name)) ||
      (before && (ignoredAs || isRepositoryMark(before) || (isAll && !after)));
    // A file that has only been moved or given another mode is still there.
    const isStillThere = before?.kind === 'kept' && newBlobs.has(before.blob);
    return isUsers && !isStillThere && !ownFiles.includes(path);
  });

  const fileOf = ({ name }: Change) => uncommitted.get(fromName(name));
  const isRead = (change: Change) => change.after || fileOf(change)?.committed;
  const contents = await readBlobs(
    gitIn(store),
    suspects.filter(isRead).flatMap(({ before }) => (before?.kind === 'kept' ? before.blob : [])),
  );
  const files = suspects.flatMap((change) => fileOf(change) ?? []);
  for (const folder of new Set(files.map(({ repository }) => repository))) {
    const theirGit: StoreGit = (args, options) =>
      git(join(store.root, folder), args, { ...options, encoding: 'latin1' });
    const blobs = files.flatMap(({ repository, committed }) => (repository === folder && committed) || []);
    for (const [blob, bytes] of (await unlessGitFails(readBlobs(theirGit, blobs))) ?? [])
      contents.set(blob, bytes);
  }
  return suspects.filter((change) => {
    const { name, before, after } = change;
    if (!isRead(change)) return before !== undefined;
    if (before?.kind === 'unkept' || after?.kind === 'unkept' || (after && isLink(after))) return !after;
    const now = after && attempt(() => readFileSync(onDisk(store.root, name), 'latin1'));
    const [theirs, committed] = [before?.blob, fileOf(change)?.committed].map((blob = '') =>
      contents.get(blob)?.toString('latin1'),
    );
    // In another package, an edit may be its owner's own.
    return hasLostWork({ theirs, now, committed }, isInProject(change));
  });
}

/** Whether a file is gone or back as committed, or with `byLines`, lacks most of the lines that the user had added. */
export function hasLostWork(
  versions: Record<'theirs' | 'now' | 'committed', string | undefined>,
  byLines = true,
): boolean {
  const [theirs, now, committed] = [versions.theirs, versions.now, versions.committed].map(linesOf);
  const isSame = (one?: string[], other?: string[]) => one?.join('\n') === other?.join('\n');
  if (isSame(theirs, committed) || isSame(theirs, now)) return false;
  if (!now?.length || isSame(now, committed)) return theirs !== undefined || committed !== undefined;
  // A database changes throughout with ordinary use.
  if (!byLines || versions.theirs?.includes('\0')) return false;
  const [old, present] = [new Set(committed), new Set(now)];
  const added = theirs?.filter((line) => !old.has(line)) ?? [];
  return 2 * added.filter((line) => !present.has(line)).length > added.length;
}

/** Line ends and indentation do not count. */
function linesOf(text: string | undefined): string[] | undefined {
  return text?.split('\n').flatMap((line) => line.trim() || []);
}
