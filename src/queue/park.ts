import { mkdirSync, renameSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { oneLine } from '../base/text.ts';
import { isAndon, type Loop, reasonOf } from '../loop/loop.ts';
import { fileStamp } from '../system/files.ts';
import { git, objectId } from '../system/git.ts';
import { checkoutOf, type ItemContext } from './queue-run.ts';
import { commitTree, dirtyFiles, filesBetween, nestedWork, snapshot, topOf } from './repository.ts';

/** Moves an item's work to a branch, and clears its workspace. Returns the branch, unless there was no work. */
export async function parkWork(context: ItemContext, reason: string): Promise<string | null> {
  const { workspace, underway } = context;
  const { item, start } = underway;
  const folder = workspace.place.project;
  if (!start || !workspace.holdsWork(underway)) return workspace.release().then(() => null);
  await workspace.rewind(start.base);
  const dirty = () => dirtyFiles(checkoutOf(context, folder));
  for (const path of await nestedWork(folder, await dirty())) await setAside(context, path);
  const tree = await snapshot(folder, await dirty());
  const hasWork = (await filesBetween(folder, start.tree, tree)).length > 0;
  const message = `Parked ${item.id}: ${item.title}\n\n${reason}\n`;
  const branch = hasWork
    ? await keepOnBranch(context, await commitTree(folder, tree, start.base, message))
    : null;
  await workspace.release({ tree, startTree: start.tree });
  return branch;
}

/** Parks an item's work, and lets it be taken up afresh. */
export async function putAway(context: ItemContext, reason: string): Promise<void> {
  const branch = await parkWork(context, reason);
  context.ledger.putDown(context.underway.item);
  if (branch) tellOfUnfinished(context, branch);
}

export function tellOfUnfinished({ emit, underway }: ItemContext, branch: string): void {
  emit({ type: 'notice', text: `The unfinished work on ${underway.item.id} is on the branch ${branch}.` });
}

/** Returns the name of a branch that holds the commit's tree. */
export function keepOnBranch({ place: { project }, inRepository, underway }: ItemContext, commit: string) {
  const stem = `ralph-parked/${underway.item.id.replace(/[^\p{L}\p{N}_-]+/gu, '-')}`;
  return inRepository(async () => {
    for (let count = 1; ; count++) {
      const name = count === 1 ? stem : `${stem}-${count}`;
      const taken = await objectId(project, `refs/heads/${name}^{tree}`);
      if (!taken) await git(project, ['branch', name, commit]);
      if (!taken || taken === (await objectId(project, `${commit}^{tree}`))) return name;
    }
  });
}

/** Tells the source that its item needs a person. */
export function reportBlocked(context: ItemContext, loop: Loop, branch: string | null = null): void {
  const { source, ledger, underway, accountFor } = context;
  const kind = isAndon(loop) ? 'andon' : 'blocked';
  if (kind === 'andon') ledger.note(underway, { stage: { kind, loopId: loop.id } });
  source.report(underway.item, { ...accountFor(loop), kind, reason: oneLine(reasonOf(loop), 1000), branch });
}

/** No branch can hold another repository's work: it is moved away, but a submodule stays where it safely can. */
async function setAside({ place, ledger, emit, workspace }: ItemContext, path: string): Promise<void> {
  if (!path.endsWith('/') && workspace.outlivesRun) {
    ledger.change(({ spared }) => spared.push(path));
    return emit({ type: 'notice', text: `Uncommitted work stays in the submodule ${path}.` });
  }
  const kept = join(place.stateFolder, 'parked', fileStamp(Date.now()), path);
  mkdirSync(dirname(kept), { recursive: true });
  renameSync(join(await topOf(workspace.place.project), path), kept);
  emit({ type: 'notice', text: `The repository ${path} was moved to ${kept}.` });
}
