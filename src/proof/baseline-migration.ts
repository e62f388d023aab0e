import { join } from 'node:path';
import { isInProject } from '../snapshot/compare.ts';
import { nameOfPath, pathInProject } from '../snapshot/names.ts';
import { amendSnapshot, type Edits, keepBytes, listFiles } from '../snapshot/snapshot.ts';
import { openStore } from '../snapshot/store.ts';
import { takeSnapshot } from '../snapshot/take.ts';
import type { Place } from '../store/place.ts';
import { type Digests, digestFiles } from '../system/file-digests.ts';
import { readIfPresent, removeTree } from '../system/files.ts';
import { mayBePart } from './check-definition.ts';
import type { Originals } from './originals.ts';
import { isTestPath } from './test-files.ts';

/** The digests of the checks' files alone. Each had a copy under that name, unless it was large. */
type OriginalsV1 = Record<'tests' | 'mixed' | 'programs', Digests>;

/** Its other fields are as they are today. */
export interface BaselineV1 {
  version: 1;
  originals: OriginalsV1;
  atStop?: OriginalsV1;
}

const copiesFolder = ({ records }: Place) => join(records, 'originals');

export async function migrateBaseline<Old extends BaselineV1>(
  place: Place,
  { originals, atStop, ...rest }: Old,
) {
  return {
    ...rest,
    version: 2 as const,
    originals: await migrateOriginals(place, originals),
    atStop: atStop && (await migrateOriginals(place, atStop)),
  };
}

export function removeCopiesOfV1(place: Place): void {
  removeTree(copiesFolder(place));
}

/** The present files, with the checks' files as they were. */
async function migrateOriginals(place: Place, { tests, mixed, programs }: OriginalsV1): Promise<Originals> {
  const store = await openStore(place);
  const now = await takeSnapshot(store);
  const digests = { ...tests, ...mixed };
  const edits: Edits = new Map();
  for (const name of (await listFiles(store, now)).keys()) {
    const path = pathInProject(store, name);
    const isChecks = (isTestPath(path) || mayBePart(path)) && isInProject({ path });
    if (isChecks && !(path in digests)) edits.set(name, undefined);
  }
  for (const [path, mark] of Object.entries(digests)) {
    const isCopied = /^\w+$/.test(mark);
    if (digestFiles(place.project, [path], isCopied ? Infinity : 0)[path] === mark) continue;
    const bytes = isCopied ? readIfPresent(join(copiesFolder(place), mark)) : undefined;
    edits.set(nameOfPath(store, path), bytes ? await keepBytes(store, bytes) : { kind: 'unkept', mark });
  }
  return { programs, snapshot: await amendSnapshot(store, now, edits) };
}
