import { lstatSync } from 'node:fs';
import { join } from 'node:path';
import { listSome } from '../base/text.ts';
import { changeParked, readParked, setAbsent, welcomeBack } from '../control/parked.ts';
import { note } from '../prompt/template.ts';
import type { ParkedItem } from '../store/parked-file.ts';
import { askGit, objectId, runGit } from '../system/git.ts';
import { withChange } from './bring-back.ts';
import type { ItemContext, QueueContext } from './queue-run.ts';
import { blend, differences, filesBetween, fromTop, layoutOf, moveFiles, snapshot } from './repository.ts';
import { pathsOf, type Standing } from './standing.ts';

/** Puts an answered item's parked work into its workspace, on today's tip. That is after the baseline, so it counts as work. */
export async function takeUpParkedWork(context: ItemContext, { tip, changes }: Standing): Promise<void> {
  const { underway, workspace, ledger, delivery, emit } = context;
  const { resumes, item } = underway;
  if (!resumes || resumes.notes) return;
  const { branch } = resumes;
  const folder = workspace.place.project;
  const parked = await objectId(folder, `refs/heads/${branch}`);
  if (!parked) {
    emit({ type: 'notice', text: `The branch ${branch} is gone, so ${item.id} begins afresh.` });
    return ledger.note(underway, { resumes: undefined });
  }
  // The user may have added commits to it, or rewritten the history beneath.
  const base =
    (parked !== resumes.commit && (await askGit(folder, ['merge-base', tip, parked]))) || `${parked}^`;
  const now = await snapshot(folder, tip, delivery.pilesUp ? pathsOf(changes) : []);
  const guarded = await fromTop(folder, Object.keys(ledger.files()));
  const work = new Set((await filesBetween(folder, base, parked)).filter((path) => !guarded.includes(path)));
  const moved = new Set(await filesBetween(folder, base, now));
  const dirty = new Set(delivery.pilesUp ? [] : pathsOf(changes));
  const { top } = await layoutOf(folder);
  // Such as an ignored file of the user's, which git would overwrite.
  const isInTheWay = (path: string, oldMode: string) =>
    dirty.has(path) || (Number(oldMode) === 0 && lstatSync(join(top, path), { throwIfNoEntry: false }));
  const wanted = (await differences(folder, now, parked)).filter(({ path }) => work.has(path));
  const clashing = wanted.filter(({ path, oldMode }) => isInTheWay(path, oldMode)).map(({ path }) => path);

  let tree = await blend(
    folder,
    now,
    parked,
    (path) => work.has(path) && !moved.has(path) && !clashing.includes(path),
  );
  for (const { path } of wanted.filter((it) => moved.has(it.path) && !clashing.includes(it.path))) {
    const merged = await withChange(folder, tree, { from: base, to: parked, path });
    if (merged) tree = merged;
    else clashing.push(path);
  }
  await moveFiles(folder, now, tree);
  const files = listSome(clashing, 20);
  const notes = [note('parked-work'), ...(files ? [note('parked-clash', { files, base, branch })] : [])];
  // A branch that holds more than the workspace does must stay.
  ledger.note(underway, { resumes: { branch, commit: files ? undefined : resumes.commit, notes } });
  emit({
    type: 'notice',
    text: `${item.id} goes on from ${branch}${files ? `, but for ${files}, which no longer fit` : ''}.`,
  });
}

/** The branch whose work is all in the workspace, if it holds nothing but our own commit. */
export async function usedUpBranch({
  place,
  underway: { resumes },
}: ItemContext): Promise<string | undefined> {
  const isOurs =
    resumes?.notes &&
    resumes.commit &&
    (await objectId(place.project, `refs/heads/${resumes.branch}`)) === resumes.commit;
  return isOurs ? resumes.branch : undefined;
}

/** An item that has passed is no longer parked, and its branch goes if that work has landed. */
export async function forgetParked(context: ItemContext): Promise<void> {
  const { place, source, underway, inRepository, emit } = context;
  const { id } = underway.item;
  let parked: ParkedItem | undefined;
  changeParked(place, source.name, (items) => {
    parked = items.find((it) => it.id === id);
    return items.filter((it) => it.id !== id);
  });
  const { branch, answers = [] } = parked ?? {};
  for (const text of answers.slice(underway.answersHeard ?? answers.length))
    emit({ type: 'notice', text: `${id} has passed, and this answer came too late for it: ${text}` });
  if (!branch) return;
  const used = await usedUpBranch(context);
  // Git refuses while someone has it checked out.
  const result = used
    ? await inRepository(() => runGit(place.project, ['branch', '--quiet', '-D', used]))
    : undefined;
  if (result?.kind !== 'ok' && (await objectId(place.project, `refs/heads/${branch}`)))
    emit({
      type: 'notice',
      text: `The branch ${branch} stays, as it may hold more than what has landed of ${id}.`,
    });
}

/** Notes that an item needs a person. It keeps its answers, and its old branch if this try has left no work. */
export function keepParked(
  { place, source, emit }: QueueContext,
  fresh: Omit<ParkedItem, 'source' | 'answers'>,
): void {
  changeParked(place, source.name, (items) => {
    const old = items.find(({ id }) => id === fresh.id);
    const { branch, commit } = fresh.branch || !old ? fresh : old;
    if (old?.branch && old.branch !== branch)
      emit({ type: 'notice', text: `The earlier work on ${fresh.id} stays on the branch ${old.branch}.` });
    const item = {
      ...fresh,
      source: source.name,
      isTicket: !source.canReopen,
      branch,
      commit,
      answers: old?.answers ?? [],
    };
    return [...items.filter((it) => it !== old), item];
  });
}

/** Drops the items that are no longer open, and says so of an answer that will reach nobody. Returns those that need a person. */
export function pruneParked(
  { place, source, emit }: Pick<QueueContext, 'place' | 'source' | 'emit'>,
  open: { id: string; title?: string }[],
  ticked?: string[],
): ParkedItem[] {
  const titles = new Map(open.map(({ id, title }) => [id, title]));
  // With another title, the id has been used again.
  welcomeBack(place, source.name, ({ id, title }) => titles.get(id) === title);
  const closed = readParked(place, source.name).filter(({ id }) => !titles.has(id));
  for (const { id, answers, isDue } of closed)
    if (isDue && answers.length > 0)
      emit({ type: 'notice', text: `${id} is no longer open, so this reached no worker: ${answers.at(-1)}` });
  setAbsent(place, ticked ? closed.filter(({ id }) => !ticked.includes(id)) : []);
  const rest = changeParked(place, source.name, (items) => items.filter(({ id }) => titles.has(id)));
  return rest.filter(({ isUnfinished }) => !isUnfinished);
}
