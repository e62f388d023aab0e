import { join } from 'node:path';
import {
  listIfPresent,
  modifiedAtMs,
  readIfPresent,
  removeFile,
  removeTree,
  writeAtomic,
} from '../system/files.ts';
import { isRunning } from '../system/process.ts';
import { partsOf, type Snapshot } from './snapshot.ts';
import { gitIn, type Store } from './store.ts';
import { loadLatest } from './take.ts';

/** What is younger may belong to a snapshot that another process is taking. */
const GRACE_MINUTES = 10;

/** Saves `snapshots` from pruning, in place of those that were last pinned under this name. */
export function pinSnapshots({ folder }: Store, name: string, snapshots: Snapshot[]): void {
  writeAtomic(join(folder, 'pins', name), snapshots.join('\n'), { mode: 0o600, fsync: false });
}

export function pinnedSnapshots({ folder }: Store, name: string): Snapshot[] {
  return String(readIfPresent(join(folder, 'pins', name)) ?? '').split('\n');
}

/** Frees the space of all but these snapshots and values, the pinned snapshots and the newest. */
export async function pruneStore(store: Store, snapshots: Snapshot[], values: string[]): Promise<void> {
  const inFolder = (name: string) => listIfPresent(join(store.folder, name));
  const pinned = inFolder('pins').flatMap((name) => pinnedSnapshots(store, name));
  const parts = [...snapshots, ...pinned, loadLatest(store)?.snapshot ?? ''].filter(Boolean).map(partsOf);
  const used = new Set([...values, ...parts.map(({ extrasId }) => extrasId)]);
  for (const id of inFolder('values').filter((it) => !used.has(it))) {
    const file = join(store.folder, 'values', id);
    if (Date.now() - modifiedAtMs(file) > GRACE_MINUTES * 60_000) removeFile(file);
  }
  for (const name of inFolder('scratch').filter((it) => !isRunning(Number.parseInt(it, 10))))
    removeTree(join(store.folder, 'scratch', name));
  const trees = new Set(parts.map(({ tree }) => tree));
  await gitIn(store)(['prune', `--expire=${GRACE_MINUTES}.minutes.ago`, '--', ...trees]);
}
