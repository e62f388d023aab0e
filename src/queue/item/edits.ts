import { isDeepStrictEqual } from 'node:util';
import { pinToProject } from '../../control/terms.ts';
import type { Refusal } from '../../loop/claim.ts';
import type { Options } from '../../loop/options.ts';
import { findSameStory } from '../../loop/story-identity.ts';
import { NotDelivered } from '../../run/context.ts';
import type { Item, Underway } from '../../store/ledger.ts';
import { loadLedger } from '../../store/ledger-file.ts';
import { siteOf } from '../../store/site.ts';
import { transact } from '../../store/transaction.ts';
import type { ItemRun, QueueContext, QueueRun } from '../context.ts';

/** The user has deleted, ticked or struck out an item that is at work. */
export class Withdrawn extends NotDelivered {
  constructor({ id }: Item, why = 'is no longer open') {
    super(`${id} ${why}, so its work was not delivered.`);
  }
}

/** The task and the terms of an item's loop. */
export function requestFor(run: Pick<QueueRun, 'options' | 'request' | 'deadlineMs'>, item: Item) {
  const { options, request, deadlineMs } = run;
  const flags: Options = { ...options };
  for (const key of ['verify', 'accept', 'protect'] as const)
    flags[key] = [...new Set([...(options[key] ?? []), ...item[key]])];
  // The time limit is the whole queue's.
  if (options.max_time) flags.max_time = `${Math.max(1, Math.ceil((deadlineMs - Date.now()) / 1000))}s`;
  return { task: item.task, flags, options: request.options, detectsChecks: !options.verify?.length };
}

/** The source's entry for an item, as it reads now. Nothing if it is no longer open. */
export function findOpen({ sourceFiles, place }: QueueContext, { item, lookalikes }: Underway) {
  const { open } = sourceFiles.list();
  const title = loadLedger(place)?.reworded?.[item.id];
  const same = findSameStory(
    title ? { id: item.id, title } : { ...item, lookalikes },
    open.map((it) => it.item),
  );
  return open.find((it) => it.item === same);
}

/** Gives the loop the item's terms as they are now. If they have changed, a claim that is about the old ones is refused. */
export async function followEdits(run: ItemRun): Promise<Refusal | undefined> {
  const { underway, workspace } = run;
  const item = findOpen(run, underway)?.item;
  if (!item) throw new Withdrawn(underway.item);
  if (isDeepStrictEqual(item, underway.item)) return undefined;
  const { verify, accept, protect } = requestFor(run, item).flags;
  const task = siteOf(workspace.place).redirect(item.task);
  const changesProtection = !isDeepStrictEqual(item.protect, underway.item.protect);
  await transact(workspace.place, (tx) => {
    if (tx.observation.kind !== 'present') return;
    const { loop, problem } = tx.observation;
    const protection = changesProtection && pinToProject(tx, { protect });
    const options = { ...loop.options, verify, accept, ...protection };
    const edited = { ...loop, task, options, state: { ...loop.state, task } };
    if (problem) tx.remember(edited);
    else tx.publish(edited);
  });
  run.ledger.note(underway, { item });
  return { kind: 'not_landed', cause: 'edited', detail: item.id };
}
