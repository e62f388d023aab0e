import { cpSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { oneLine } from '../base/text.ts';
import { changeParked } from '../control/parked.ts';
import { isAndon, type Loop, reasonOf } from '../loop/loop.ts';
import type { Parked } from '../store/ledger.ts';
import { fileStamp } from '../system/files.ts';
import { git, objectId, runGit } from '../system/git.ts';
import { heedUser } from './checkout.ts';
import { usedUpBranch } from './parked-work.ts';
import type { ItemContext } from './queue-run.ts';
import { commitTree, filesBetween, layoutOf, snapshot } from './repository.ts';
import { type Settled, settle, stopIfUpset } from './settle.ts';
import { pathsOf, readStanding } from './standing.ts';
import { nestedWork } from './uncommittable.ts';
import { countedChanges, leaveOut, workIn } from './work-files.ts';

/** Moves an item's work to a branch, and clears its workspace. Returns the branch, unless there was no work. */
export async function parkWork(context: ItemContext, reason: string): Promise<string | null> {
  const { workspace, underway, source, delivery } = context;
  const folder = workspace.place.project;
  if (!underway.start || !workspace.holdsWork(underway)) return workspace.release().then(() => null);
  const settled = await settle(context, underway.start.base);
  if (workspace.isShared) stopIfUpset(settled);
  const work = workIn(context, settled);
  const nested = await nestedWork(folder, work);
  for (const path of nested) await setAside(context, path);
  const tree = await snapshot(
    folder,
    settled.tip,
    pathsOf(work).filter((path) => !nested.includes(path)),
  );
  const branch = await keepWork(context, tree, settled.tip, reason);
  await workspace.release({ tree, startTree: underway.start.tree });
  // Such as what only the work's own .gitignore hid, and a submodule that it moved.
  if (workspace.isShared && !delivery.pilesUp)
    leaveOut(context, (await readStanding(folder, source.paths)).changes);
  return branch;
}

/** Puts an unfinished item's work on a branch. The item begins afresh, unless it `goesOn` or had been answered. */
export async function putAway(context: ItemContext, reason: string, goesOn = false): Promise<void> {
  const branch = await parkWork(context, reason);
  const { place, source, ledger, underway } = context;
  const { id, title } = underway.item;
  ledger.putDown(underway.item);
  if (!branch) return;
  tellOfUnfinished(context, branch);
  const commit = await objectId(place.project, `refs/heads/${branch}`);
  const fresh = { id, title, reason, source: source.name, answers: [], isDue: true, isUnfinished: true };
  changeParked(place, source.name, (items) =>
    goesOn && !items.some((it) => it.id === id)
      ? [...items, { ...fresh, branch, commit }]
      : items.map((it) => (it.id === id && underway.resumes?.notes ? { ...it, branch, commit } : it)),
  );
}

/** Notes an item as parked, over whatever the user has made of the backlog meanwhile. */
export function putDown(context: ItemContext, parked: Parked): Promise<void> {
  return context.inRepository(async () => {
    try {
      if (!context.isInPlace) await heedUser(context);
    } finally {
      context.ledger.putDown(context.underway.item, parked);
    }
  });
}

/** Puts a copy of the work on a branch, where the workspace is upset and must be left as it is. */
export async function keepCopy(context: ItemContext, { tip, changes, upset }: Settled): Promise<void> {
  const work = countedChanges(changes, context.ledger.read());
  const tree = await snapshot(context.workspace.place.project, tip, pathsOf(work));
  const branch = work.length > 0 && (await keepWork(context, tree, tip, `The checkout ${upset?.what}.`));
  if (branch) tellOfUnfinished(context, branch);
}

async function keepWork(context: ItemContext, tree: string, parent: string, reason: string) {
  const { item, start } = context.underway;
  const folder = context.workspace.place.project;
  if ((await filesBetween(folder, start?.tree ?? parent, tree)).length === 0) return null;
  const message = `Parked ${item.id}: ${item.title}\n\n${reason}\n`;
  return keepOnBranch(context, await commitTree(folder, tree, parent, message));
}

export function tellOfUnfinished({ emit, underway }: ItemContext, branch: string): void {
  emit({ type: 'notice', text: `The unfinished work on ${underway.item.id} is on the branch ${branch}.` });
}

/** Returns the name of a branch that holds the commit, or one just like it. */
export function keepOnBranch(context: ItemContext, commit: string) {
  const {
    inRepository,
    underway,
    place: { project },
  } = context;
  const stem = `ralph-parked/${underway.item.id.replace(/[^\p{L}\p{N}_-]+/gu, '-')}`;
  // With another parent, the same tree may be the user's commits.
  const shapeOf = (id: string) => git(project, ['log', '-1', '--no-show-signature', '--format=%T %P', id]);
  return inRepository(async () => {
    const used = await usedUpBranch(context);
    if (used && (await runGit(project, ['branch', '--force', used, commit])).kind === 'ok') return used;
    for (let count = 1; ; count++) {
      const name = count === 1 ? stem : `${stem}-${count}`;
      const taken = await objectId(project, `refs/heads/${name}`);
      if (!taken) await git(project, ['branch', name, commit]);
      if (!taken || (await shapeOf(taken)) === (await shapeOf(commit))) return name;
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
  if (!path.endsWith('/') && workspace.isShared) {
    ledger.change(({ spared }) => spared.push(path));
    return emit({ type: 'notice', text: `Uncommitted work stays in the submodule ${path}.` });
  }
  const from = join((await layoutOf(workspace.place.project)).top, path);
  const kept = join(place.stateFolder, 'parked', fileStamp(Date.now()), path);
  // A worktree may be on another disk than the project.
  cpSync(from, kept, { recursive: true, verbatimSymlinks: true });
  rmSync(from, { recursive: true });
  emit({ type: 'notice', text: `The repository ${path} was moved to ${kept}.` });
}
