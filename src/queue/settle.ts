import { isDeepStrictEqual } from 'node:util';
import { SETTINGS_PATH } from '../base/paths.ts';
import { plural } from '../base/text.ts';
import { treeFile } from '../store/side-file.ts';
import { askGit, git } from '../system/git.ts';
import type { ItemContext } from './queue-run.ts';
import { readMoves } from './reflog.ts';
import { blend, filesAt, filesBetween, isAncestor, moveFiles, snapshot } from './repository.ts';
import { branchName, pathsOf, readStanding, type Standing } from './standing.ts';

/** Why nothing may be committed, parked or restored in a workspace as it stands. */
export interface Upset {
  /** Follows "the checkout". */
  what: string;
  /** What puts it right. */
  remedy: string;
  /** If not, someone else has done it, and the agent must not undo it. */
  mayBeAgents: boolean;
}

export interface Settled extends Standing {
  upset?: Upset;
  /** The agent had taken commits off the branch. */
  wasRewound?: boolean;
  /** The source's files or the settings, where commits of others have changed them. */
  newTerms?: string[];
}

/**
 * Sees that an item's workspace is as we left it: on its branch, at the item's base, with nothing open in git.
 * Commits that the agent was seen to make become uncommitted work. Any others stay, and the item goes on from them.
 */
export async function settle(context: ItemContext, base: string): Promise<Settled> {
  const { workspace, source } = context;
  const folder = workspace.place.project;
  const look = () => readStanding(folder, source.paths);
  const standing = await look();
  const { tip, unfinished } = standing;
  const upset = (what: string, remedy: string, mayBeAgents: boolean) => ({
    ...standing,
    upset: { what, remedy, mayBeAgents },
  });
  if (unfinished) return upset(`is in the middle of ${unfinished}`, 'Finish or abort that', true);
  const isOnBranch = standing.branch === workspace.branch;
  if (isOnBranch && tip === base) return standing;

  const { others, foreignCommits } = await readMoves(folder, tip, !workspace.isShared);
  const isAgentsSince = async (from: string, to: string) =>
    (await isAncestor(folder, from, to)) && (await foreignCommits(from, to)).length === 0;
  const othersTip = workspace.isShared ? (others?.to ?? tip) : base;
  const floor = othersTip === base || (await isAgentsSince(base, othersTip)) ? base : othersTip;

  const home = workspace.branch ? branchName(workspace.branch) : `--detach ${base}`;
  const away = (mayBeAgents: boolean) =>
    upset(
      `has left ${workspace.branch ? home : 'its commit'}`,
      `Switch back with \`git switch ${home}\``,
      mayBeAgents,
    );
  if (!isOnBranch) {
    const hasOtherLeft = !others || others.how.startsWith(`checkout: moving from ${home} to `);
    if (workspace.isShared && hasOtherLeft) return away(false);
    const branchTip = workspace.branch
      ? await askGit(folder, ['rev-parse', '--quiet', '--verify', workspace.branch])
      : floor;
    const isPlain = branchTip && (await isAgentsSince(floor, branchTip)) && (await isAgentsSince(floor, tip));
    if (!isPlain) return away(true);
  }
  const hasBroughtCommits = (await foreignCommits(floor, tip)).length > 0;
  if (hasBroughtCommits && !workspace.isShared) return away(true);

  const target = hasBroughtCommits ? tip : floor;
  const wasRewound = !(await isAncestor(folder, target, tip));
  if (wasRewound) await bringBack(folder, standing, target);
  if (!isOnBranch) {
    const ref = workspace.branch;
    await git(folder, ref ? ['symbolic-ref', 'HEAD', ref] : ['update-ref', '--no-deref', 'HEAD', tip]);
  }
  if (!isOnBranch || tip !== target) await git(folder, ['reset', '--quiet', target]);
  const newTerms = target === base ? [] : await goOnFrom(context, base, target);
  context.ledger.concede(newTerms);
  return { ...(await look()), wasRewound, newTerms };
}

/** The agent has dropped commits. The files that are as one of those had them, or their parent, get back what `target` has. */
async function bringBack(folder: string, { tip, changes }: Standing, target: string): Promise<void> {
  const fork = await askGit(folder, ['merge-base', tip, target]);
  if (!fork) return;
  const now = await snapshot(folder, tip, pathsOf(changes));
  const touched = new Set(await filesBetween(folder, fork, now));
  for (const dropped of (await git(folder, ['rev-list', `${fork}..${target}`])).split('\n').filter(Boolean)) {
    const differing = new Set(await filesBetween(folder, dropped, now));
    for (const path of touched) if (!differing.has(path)) touched.delete(path);
  }
  await moveFiles(folder, now, await blend(folder, now, target, (path) => !touched.has(path)));
}

/** Makes someone else's `tip` the item's base. Returns those of the run's own files that it has changed. */
async function goOnFrom(context: ItemContext, base: string, tip: string): Promise<string[]> {
  const { ledger, underway, workspace, source, emit } = context;
  const { place } = workspace;
  const folder = place.project;
  const theirs = new Set(await filesBetween(folder, base, tip));
  // Uncommitted work of earlier items stays part of what parking goes back to.
  const piled = underway.start?.tree ?? base;
  const tree = piled === base ? tip : await blend(folder, tip, piled, (path) => !theirs.has(path));
  ledger.note(underway, { start: { base: tip, tree }, hasNewBase: true });
  if (underway.stage.kind !== 'preparing') {
    // The reviewer must not take their commits for the work.
    const file = treeFile(place, 'start', underway.stage.loopId);
    const start = file.load();
    if (start?.whole) file.save({ inScope: start.inScope, whole: { ...start.whole, commit: tip } });
  }
  const text = `The branch has moved to ${tip.slice(0, 7)} by commits that are not the agent's own (${plural(theirs.size, 'file')}). They stay, and ${underway.item.id} goes on from there.`;
  emit({ type: 'notice', text });

  const paths = [...source.paths, SETTINGS_PATH];
  const [before, after, ours] = [
    await filesAt(folder, base, paths),
    await filesAt(folder, tip, paths),
    ledger.files(),
  ];
  return paths.filter(
    (path) => !isDeepStrictEqual(after[path], before[path]) && !isDeepStrictEqual(after[path], ours[path]),
  );
}
