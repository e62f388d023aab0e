import { SETTINGS_PATH } from '../base/paths.ts';
import type { Ledger } from '../store/ledger.ts';
import { loadLedger, refuseOverQueue, updateLedger } from '../store/ledger-file.ts';
import { messagesFile } from '../store/side-file.ts';
import { digestOf } from '../system/file-digests.ts';
import { readFiles, runningWith } from './guarded-files.ts';
import { putAway } from './park.ts';
import { openItem, type QueueContext } from './queue-run.ts';
import type { QueueLaunch } from './run-queue.ts';
import { settle } from './settle.ts';
import { pathsOf } from './standing.ts';
import { canGoOn, takeCheckout } from './take-checkout.ts';
import { countedChanges, leftOutKeys } from './work-files.ts';

/** Takes the project for a run through a queue, and opens its ledger. */
export async function startQueue(context: QueueContext, launch: QueueLaunch, signal: AbortSignal) {
  const { request, isResume, sourceFor } = launch;
  const { place, source, delivery, ledger } = context;
  const { project } = place;
  const files = () => readFiles(project, [...source.paths, SETTINGS_PATH]);
  await delivery.check(project);
  const last = loadLedger(place);
  const isSameQueue = last && sourceFor(last.request).id === source.id;
  const goesOn = isSameQueue && last?.stage.kind !== 'finished' ? last : undefined;
  const standing = context.isInGit
    ? await takeCheckout(context, launch, { last, goesOn }, signal)
    : undefined;

  const unsent = isSameQueue ? undefined : messagesFile(place).load();
  if (unsent)
    context.emit({ type: 'notice', text: `Dropped, as it was for another run: ${unsent.join(' / ')}` });
  if (unsent) messagesFile(place).remove();
  context.branch = standing?.branch;
  const spared = [...new Set([...(goesOn?.spared ?? []), ...(standing?.ignored ?? [])])];
  const stillThere = new Set(standing?.changes.flatMap(leftOutKeys));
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
      leftOut: stored?.leftOut?.filter((key) => stillThere.has(key)),
      underway: goesOn?.underway ?? [],
      spent: goesOn?.spent,
      cost: goesOn?.cost,
      project,
      isAfterDue: stored?.isAfterDue,
    };
  });

  for (const underway of ledger.read().underway) {
    const item = await openItem(context, underway);
    // Whatever is uncommitted by now is the item's, on whatever the user has committed meanwhile.
    const settled = underway.start && (await settle(item, underway.start.base));
    if (settled && !context.delivery.pilesUp)
      ledger.note(underway, { files: pathsOf(countedChanges(settled.changes, ledger.read())) });
    // Work on an item that will not go on must not end up in the next one's commit.
    if (!context.isInPlace || !canGoOn(place, ledger.list().open, underway))
      await putAway(item, 'It was left unfinished.');
  }
}
