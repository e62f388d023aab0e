import { join } from 'node:path';
import type { Change } from '../snapshot/compare.ts';
import { entryFor, fromName, onDisk, pathInProject, toName } from '../snapshot/names.ts';
import { extrasOf, isLink, REPOSITORY, readBlobs, type Snapshot } from '../snapshot/snapshot.ts';
import type { Store } from '../snapshot/store.ts';
import { repositoriesIn } from '../snapshot/take.ts';
import { attempt, readRange } from '../system/files.ts';
import { runGit, unlessGitFails } from '../system/git.ts';
import { readGitStatus } from '../system/git-status.ts';

/** Of the user's files that a loop has edited, only so many are read to see whether their work is still there. */
const MOST_READ = 200;
const MOST_READ_BYTES = 64 * 1024 * 1024;

/** The files that git cannot bring back, besides those that it ignores. Paths are from the store's root. */
export interface UsersWork {
  /** There is no repository, so that is every file. */
  isAll: boolean;
  /** With where its committed version is to be found, if it has one. */
  uncommitted: { path: string; repository: string; commit?: string }[];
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
    for (const { path, kind } of status?.changes ?? []) {
      const isRepository = repositories.includes(`${repository}${path.replace(/\/$/, '')}/`);
      const commit = kind === 'untracked' ? undefined : status?.tip;
      if (!isRepository) work.uncommitted.push({ path: repository + path, repository, commit });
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
  const lost: T[] = [];
  let read = 0;
  for (const change of changes) {
    const { name, path, before, after, ignoredAs } = change;
    const file = uncommitted.get(fromName(name));
    const isRepository = before?.kind === 'unkept' && before.mark === REPOSITORY;
    const isUsers = file || ignoredAs || isRepository || (isAll && !after);
    // A file that has only been moved or given another mode is still there.
    const isStillThere = before?.kind === 'kept' && newBlobs.has(before.blob);
    if (!isUsers || isStillThere || works.some(({ ownFiles }) => ownFiles.includes(path))) continue;
    if (before && !after && !file?.commit) lost.push(change);
    else if (read++ < MOST_READ && (await isReverted(store, change, file))) lost.push(change);
  }
  return lost;
}

async function isReverted(store: Store, { name, before, after }: Change, file?: UsersWork['uncommitted'][0]) {
  if (before?.kind === 'unkept' || after?.kind === 'unkept') return !after;
  if (after && isLink(after)) return false;
  const theirs = before && (await readBlobs(store, [before.blob])).get(before.blob);
  const now = after && attempt(() => readRange(onDisk(store.root, name), 0, MOST_READ_BYTES));
  const args = file?.commit && [
    'cat-file',
    'blob',
    `${file.commit}:${file.path.slice(file.repository.length)}`,
  ];
  const result = args
    ? await runGit(join(store.root, file.repository), args, { encoding: 'latin1' })
    : undefined;
  const committed = result?.kind === 'ok' ? result.stdout : undefined;
  return hasLostWork({ theirs: theirs?.toString('latin1'), now: now?.toString('latin1'), committed });
}

/** Whether a file is gone, is back as committed, or lacks most of the lines that the user had added. */
export function hasLostWork(versions: Record<'theirs' | 'now' | 'committed', string | undefined>): boolean {
  const [theirs, now, committed] = [versions.theirs, versions.now, versions.committed].map(linesOf);
  const isSame = (one?: string[], other?: string[]) => one?.join('\n') === other?.join('\n');
  if (isSame(theirs, committed) || isSame(theirs, now)) return false;
  if (!now?.length || isSame(now, committed)) return theirs !== undefined || committed !== undefined;
  // A database changes throughout with ordinary use.
  if (versions.theirs?.includes('\0')) return false;
  const [old, present] = [new Set(committed), new Set(now)];
  const added = theirs?.filter((line) => !old.has(line)) ?? [];
  return 2 * added.filter((line) => !present.has(line)).length > added.length;
}

/** Line ends and indentation do not count. */
function linesOf(text: string | undefined): string[] | undefined {
  return text?.split('\n').flatMap((line) => line.trim() || []);
}
