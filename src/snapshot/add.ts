import { lstatSync, readFileSync, type Stats } from 'node:fs';
import { attempt } from '../system/files.ts';
import { type Name, nulTerminated, onDisk } from './names.ts';
import { type Edits, editIndex, isLink, keepBytes } from './snapshot.ts';
import type { Store, StoreGit } from './store.ts';

/** Git compares times in whole seconds. */
const RECENT_MS = 2000;

export interface AddOptions {
  /** Keeps no content, for a caller that only compares. */
  keepsNoContent?: boolean;
  /** Recent files are read by us, in one go, and not by git. */
  readsRecentFiles?: boolean;
}

/** Puts the files in the index. */
export async function addFiles(
  store: Store,
  git: StoreGit,
  files: Map<Name, Stats>,
  options: AddOptions,
): Promise<void> {
  const ours: Edits = new Map();
  for (const [name, stats] of options.readsRecentFiles ? files : []) {
    if (!isRecent(stats) || isLink(stats)) continue;
    const bytes = attempt(() => readFileSync(onDisk(store.root, name)));
    ours.set(name, bytes && (await keepBytes(store, bytes, stats.mode)));
  }
  await editIndex(git, ours);
  const flags = [
    '--add',
    '--remove',
    '--replace',
    '--force-write-index',
    ...(options.keepsNoContent ? ['--info-only'] : []),
  ];
  const input = nulTerminated([...files.keys()].filter((name) => !ours.has(name)));
  await git(['update-index', ...flags, '-z', '--stdin'], { input });
}

/** Whether git cannot yet tell a further change by the file's times. */
export function isRecent({ ctimeMs }: Stats): boolean {
  return Date.now() - ctimeMs < RECENT_MS;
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
