import { existsSync, lstatSync } from 'node:fs';
import { join } from 'node:path';
import { foldersOf } from '../base/paths.ts';
import { digestFiles, isOwnOutput } from '../system/file-digests.ts';
import { attempt, copyWithTimes, loadIfWhole, moveFile, writeAtomic } from '../system/files.ts';
import { GitError, hasGit, splitNul } from '../system/git.ts';
import { ignoresCase, respelled } from '../system/spelling.ts';
import { type AddOptions, addFiles, isRecent, statsOf } from './add.ts';
import { assertRoomFor, chooseKept } from './limits.ts';
import { fromName, type Name, nameOfPath, onDisk, toName } from './names.ts';
import { seedStore } from './seed.ts';
import {
  EMPTY_TREE,
  type Extras,
  editIndex,
  extrasOf,
  NO_EXTRAS,
  partsOf,
  REPOSITORY,
  type Snapshot,
  snapshotOf,
  usualMode,
} from './snapshot.ts';
import { isHomeOrAbove, type Store, type StoreGit, withOwnIndex, withStoreLock } from './store.ts';
import { type Found, findFiles, readRepositories } from './walk.ts';

const LARGE_FOLDER = 'a large folder';

export interface TakeOptions extends AddOptions {
  signal?: AbortSignal;
  /** Paths in the project that are held from now on, even if they look like build output. */
  wanted?: string[];
}

/** The newest snapshot. The store's index has the same files, with their times, so git can tell what has changed since. */
interface Latest {
  snapshot?: Snapshot;
  /** Files whose times do not vouch for them. */
  recent: Name[];
  wanted: Name[];
  /** All the content that has ever been added, before compression. */
  storedBytes: number;
}

const latestFile = ({ folder }: Store) => join(folder, 'latest.json');

export function loadLatest(store: Store): Latest | undefined {
  return loadIfWhole<Latest>(latestFile(store));
}

/** Reads the user's files, and changes nothing among them or in their repository. */
export function takeSnapshot(store: Store, options: TakeOptions = {}): Promise<Snapshot> {
  // Git fails or crashes on a file that is written while it reads, as a running server's database is.
  return takeOnce(store, options).catch((error) => {
    if (!(error instanceof GitError) || options.signal?.aborted) throw error;
    return takeOnce(store, { ...options, readsRecentFiles: true });
  });
}

function takeOnce(store: Store, options: TakeOptions): Promise<Snapshot> {
  const { signal, keepsNoContent } = options;
  return withOwnIndex(store, signal, async (git, index) => {
    const wanted = options.wanted?.map((path) => nameOfPath(store, path)) ?? [];
    const stored = withStoreLock(store.place, () => copyLatest(store, index));
    if (!stored && (await whyNamesOnly(store))) return takeNamesOnly(store, wanted);
    const latest = stored ?? { recent: [], wanted: [], storedBytes: 0 };
    const allWanted = [...new Set([...latest.wanted, ...wanted])];
    const next = await updateIndex(store, git, index, { ...latest, wanted: allWanted }, options);
    if (keepsNoContent || JSON.stringify(next.latest) === JSON.stringify(stored)) return next.snapshot;
    // If we are killed between the two, the older index only has the same changes found again.
    withStoreLock(store.place, () => {
      writeAtomic(latestFile(store), JSON.stringify(next.latest), { mode: 0o600, fsync: false });
      moveFile(index, join(store.folder, 'index'));
    });
    return next.snapshot;
  });
}

/** Why no content can be kept here, if so. */
export async function whyNamesOnly({ root }: Store): Promise<'home' | 'no git' | undefined> {
  if (isHomeOrAbove(root)) return 'home';
  return (await hasGit()) ? undefined : 'no git';
}

function copyLatest(store: Store, index: string): Latest | undefined {
  const latest = existsSync(join(store.folder, 'index')) ? loadLatest(store) : undefined;
  if (latest) copyWithTimes(join(store.folder, 'index'), index);
  return latest;
}

/** It still tells which files have changed. */
async function takeNamesOnly(store: Store, wanted: Name[]): Promise<Snapshot> {
  const found = await findFiles(store, [''], { repositories: [], ignored: [], large: [], wanted });
  const names = found.files.sort();
  const digests = digestFiles(store.root, names.map(fromName));
  const marks = new Map(names.map((name) => [name, digests[fromName(name)] ?? '']));
  return snapshotOf(store, EMPTY_TREE, { ...NO_EXTRAS, ...describe(found, marks) });
}

async function updateIndex(store: Store, git: StoreGit, index: string, latest: Latest, options: TakeOptions) {
  const { signal, keepsNoContent, readsRecentFiles } = options;
  // Git would read these again to see whether they have changed. Without an entry, they are found as new.
  if (readsRecentFiles && latest.snapshot)
    await editIndex(git, new Map(latest.recent.map((name) => [name, undefined])));
  const before = latest.snapshot
    ? extrasOf(store, latest.snapshot)
    : { ...NO_EXTRAS, umask: process.umask() };
  const askIndex = async () => {
    const unsure = latest.snapshot ? latest.recent : await seedStore(store, git, index);
    const [stale, others, all] = await Promise.all([
      git(['diff-files', '--name-status', '-z']),
      git(['ls-files', '--others', '--directory', '-z']),
      ignoresCase(store.root) ? git(['ls-files', '-z']) : '',
    ]);
    return { unsure, stale, others, renamed: respelled(store.root, splitNul(all).map(fromName)) };
  };
  const [{ unsure, stale, others, renamed }, known] = await Promise.all([
    askIndex(),
    readRepositories(store, [...new Set(['', ...repositoriesIn(before)])], signal),
  ]);
  const indexed = [
    ...[...stale.matchAll(/(\w)\0([^\0]*)\0/g)].map(([, status, name = '']) => ({ status, name })),
    ...[...renamed.keys()].map((path) => ({ status: 'D', name: toName(path) })),
  ];
  // Git lists no folder that has taken a file's place.
  const touched = indexed.flatMap(({ status, name }) =>
    renamed.has(fromName(name)) ? [] : isFolder(store, name) ? `${name}/` : status === 'D' ? [] : name,
  );
  const large = before.unkept.flatMap(([name, mark]) => (mark === LARGE_FOLDER ? name : []));
  const found = await findFiles(
    store,
    [...touched, ...splitNul(others), ...[...renamed.values()].map(toName)],
    {
      ...known,
      large,
      wanted: latest.wanted,
    },
  );
  const files = statsOf(store, found.files);
  for (const [name] of [...files].filter(([, stats]) => isOwnOutput(stats))) {
    files.delete(name);
    found.skipped.push(name);
  }
  const { kept, unkept, bytes } = chooseKept(store, [...files], new Map(before.unkept));
  if (!keepsNoContent) assertRoomFor(store, bytes);

  const removed = new Map(
    indexed.flatMap(({ name }) => (kept.has(name) ? [] : [[name, undefined] as const])),
  );
  await editIndex(git, removed);
  if (kept.size > 0 || !existsSync(index)) await addFiles(store, git, kept, options);
  const tree =
    latest.snapshot && !readsRecentFiles && kept.size + removed.size === 0
      ? partsOf(latest.snapshot).tree
      : (await git(['write-tree', '--missing-ok'])).trim();

  const rechecked = [...before.modes.map(([name]) => name), ...unsure].filter((it) => !removed.has(it));
  const looked = [...statsOf(store, [...new Set([...kept.keys(), ...rechecked])].sort())];
  const modes = looked.flatMap(([name, stats]): Extras['modes'] =>
    stats.isFile() && stats.mode !== usualMode(stats.mode, before.umask) ? [[name, stats.mode]] : [],
  );
  const snapshot = snapshotOf(store, tree, { umask: before.umask, modes, ...describe(found, unkept) });
  const recent = looked.flatMap(([name, stats]) => (isRecent(stats) ? name : []));
  return { snapshot, latest: { ...latest, snapshot, recent, storedBytes: latest.storedBytes + bytes } };
}

export function repositoriesIn({ unkept }: Extras): Name[] {
  return unkept.flatMap(([name, mark]) => (mark === REPOSITORY ? name.slice(0, -'.git'.length) : []));
}

/** In a fixed order, so that the same files give the same snapshot. */
function describe(found: Found, marks: Map<Name, string>): Pick<Extras, 'unkept' | 'skipped' | 'ignored'> {
  for (const folder of found.largeFolders) marks.set(folder, LARGE_FOLDER);
  for (const folder of found.repositories) marks.set(`${folder}.git`, REPOSITORY);
  return {
    unkept: [...marks].sort(([one], [other]) => (one < other ? -1 : 1)),
    skipped: found.skipped.sort(),
    ignored: [...found.ignored].sort(),
  };
}

/** One that is reached through a link does not count. */
function isFolder({ root }: Store, name: Name): boolean {
  const isReal = (folder: Name) => attempt(() => lstatSync(onDisk(root, folder)).isDirectory());
  return foldersOf(`${name}/`).every(isReal);
}
