import { isDeepStrictEqual } from 'node:util';
import { SETTINGS_PATH } from '../base/paths.ts';
import { listSome } from '../base/text.ts';
import { treeFile } from '../store/side-file.ts';
import { git, splitNul } from '../system/git.ts';
import { stoppedBy } from './checkout.ts';
import { readMove } from './moves.ts';
import type { ItemContext } from './queue-run.ts';
import { blend, filesAt, filesBetween, moveFiles, snapshot } from './repository.ts';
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
  const { branch, place } = workspace;
  const folder = place.project;
  const standing = await readStanding(folder, source.paths);
  if (standing.unfinished) {
    const what = `is in the middle of ${standing.unfinished}`;
    return { ...standing, upset: { what, remedy: 'Finish or abort that', mayBeAgents: true } };
  }
  if (standing.branch === branch && standing.tip === base) return standing;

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
  if (wasRewound) await bringBack(folder, standing, target, agents);
  if (standing.branch !== branch)
    await git(
      folder,
      branch ? ['symbolic-ref', 'HEAD', branch] : ['update-ref', '--no-deref', 'HEAD', target],
    );
  // The index keeps what the agent has added by force, or removed from git alone.
  await git(folder, ['reset', '--quiet', wasRewound ? '--mixed' : '--soft', target]);
  const newTerms = target === base ? [] : await goOnFrom(context, base, target, agents);
  context.ledger.concede(newTerms);
  return { ...(await readStanding(folder, source.paths)), wasRewound, newTerms };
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

/** Gives every file what `target` has, unless the agent has written it, in the tree or in its `commits`. */
async function bringBack(folder: string, { tip, changes }: Standing, target: string, commits: string[]) {
  const now = await snapshot(folder, tip, pathsOf(changes));
  const written = new Set([...pathsOf(changes), ...(await filesOf(folder, commits))]);
  // A reset or an amend makes what the dropped commits did look like the agent's.
  for (const dropped of await commitsBetween(folder, tip, target)) {
    const differing = new Set(await filesBetween(folder, dropped, now));
    for (const path of written) if (!differing.has(path)) written.delete(path);
  }
  await moveFiles(folder, now, await blend(folder, now, target, (path) => !written.has(path)));
}

/** Makes `tip` the item's base. Returns those of the run's own files that it has changed. */
async function goOnFrom(
  context: ItemContext,
  base: string,
  tip: string,
  agents: string[],
): Promise<string[]> {
  const { ledger, underway, workspace, source, emit } = context;
  const { start, stage, item } = underway;
  const folder = workspace.place.project;
  const theirs = new Set(await filesBetween(folder, base, tip));
  const staying = (await commitsBetween(folder, base, tip)).filter((id) => agents.includes(id));
  const committedWork = new Set(await filesOf(folder, staying));
  const { tree: piled = base, before = base } = start ?? {};
  const moved = {
    base: tip,
    tree: piled === base ? tip : await blend(folder, tip, piled, (path) => !theirs.has(path)),
    before: await blend(folder, tip, before, (path) => committedWork.has(path) || !theirs.has(path)),
  };
  ledger.note(underway, { start: moved });
  // The reviewer must not take their commits for the work.
  const file = stage.kind === 'preparing' ? undefined : treeFile(workspace.place, 'start', stage.loopId);
  const { whole, inScope } = file?.load() ?? {};
  if (whole) file?.save({ inScope, whole: { ...whole, commit: moved.before } });
  const short = (id: string) => id.slice(0, 7);
  const own =
    staying.length > 0
      ? ` So do the agent's own, whatever becomes of the story: ${listSome(staying.map(short), 5)}.`
      : '';
  const text = `The branch has moved to ${short(tip)}. Commits that are pushed or not the agent's stay, and ${item.id} goes on from there.${own}`;
  emit({ type: 'notice', text });

  const paths = [...source.paths, SETTINGS_PATH];
  const [old, now, ours] = [
    await filesAt(folder, base, paths),
    await filesAt(folder, tip, paths),
    ledger.files(),
  ];
  return paths.filter(
    (path) => !isDeepStrictEqual(now[path], old[path]) && !isDeepStrictEqual(now[path], ours[path]),
  );
}

async function commitsBetween(folder: string, from: string, to: string): Promise<string[]> {
  return (await git(folder, ['rev-list', `${from}..${to}`])).split('\n').filter(Boolean);
}

async function filesOf(folder: string, commits: string[]): Promise<string[]> {
  const args = [
    'diff-tree',
    '--stdin',
    '-r',
    '-z',
    '--root',
    '--no-commit-id',
    '--name-only',
    '--no-renames',
  ];
  return splitNul(await git(folder, args, { input: commits.map((id) => `${id}\n`).join('') }));
}
