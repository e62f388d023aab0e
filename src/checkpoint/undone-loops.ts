import { headOf } from '../git/repository.ts';
import { compareSnapshots } from '../snapshot/compare.ts';
import { openStore } from '../snapshot/store.ts';
import { takeSnapshot } from '../snapshot/take.ts';
import type { Place } from '../store/place.ts';
import { unlessGitFails } from '../system/git.ts';
import { type Checkpoint, changeCheckpoints, loadCheckpoints } from './checkpoints-file.ts';

// Which loops' work `undo` has taken out of the files.

export interface UndoneWork {
  loops: Set<string>;
  /** One of them made the last commit. An undo changes only files, so that still has its work. */
  isInLastCommit: boolean;
}

/** Where that cannot be found out, nothing is taken as undone. */
export async function readUndoneWork(place: Place): Promise<UndoneWork> {
  const list = await standingCheckpoints(place).catch(() => []);
  const loops = undoneLoops(list);
  const head = loops.size > 0 && (await unlessGitFails(headOf(place.project)));
  const first = head ? list.find((it) => it.head === head) : undefined;
  return { loops, isInLastCommit: first?.cause === 'work' && loops.has(first.loop) };
}

/** Notes at the checkpoint `safety` what is undone: the job of `target`, or with `isGoTo`, all since `target`. */
export function noteUndone(
  place: Place,
  safety: number,
  target: Checkpoint,
  { isGoTo, isWhole }: { isGoTo: boolean; isWhole: boolean },
): void {
  // An undo's own checkpoint has the files as they were before it.
  const last = target.cause === 'undo' ? target.number - 1 : target.number;
  const stands = ({ number, job, cause }: Checkpoint) =>
    isGoTo ? number <= last : job !== target.job || cause === 'undo';
  changeCheckpoints(place, ({ list }) => {
    const standing = list.filter(stands);
    const remaining = loopsThatWorked(standing);
    const gone = isWhole ? loopsThatWorked(list).filter((loop) => !remaining.includes(loop)) : [];
    const own = list.find(({ number }) => number === safety);
    if (own) own.undone = [...new Set([...undoneLoops(standing), ...gone])];
  });
}

/** Without the last undo, if the user has taken that back by other means, such as `git checkout`. */
async function standingCheckpoints(place: Place): Promise<Checkpoint[]> {
  const { list } = loadCheckpoints(place);
  const undo = list.findLast(({ undone }) => undone);
  if (!undo) return list;
  const store = await openStore(place);
  const after =
    list[list.indexOf(undo) + 1]?.snapshot ?? (await takeSnapshot(store, { keepsNoContent: true }));
  const changes = await compareSnapshots(store, undo.snapshot, after);
  return changes.every(({ ignoredAs }) => ignoredAs) ? list.filter((it) => it !== undo) : list;
}

/** A loop that has worked since is no longer among them. */
function undoneLoops(list: Checkpoint[]): Set<string> {
  const at = list.findLastIndex(({ undone }) => undone);
  const active = loopsThatWorked(list.slice(at + 1));
  return new Set(list[at]?.undone?.filter((loop) => !active.includes(loop)));
}

function loopsThatWorked(list: Checkpoint[]): string[] {
  return list.flatMap(({ loop, cause }) => (cause === 'work' ? loop : []));
}
