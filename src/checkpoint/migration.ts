import { editsBackTo } from '../snapshot/committed.ts';
import { nameOfPath, pathInProject } from '../snapshot/names.ts';
import {
  amendSnapshot,
  type Edits,
  isRepositoryMark,
  listFiles,
  type Snapshot,
} from '../snapshot/snapshot.ts';
import type { Store } from '../snapshot/store.ts';
import { sideFile } from '../store/side-file.ts';
import { type Digests, digestFiles, MISSING } from '../system/file-digests.ts';

/** How a release without checkpoints noted a run's start: a commit, and the digests of the files that differed from it. */
interface StartTree {
  loopId: string;
  whole?: { commit?: string; files: Digests };
}

/** The files at the start of a run that such a release began, as far as they can be known. */
export async function startOfReleasedRun(store: Store, loopId: string, now: Snapshot) {
  const { place } = store;
  const stored = sideFile<StartTree>(place, 'start-tree').load();
  if (stored?.loopId !== loopId || !stored.whole) return undefined;
  const { commit, files } = stored.whole;
  const edits: Edits = commit ? await editsBackTo(store, commit) : new Map();
  for (const [name, file] of commit ? [] : await listFiles(store, now)) {
    if (!isRepositoryMark(file) && !(pathInProject(store, name) in files)) edits.set(name, undefined);
  }
  const present = digestFiles(place.project, Object.keys(files));
  for (const [path, mark] of Object.entries(files)) {
    if (present[path] === mark) edits.delete(nameOfPath(store, path));
    else edits.set(nameOfPath(store, path), mark === MISSING ? undefined : { kind: 'unkept', mark });
  }
  return { snapshot: await amendSnapshot(store, now, edits), head: commit };
}
