import { listSome } from '../base/text.ts';
import { git, runGit } from '../system/git.ts';
import type { Move } from './moves.ts';
import type { ItemContext } from './queue-run.ts';
import {
  blend,
  commitsBetween,
  filesBetween,
  filesOf,
  fromTop,
  moveFiles,
  snapshot,
  withIndex,
} from './repository.ts';
import { keepInReserve } from './reserve.ts';
import { pathsOf, type Standing } from './standing.ts';

/** Makes the files those of the commit that the agent has left behind, with the agent's own changes on top. */
export async function bringBack(
  context: ItemContext,
  { tip, changes }: Standing,
  move: Extract<Move, { kind: 'astray' }>,
) {
  const { target, origin, agents } = move;
  const folder = context.workspace.place.project;
  const now = await snapshot(folder, tip, pathsOf(changes));
  const written = new Set([...pathsOf(changes), ...(await filesOf(folder, agents))]);
  // A reset or an amend makes what the dropped commits did look like the agent's.
  for (const dropped of await commitsBetween(folder, tip, target)) {
    const differing = new Set(await filesBetween(folder, dropped, now));
    for (const path of written) if (!differing.has(path)) written.delete(path);
  }
  const contested = new Set((await filesBetween(folder, origin, target)).filter((path) => written.has(path)));
  // The guarded files are put right from the run's own copy.
  const guarded = await fromTop(folder, Object.keys(context.ledger.files()));
  for (const path of guarded) contested.delete(path);
  const isTargets = (path: string) => !guarded.includes(path) && (!written.has(path) || contested.has(path));
  let tree = await blend(folder, now, target, isTargets);
  const clashing: string[] = [];
  for (const path of contested) {
    const merged = await withChange(folder, tree, { from: origin, to: now, path });
    if (merged) tree = merged;
    else clashing.push(path);
  }
  await keepInReserve(
    context,
    tip,
    clashing,
    `The agent's changes to ${listSome(clashing, 10)} do not fit the branch`,
  );
  await moveFiles(folder, now, tree);
}

/** `tree` with the change to one file merged in. Nothing after a conflict. */
export function withChange(
  folder: string,
  tree: string,
  { from, to, path }: Record<'from' | 'to' | 'path', string>,
) {
  return withIndex(folder, tree, async (top, env) => {
    const diff = [
      '--literal-pathspecs',
      'diff-tree',
      '-r',
      '--patch',
      '--binary',
      '--full-index',
      from,
      to,
      '--',
      path,
    ];
    const input = Buffer.from(await git(top, diff, { encoding: 'latin1' }), 'latin1');
    const applied =
      input.length === 0 ||
      (await runGit(top, ['apply', '--cached', '--3way'], { env, input })).kind === 'ok';
    return applied ? (await git(top, ['write-tree'], { env })).trim() : undefined;
  });
}
