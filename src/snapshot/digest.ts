import type { Place } from '../store/place.ts';
import { newHash } from '../system/file-digests.ts';
import { entryFor, toName } from './names.ts';
import { extrasOf, gitMode, isRepositoryMark, listFiles } from './snapshot.ts';
import { openStore } from './store.ts';
import { takeSnapshot } from './take.ts';

/** The hook and `status` do not wait longer to learn how the files stand. */
export const GLANCE_MS = 20_000;

/**
 * A digest of the project's files that git does not ignore, which is the same in any checkout of them.
 * Nothing if it is unknown. Receipts store it, so its input must stay what `git ls-files --stage -z` prints.
 */
export async function contentDigest(place: Place): Promise<string | undefined> {
  try {
    const store = await openStore(place);
    const snapshot = await takeSnapshot(store, {
      keepsNoContent: true,
      signal: AbortSignal.timeout(GLANCE_MS),
    });
    const [ignored, prefix] = [new Set(extrasOf(store, snapshot).ignored), toName(store.prefix)];
    const hash = newHash();
    for (const [name, file] of await listFiles(store, snapshot)) {
      const entry = file.kind === 'kept' ? `${gitMode(file.mode).toString(8)} ${file.blob} 0` : file.mark;
      if (name.startsWith(prefix) && !isRepositoryMark(file) && !entryFor(ignored, name))
        hash.update(`${entry}\t${name.slice(prefix.length)}\0`, 'latin1');
    }
    return hash.digest('hex');
  } catch {
    return undefined;
  }
}
