import { isDeepStrictEqual } from 'node:util';
import { SETTINGS_PATH } from '../base/paths.ts';
import { listSome } from '../base/text.ts';
import { git } from '../system/git.ts';
import { bringBack } from './bring-back.ts';
import { stoppedBy } from './checkout.ts';
import { readMove } from './moves.ts';
import type { ItemContext } from './queue-run.ts';
import { blend, commitsBetween, filesAt, filesBetween, filesOf, layoutOf } from './repository.ts';
import { branchName, readStanding, type Standing } from './standing.ts';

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
  const { workspace, source, underway, ledger } = context;
  const { branch, place } = workspace;
  const folder = place.project;
  const standing = await readStanding(folder, source.paths);
  if (standing.unfinished) {
    const what = `is in the middle of ${standing.unfinished}`;
    return { ...standing, upset: { what, remedy: 'Finish or abort that', mayBeAgents: true } };
  }
  // The agent may have put the branch back at the base over someone's commit.
  const isUntouched = !workspace.isShared || standing.moves === underway.start?.moves;
  if (standing.branch === branch && standing.tip === base && isUntouched) return standing;

  const move = await readMove(workspace, base, standing);
  if (move.kind === 'away') {
    const stray = move.hasAgentsCommit
      ? `, and the agent has committed on ${branchName(standing.branch)}`
      : '';
    const what = `has left ${branch ? branchName(branch) : 'its commit'}${stray}`;
    const remedy = `Switch back with \`git switch ${branch ? branchName(branch) : `--detach ${base}`}\``;
    return { ...standing, upset: { what, remedy, mayBeAgents: move.isAgents } };
  }

  const { target, agents } = move;
  const wasRewound = move.kind === 'astray';
  if (move.kind === 'astray') await bringBack(context, standing, move);
  if (standing.branch !== branch)
    await git(
      folder,
      branch ? ['symbolic-ref', 'HEAD', branch] : ['update-ref', '--no-deref', 'HEAD', target],
    );
  // The index keeps what the agent has added by force, or removed from git alone.
  await git(folder, ['reset', '--quiet', wasRewound ? '--mixed' : '--soft', target]);
  const newTerms = target === base ? [] : await goOnFrom(context, base, target, agents);
  ledger.concede(newTerms);
  const settled = await readStanding(folder, source.paths);
  ledger.note(underway, { start: underway.start && { ...underway.start, moves: settled.moves } });
  return { ...settled, wasRewound, newTerms };
}

/** Stops the run unless all is settled. An agent that hides its commits could pass for the user, so new terms stop it too. */
export function stopIfUpset({ upset, newTerms = [], tip }: Settled): void {
  if (upset) throw stoppedBy(upset.what, upset.remedy);
  if (newTerms.length === 0) return;
  throw stoppedBy(
    `has moved to ${tip.slice(0, 7)}, which changes ${newTerms.join(' and ')}`,
    'See that this is as you want it',
  );
}

/** Makes `tip` the item's base. Returns those of the run's own files that it has changed. */
async function goOnFrom(
  context: ItemContext,
  base: string,
  tip: string,
  agents: string[],
): Promise<string[]> {
  const { ledger, underway, workspace, source, emit } = context;
  const { start, item } = underway;
  const folder = workspace.place.project;
  const theirs = new Set(await filesBetween(folder, base, tip));
  const staying = (await commitsBetween(folder, base, tip)).filter((id) => agents.includes(id));
  const committedWork = new Set(await filesOf(folder, staying));
  const { tree: piled = base, before = base } = start ?? {};
  const moved = {
    ...start,
    base: tip,
    tree: piled === base ? tip : await blend(folder, tip, piled, (path) => !theirs.has(path)),
    before: await blend(folder, tip, before, (path) => committedWork.has(path) || !theirs.has(path)),
  };
  ledger.note(underway, { start: moved });
  const short = (id: string) => id.slice(0, 7);
  const own =
    staying.length > 0
      ? ` So do the agent's own, whatever becomes of the story: ${listSome(staying.map(short), 5)}.`
      : '';
  const text = `The branch has moved to ${short(tip)}. Commits that are pushed or not the agent's stay, and ${item.id} goes on from there.${own}`;
  emit({ type: 'notice', text });

  // What the agent's own commit did to one of them is undone like any edit of its.
  const { prefix } = await layoutOf(folder);
  const paths = [...source.paths, SETTINGS_PATH].filter((path) => !committedWork.has(prefix + path));
  const [old, now, ours] = [
    await filesAt(folder, base, paths),
    await filesAt(folder, tip, paths),
    ledger.files(),
  ];
  return paths.filter(
    (path) => !isDeepStrictEqual(now[path], old[path]) && !isDeepStrictEqual(now[path], ours[path]),
  );
}
