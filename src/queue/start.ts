import { existsSync } from 'node:fs';
import { RalphError } from '../base/error.ts';
import { SETTINGS_PATH } from '../base/paths.ts';
import { listSome } from '../base/text.ts';
import type { Ledger, Underway } from '../store/ledger.ts';
import { loadLedger, refuseOverQueue, updateLedger } from '../store/ledger-file.ts';
import type { Place } from '../store/place.ts';
import { messagesFile } from '../store/side-file.ts';
import { readLoop } from '../store/transaction.ts';
import { digestOf } from '../system/file-digests.ts';
import { readFiles, runningWith } from './guarded-files.ts';
import { putAway } from './park.ts';
import { openItem, type QueueContext } from './queue-run.ts';
import {
  branchOf,
  dirtyFiles,
  filesBetween,
  headOf,
  ignoredFiles,
  snapshot,
  switchTo,
} from './repository.ts';
import type { QueueLaunch } from './run-queue.ts';
import type { Listing } from './source.ts';

/** Takes the project for a run through a queue, and opens its ledger. */
export async function startQueue(context: QueueContext, { request, isResume, sourceFor }: QueueLaunch) {
  const { place, source, delivery, ledger } = context;
  const { project } = place;
  const files = () => readFiles(project, [...source.paths, SETTINGS_PATH]);
  await delivery.check(project);
  const last = loadLedger(place);
  const isSameQueue = last && sourceFor(last.request).id === source.id;
  const goesOn = isSameQueue && last?.stage.kind !== 'finished' ? last : undefined;
  const isInGit = (await headOf(project)) !== undefined;
  if (isInGit) {
    const { open, branch } = source.list(files());
    const isContinued = delivery.pilesUp || goesOn?.underway.some((it) => canGoOn(place, open, it));
    await refuseDirt(context, goesOn, isContinued ? (isResume ? 'taken' : 'offered') : 'refused');
    if (branch) await switchTo(project, branch, source.name);
  }

  const unsent = isSameQueue ? undefined : messagesFile(place).load();
  if (unsent)
    context.emit({ type: 'notice', text: `Dropped, as it was for another run: ${unsent.join(' / ')}` });
  if (unsent) messagesFile(place).remove();
  context.branch = await branchOf(project);
  const spared = isInGit ? [...new Set([...(goesOn?.spared ?? []), ...(await ignoredFiles(project))])] : [];
  updateLedger(place, (stored) => {
    refuseOverQueue(stored);
    const open = new Map(source.list(files()).open.map(({ item }) => [item.id, item]));
    const isAsParked = ({ id, digest }: Ledger['parked'][number]) =>
      open.has(id) && (!digest || digest === digestOf(open.get(id)));
    return {
      version: 2,
      name: source.name,
      request,
      stage: runningWith(files()),
      branch: context.branch,
      passed: goesOn?.passed.filter(({ id }) => !open.has(id)) ?? [],
      // An item that has changed since, as a ticket does with each comment, is worth another try.
      parked: (isResume && goesOn?.parked.filter(isAsParked)) || [],
      spared,
      underway: goesOn?.underway ?? [],
      isAfterDue: stored?.isAfterDue,
    };
  });

  // Work on an item that will not go on must not end up in the next one's commit.
  for (const underway of ledger.read().underway.filter((it) => !canGoOn(place, ledger.list().open, it))) {
    // The user may have committed since.
    const base = delivery.pilesUp ? undefined : await headOf(project);
    const start = base ? { base, tree: base } : undefined;
    await putAway(await openItem(context, { ...underway, start }), 'It was left unfinished.');
  }
}

function canGoOn(place: Place, open: Listing['open'], { item, stage }: Underway): boolean {
  const loopId = existsSync(place.stateFile) && readLoop(place).record?.id;
  const isAtWork = (stage.kind === 'working' || stage.kind === 'committing') && stage.loopId === loopId;
  return isAtWork && open.some((it) => it.isReady && it.item.id === item.id);
}

/** What becomes of the user's changes to the work of an unfinished run. */
type Additions = 'taken' | 'offered' | 'refused';

/** What an unfinished run left in the tree is its own. */
async function refuseDirt({ place, source }: QueueContext, goesOn: Ledger | undefined, additions: Additions) {
  const folder = place.project;
  let dirty = await dirtyFiles({ folder, ownFiles: source.paths, spared: goesOn?.spared ?? [] });
  const left = goesOn?.stage.kind === 'stopped' && goesOn.stage.leftTree;
  if (left && dirty.length > 0) {
    const since =
      additions === 'taken' ? [] : await filesBetween(folder, left, await snapshot(folder, dirty));
    const changed = new Set(since);
    dirty = dirty.filter((path) => changed.has(path));
  }
  if (dirty.length === 0) return;
  const isOffered = left && additions === 'offered';
  const other = isOffered
    ? ', or use `omk-ralph run --resume` to make them part of the unfinished story'
    : '';
  throw new RalphError(
    `There are uncommitted changes: ${listSome(dirty, 10)}. Commit or stash them${other}.`,
  );
}
