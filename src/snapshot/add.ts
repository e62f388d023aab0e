import { lstatSync, readFileSync, type Stats } from 'node:fs';
import { attempt } from '../system/files.ts';
import { type Name, nulTerminated, onDisk } from './names.ts';
import { type Edits, editIndex, keepBytes } from './snapshot.ts';
import type { Store, StoreGit } from './store.ts';

/**
 * Puts the files in the index. Git gives up on them all if one is written while it reads, as a running
 * server's database is. Such a file is then read in one go, and the rest are tried again.
 */
export async function addFiles(
  store: Store,
  git: StoreGit,
  files: Map<Name, Stats>,
  isGlance = false,
): Promise<void> {
  const flags = [
    '--add',
    '--remove',
    '--replace',
    '--force-write-index',
    ...(isGlance ? ['--info-only'] : []),
  ];
  try {
    await git(['update-index', ...flags, '-z', '--stdin'], { input: nulTerminated([...files.keys()]) });
  } catch (error) {
    const now = statsOf(store, [...files.keys()]);
    const written: Edits = new Map();
    for (const [name, { ctimeMs, mode }] of files) {
      if (now.get(name)?.ctimeMs === ctimeMs) continue;
      const bytes = attempt(() => readFileSync(onDisk(store.root, name)));
      written.set(name, bytes && (await keepBytes(store, bytes, mode)));
    }
    if (written.size === 0) throw error;
    await editIndex(git, written);
    await addFiles(store, git, new Map([...files].filter(([name]) => !written.has(name))), isGlance);
  }
}

/** Of those that are files or links. */
export function statsOf({ root }: Store, names: Name[]): Map<Name, Stats> {
  const all = new Map<Name, Stats>();
  for (const name of names) {
    const stats = attempt(() => lstatSync(onDisk(root, name)));
    if (stats?.isFile() || stats?.isSymbolicLink()) all.set(name, stats);
  }
  return all;
}
