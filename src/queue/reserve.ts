import { git } from '../system/git.ts';
import type { ItemContext } from './queue-run.ts';
import { commitTree, snapshot } from './repository.ts';

/** Keeps `paths` as they are where no branch is wanted, and says so after `why`. */
export async function keepInReserve(
  context: ItemContext,
  tip: string,
  paths: string[],
  why: string,
): Promise<undefined> {
  const folder = context.workspace.place.project;
  if (paths.length === 0) return;
  const commit = await commitTree(folder, await snapshot(folder, tip, paths), tip, why);
  context.emit({ type: 'notice', text: `${why}. A copy is kept in ${await reserve(folder, commit)}.` });
}

/** Keeps a commit from ever being pruned, under a ref that no list of branches shows. */
export async function reserve(folder: string, commit: string): Promise<string> {
  const ref = `refs/omk-ralph/${commit.slice(0, 12)}`;
  await git(folder, ['update-ref', ref, commit]);
  return ref;
}
