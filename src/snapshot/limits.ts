import { constants, type Stats } from 'node:fs';
import { RalphError } from '../base/error.ts';
import { canAccess, freeBytes } from '../system/files.ts';
import { type Name, onDisk } from './names.ts';
import type { Store } from './store.ts';

export const MIB = 1024 * 1024;
export const MOST_FILE_BYTES = 64 * MIB;
/** Of new content, in one snapshot. */
export const MOST_SNAPSHOT_BYTES = 256 * MIB;
/** What the smallest file takes on a disk. */
const BLOCK_BYTES = 4096;

/**
 * Chooses the files whose content is kept, and gives the others their marks. Small files in small folders come first.
 * One that was left out stays so until it changes, or each snapshot would take in more of a huge folder.
 */
export function chooseKept(store: Store, files: [Name, Stats][], unkeptBefore: Map<Name, string>) {
  const kept = new Map<Name, Stats>();
  const unkept = new Map<Name, string>();
  const topFolder = (name: Name) => name.slice(0, name.indexOf('/') + 1);
  const counts = new Map<Name, number>();
  for (const [name] of files) counts.set(topFolder(name), (counts.get(topFolder(name)) ?? 0) + 1);
  const rank = ([name, { size }]: [Name, Stats]) => size + (counts.get(topFolder(name)) ?? 0) * BLOCK_BYTES;
  let bytes = 0;
  for (const [name, stats] of files.toSorted((one, other) => rank(one) - rank(other))) {
    const mark = `${stats.size} bytes at ${stats.mtimeMs}`;
    const total = bytes + Math.max(stats.size, BLOCK_BYTES);
    const fits = stats.size <= MOST_FILE_BYTES && total <= MOST_SNAPSHOT_BYTES;
    if (fits && unkeptBefore.get(name) !== mark && (stats.isSymbolicLink() || isReadable(store, name))) {
      kept.set(name, stats);
      bytes = total;
    } else unkept.set(name, mark);
  }
  return { kept, unkept, bytes };
}

export function assertRoomFor({ folder }: Store, bytes: number): void {
  if (2 * bytes > freeBytes(folder))
    throw new RalphError(`The disk that holds ${folder} is nearly full. Free some space.`);
}

function isReadable({ root }: Store, name: Name): boolean {
  return canAccess(onDisk(root, name), constants.R_OK);
}
