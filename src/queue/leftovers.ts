import { existsSync } from 'node:fs';
import { RalphError } from '../base/error.ts';
import { listSome } from '../base/text.ts';
import type { Ledger, Underway } from '../store/ledger.ts';
import type { Place } from '../store/place.ts';
import { loadRecord } from '../store/record-file.ts';
import { dirtyFiles, filesBetween, headOf, snapshot } from '../system/repository.ts';
import { putAway } from './put-down.ts';
import type { Shift } from './shift.ts';
import type { Files, Source } from './source.ts';

/** Work on an item that will not go on must not end up in the next one's commit. */
export function dropLeftovers(shift: Shift): void {
  const { place, source, books, request } = shift;
  const goesOn = canGoOn(place, source, books.files());
  for (const underway of books.read().underway.filter((it) => !goesOn(it))) {
    // The user may have committed since.
    const base = request.queue.commit ? headOf(place.project) : undefined;
    putAway(shift, { ...underway, base, startTree: base }, 'It was left unfinished.');
  }
}

export function canGoOn(place: Place, source: Source, files: Files): (underway: Underway) => boolean {
  const loopId = existsSync(place.stateFile) && loadRecord(place)?.id;
  return (underway) =>
    !underway.hasPulledCord &&
    underway.loopId === loopId &&
    source.open(files).some(({ id, isReady }) => isReady && id === underway.item.id);
}

/** What an unfinished run left in the tree is its own. `additions` says what becomes of the user's changes since. */
export function refuseDirt(
  place: Place,
  source: Source,
  goesOn: Ledger | undefined,
  additions: 'taken' | 'offered' | 'refused',
): void {
  const folder = place.project;
  if (!headOf(folder)) return;
  const checkout = { folder, ownFiles: source.paths, spared: goesOn?.spared ?? [] };
  let dirty = dirtyFiles(checkout);
  const left = goesOn?.leftTree;
  if (left && dirty.length > 0) {
    const changedSince = new Set(additions === 'taken' ? [] : filesBetween(folder, left, snapshot(checkout)));
    dirty = dirty.filter((path) => changedSince.has(path));
  }
  if (dirty.length === 0) return;
  const other =
    left && additions === 'offered'
      ? ', or use `omk-ralph run --resume` to make them part of the unfinished story'
      : '';
  throw new RalphError(
    'refused',
    `There are uncommitted changes: ${listSome(dirty, 10)}. Commit or stash them${other}.`,
  );
}
