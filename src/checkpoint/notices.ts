import { listSome } from '../base/text.ts';
import { MIB, MOST_FILE_BYTES, MOST_SNAPSHOT_BYTES } from '../snapshot/limits.ts';
import { pathInProject } from '../snapshot/names.ts';
import { extrasOf, REPOSITORY, type Snapshot } from '../snapshot/snapshot.ts';
import type { Store } from '../snapshot/store.ts';
import { loadLatest, whyNamesOnly } from '../snapshot/take.ts';
import { MOST_IGNORED_FILES, TooManyFilesError } from '../snapshot/walk.ts';
import type { Place } from '../store/place.ts';
import { describeError } from '../system/describe-error.ts';
import { attempt } from '../system/files.ts';
import { changeCheckpoints, loadCheckpoints, type Worker } from './checkpoints-file.ts';

// What the user is told that a loop's checkpoints lack.

const FAILED = 'A checkpoint failed, so `omk-ralph undo` may lack some of this loop:';
const NO_CONTENT =
  'no checkpoint keeps any file: there is no `undo`, `diff` only names files, and a changed test cannot be run as it was.';
const LIMITS = `${MOST_FILE_BYTES / MIB} MiB a file, ${MOST_SNAPSHOT_BYTES / MIB} MiB or 65,536 files at once, ${MOST_IGNORED_FILES} files an ignored folder`;

export function noticesOf(place: Place, loopId?: string): string[] {
  const checkpoints = attempt(() => loadCheckpoints(place));
  return checkpoints && (!loopId || checkpoints.worker?.loop === loopId) ? checkpoints.notices : [];
}

export async function noticesOfUnkept(store: Store, snapshot: Snapshot): Promise<string[]> {
  const why = loadLatest(store) ? undefined : await whyNamesOnly(store);
  if (why === 'no git')
    return [`git was not found at this loop's start, so ${NO_CONTENT} Install git for later loops.`];
  if (why === 'home') return [`This is your home folder, so ${NO_CONTENT} Start in a project's own folder.`];
  const unkept = extrasOf(store, snapshot).unkept.flatMap(([name, mark]) =>
    mark === REPOSITORY ? [] : pathInProject(store, name),
  );
  if (unkept.length === 0) return [];
  return [
    `No checkpoint keeps ${listSome(unkept, 5)}, so \`undo\` cannot bring that back. A file must be readable, and within the limits: ${LIMITS}.`,
  ];
}

/**
 * Returns a handler for a checkpoint that has failed, after which the loop goes on. A `worker` that got
 * no first checkpoint has the files all the same, or each of its tool calls would try again.
 */
export function noteCheckpointFailure(place: Place, worker?: Worker): (error: unknown) => undefined {
  return (error) =>
    void attempt(() =>
      changeCheckpoints(place, (checkpoints) => {
        const others = worker ? [] : checkpoints.notices.filter((notice) => !notice.startsWith(FAILED));
        checkpoints.notices = [...others, `${FAILED} ${describeError(error)}`];
        if (worker) Object.assign(checkpoints, { worker, isOpen: true });
      }),
    );
}

/** The same for a run, which nobody watches. It stops at a fault of the machine, and can be resumed. */
export function goOnIfTooLarge(place: Place, worker?: Worker): (error: unknown) => undefined {
  return (error) => {
    if (error instanceof TooManyFilesError) return noteCheckpointFailure(place, worker)(error);
    throw error;
  };
}
