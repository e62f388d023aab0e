import { loadIfWhole, writeAtomic } from '../system/files.ts';
import type { TreeState } from '../system/tree-snapshot.ts';
import { besideRecord, type Place } from './place.ts';

/** `start`: as a run found it. `last`: at the hook's last look. */
type Kind = 'start' | 'last';

export interface KeptTrees {
  whole?: TreeState;
  inScope?: TreeState;
}

/** Kept beside the record and not in it, because outside git a tree lists every file. */
export function saveTrees(place: Place, kind: Kind, loopId: string, trees: KeptTrees): void {
  writeAtomic(fileOf(place, kind), JSON.stringify({ loopId, ...trees }), { fsync: kind === 'start' });
}

export function loadTrees(place: Place, kind: Kind, loopId: string): KeptTrees | undefined {
  const kept = loadIfWhole<KeptTrees & { loopId: string }>(fileOf(place, kind));
  return kept?.loopId === loopId ? kept : undefined;
}

function fileOf(place: Place, kind: Kind): string {
  return besideRecord(place, `${kind}-tree`);
}
