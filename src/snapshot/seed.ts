import { existsSync, linkSync, lstatSync, mkdirSync } from 'node:fs';
import { join, resolve } from 'node:path';
import {
  attempt,
  copyWithTimes,
  listIfPresent,
  readIfPresent,
  removeFile,
  writeAtomic,
} from '../system/files.ts';
import { git, splitNul } from '../system/git.ts';
import { type Name, onDisk } from './names.ts';
import { type Edits, editIndex } from './snapshot.ts';
import type { Store, StoreGit } from './store.ts';

/** Asking for each file's permissions takes twice as long as `git status`. Beyond this, git's own are taken. */
const MOST_MODES_READ = 20_000;
const ALTERNATES = 'info/alternates';
/** One entry of `ls-files --stage --debug -z`. */
const INDEX_ENTRY = /(\d+) (\w+) \d\t([^\0]*)\0[^\0]*?size: (\d+)\tflags: (\w+)\n/g;

/**
 * Spares a store's first snapshot from reading what the user's repository has already. It takes a copy of their
 * index, and hard links to their objects, which cost no space and outlast `git gc` and `rm -rf .git`.
 * Returns the files whose permissions are to be looked at. If any of this cannot be done, as from another
 * file system, the index stays empty.
 */
export async function seedStore(store: Store, ours: StoreGit, index: string): Promise<Name[]> {
  if (!existsSync(join(store.root, '.git'))) return [];
  try {
    const question = ['rev-parse', '--git-path', 'index', '--git-path', 'objects', 'HEAD^{tree}'];
    const [theirIndex = '', objects = '', tree = ''] = (await git(store.root, question)).split('\n');
    linkObjects(resolve(store.root, objects), join(store.folder, 'objects'));
    // A workspace borrows its objects, and its store lives no longer than it does.
    const borrowed = store.place.main && readIfPresent(resolve(store.root, objects, ALTERNATES));
    if (borrowed) writeAtomic(join(store.folder, 'objects', ALTERNATES), borrowed, { fsync: false });
    copyWithTimes(resolve(store.root, theirIndex), index);
    return await distrustConverted(store, ours, tree);
  } catch {
    removeFile(index);
    return [];
  }
}

function linkObjects(from: string, to: string): void {
  for (const folder of listIfPresent(from).filter((name) => /^(pack|[\da-f]{2})$/.test(name))) {
    mkdirSync(join(to, folder), { recursive: true, mode: 0o700 });
    for (const name of listIfPresent(join(from, folder)).filter((it) =>
      /^[\da-f]+$|\.(pack|idx)$/.test(it),
    )) {
      if (!existsSync(join(to, folder, name))) linkSync(join(from, folder, name), join(to, folder, name));
    }
  }
}

/**
 * The user's index has each file as git converted it. One whose size is not its blob's has other line ends or
 * another encoding. Such entries lose their times, and so do those with a filter or a flag, so that they are read.
 * This misses only a filter that kept the size, and has since been taken out of the attributes.
 */
async function distrustConverted({ root }: Store, ours: StoreGit, tree: string): Promise<Name[]> {
  const [staged, committed, withFilter] = await Promise.all([
    ours(['ls-files', '--stage', '--debug', '-z']),
    ours(['ls-tree', '-r', '--long', '-z', tree]),
    git(root, ['ls-files', '-z', '--', ':(exclude,attr:!filter)'], { encoding: 'latin1' }),
  ]);
  const sizes = new Map<string | undefined, string | undefined>();
  for (const [, blob, size] of committed.matchAll(/ blob (\w+) +(\d+)\t[^\0]*/g)) sizes.set(blob, size);
  const filtered = new Set(splitNul(withFilter));

  const names: Name[] = [];
  const distrusted: Edits = new Map();
  for (const [, mode = '', blob = '', name = '', size, flags] of staged.matchAll(INDEX_ENTRY)) {
    names.push(name);
    if (sizes.get(blob) === size && flags === '0' && !filtered.has(name)) continue;
    // A submodule is walked like any folder.
    const isFile = attempt(() => !lstatSync(onDisk(root, name)).isDirectory());
    distrusted.set(name, isFile ? { kind: 'kept', blob, mode: Number.parseInt(mode, 8) } : undefined);
  }
  if (names.length !== staged.split('\0').length - 1) throw new Error('git lists its index in a new way');
  await editIndex(ours, distrusted);
  return names.length <= MOST_MODES_READ ? names : [];
}
