import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { milliseconds } from 'date-fns/milliseconds';
import { pruneStore } from '../snapshot/prune.ts';
import { type Store, storeFolder } from '../snapshot/store.ts';
import { loadLatest } from '../snapshot/take.ts';
import { type Place, recordFolders } from '../store/place.ts';
import { loadIfWhole, modifiedAtMs, removeTree } from '../system/files.ts';
import { type Checkpoint, changeCheckpoints, checkpointsPath, loadCheckpoints } from './checkpoints-file.ts';

const KEPT_MS = milliseconds({ days: 30 });
const MOST = { checkpoints: 200, bytes: 2 * 1024 ** 3 };
/** Pruning goes this far below the limits, so that it is seldom needed. */
const SHARE_LEFT = 0.75;
const NEWEST_KEPT = 5;

/** Drops the checkpoints that are past the limits, and frees their space. */
export async function pruneCheckpoints(store: Store): Promise<void> {
  const { list } = loadCheckpoints(store.place);
  if (checkpointsToKeep(list, Date.now()).length === list.length) return;
  const kept = changeCheckpoints(store.place, (checkpoints) => {
    checkpoints.list = checkpointsToKeep(checkpoints.list, Date.now());
    return checkpoints.list;
  });
  const snapshots = kept.map(({ snapshot }) => snapshot);
  if (loadLatest(store))
    await pruneStore(
      store,
      snapshots,
      kept.flatMap(({ usersWork }) => usersWork ?? []),
    );
}

/**
 * A job goes whole, or loses only checkpoints between two iterations, so what is left still says whose each
 * change was. Those go first, since a job's first checkpoint holds what it may have destroyed. The newest job stays.
 */
export function checkpointsToKeep(list: Checkpoint[], nowMs: number): Checkpoint[] {
  const lastOfJob = new Map(list.map((checkpoint) => [checkpoint.job, checkpoint]));
  const earlierJobs = [...lastOfJob.values()].filter(({ job }) => job !== list.at(-1)?.job);
  const tooOld = earlierJobs.flatMap(({ job, atMs }) => (nowMs - atMs > KEPT_MS ? job : []));
  let kept = list.filter(({ job }) => !tooOld.includes(job));
  const isOver = (share: number) =>
    kept.length > share * MOST.checkpoints ||
    kept.reduce((bytes, { addedBytes }) => bytes + addedBytes, 0) > share * MOST.bytes;
  if (!isOver(1)) return kept;

  const between = kept.slice(0, -NEWEST_KEPT).filter(({ cause, job, loop, head }, index) => {
    const next = kept[index + 1];
    // A queue's item that has a commit needs no checkpoint to show its changes.
    const isContinued = next?.loop === loop || (next?.job === job && next.head !== head);
    return cause === 'work' && next?.cause === 'work' && isContinued;
  });
  for (const checkpoint of between) if (isOver(SHARE_LEFT)) kept = kept.filter((it) => it !== checkpoint);
  for (const { job } of earlierJobs) if (isOver(SHARE_LEFT)) kept = kept.filter((it) => it.job !== job);
  return kept;
}

/** Removes the stores of other projects that have had no loop for a long time, unless one is unfinished there. */
export function sweepStores(own: Place): void {
  for (const place of recordFolders(own.home).map((records) => ({ records }))) {
    const usedAtMs = Math.max(modifiedAtMs(checkpointsPath(place)), modifiedAtMs(storeFolder(place)));
    if (place.records === own.records || Date.now() - usedAtMs <= KEPT_MS) continue;
    const record = loadIfWhole<{ project: string; loop: { state: { status: string } } }>(
      join(place.records, 'loop.json'),
    );
    if (record && record.loop.state.status !== 'done' && existsSync(record.project)) continue;
    removeTree(storeFolder(place));
  }
}
