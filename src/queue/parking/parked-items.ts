import { changeParked, matchParked, readParked } from '../../control/parked.ts';
import type { Item, Underway } from '../../store/ledger.ts';
import type { ParkedItem } from '../../store/parked-file.ts';
import { objectId, runGit } from '../../system/git.ts';
import type { ItemRun, QueueContext } from '../context.ts';
import type { Listing } from '../source.ts';
import { usedUpBranch } from './saved-work.ts';

type Details = Omit<ParkedItem, 'id' | 'title' | 'source' | 'answers'>;

export function findParked({ place, source }: QueueContext, { id }: Item): ParkedItem | undefined {
  return readParked(place, source.name).find((it) => it.id === id);
}

/** Notes that an item needs a person. It keeps its answers, and its old branch if this try has left no work. */
export function keepParked(
  { place, source, emit }: QueueContext,
  { item: { id, title, task }, lookalikes }: Pick<Underway, 'item' | 'lookalikes'>,
  details: Details,
): void {
  changeParked(place, source.name, (items) => {
    const old = items.find((it) => it.id === id);
    const { branch, commit } = details.branch || !old ? details : old;
    if (old?.branch && old.branch !== branch)
      emit({ type: 'notice', text: `The earlier work on ${id} stays on the branch ${old.branch}.` });
    const identity = { id, title, ...(source.tickets ? { isTicket: true } : { task, lookalikes }) };
    const item = {
      ...details,
      ...identity,
      source: source.name,
      branch,
      commit,
      answers: old?.answers ?? [],
    };
    return [...items.filter((it) => it !== old), item];
  });
}

/** An item that has passed is no longer parked, and its branch goes if that work has landed. */
export async function forgetParked(run: ItemRun): Promise<void> {
  const { place, source, underway, emit } = run;
  const { id } = underway.item;
  let parked: ParkedItem | undefined;
  changeParked(place, source.name, (items) => {
    parked = items.find((it) => it.id === id);
    return items.filter((it) => it.id !== id);
  });
  const { branch = underway.resumes?.branch, answers = [] } = parked ?? {};
  for (const text of answers.slice(underway.answersHeard ?? answers.length))
    emit({ type: 'notice', text: `${id} has passed, and this answer came too late for it: ${text}` });
  const used = await usedUpBranch(run, underway);
  // Git refuses while someone has it checked out.
  if (used) await run.inRepository(() => runGit(place.project, ['branch', '--quiet', '-D', used]));
  if (branch && (await objectId(place.project, `refs/heads/${branch}`)))
    emit({
      type: 'notice',
      text: `The branch ${branch} stays, as it may hold more than what has landed of ${id}.`,
    });
}

/** Has the parked items follow the source's, and says so of work or an answer that will reach nobody. Returns those that need a person. */
export function updateParked(
  { place, source, emit }: Pick<QueueContext, 'place' | 'source' | 'emit'>,
  open: Pick<Item, 'id' | 'title'>[],
  ticked: Listing['ticked'],
): ParkedItem[] {
  const { items, gone } = matchParked(place, source.name, open, ticked);
  for (const { id, answers, isDue, branch } of gone) {
    if (isDue && answers.length > 0)
      emit({ type: 'notice', text: `${id} is no longer open, so this reached no worker: ${answers.at(-1)}` });
    if (branch && open.some((it) => it.id === id))
      emit({
        type: 'notice',
        text: `${id} is now another story. The earlier one's work stays on the branch ${branch}.`,
      });
  }
  return items.filter(({ isUnfinished }) => !isUnfinished);
}
