import { lstatSync } from 'node:fs';
import { join } from 'node:path';
import { RalphError } from '../base/error.ts';
import { listSome } from '../base/text.ts';
import { attempt } from '../system/files.ts';
import { askGit, git } from '../system/git.ts';
import { heedUser } from './checkout.ts';
import type { QueueContext } from './queue-run.ts';
import { blend, differences, headOf, layoutOf, unstage } from './repository.ts';
import { pathsOf } from './standing.ts';

/** The user's uncommitted files stand where an item's work must go. No agent can put that right. */
export class InTheWay extends RalphError {}

/**
 * Moves the project's checkout and branch from `tip` to its child `commit`, unless the branch has moved.
 * The work goes first, the branch next and the tick last, so that a failure leaves no tick without its work.
 */
export async function advanceCheckout(context: QueueContext, commit: string, tip: string): Promise<boolean> {
  const { place, source } = context;
  const { top, prefix } = await layoutOf(place.project);
  const standing = await heedUser(context);
  if (standing?.tip !== tip) return false;

  const own = source.paths.map((path) => prefix + path);
  const work = await blend(top, tip, commit, (path) => !own.includes(path));
  const changes = await differences(top, tip, work);
  const [dirty, changed] = [new Set(pathsOf(standing.changes)), new Set(changes.map(({ path }) => path))];
  // Git takes the liberty of writing over ignored files, and over one that stands where a folder must go.
  const ignoredFolders = standing.ignored.filter((path) => path.endsWith('/'));
  const isTaken = (path: string): boolean => {
    const stats = attempt(() => lstatSync(join(top, path)));
    if (stats)
      return (
        !stats.isDirectory() ||
        standing.ignored.some((it) => it.startsWith(`${path}/`)) ||
        ignoredFolders.some((it) => path.startsWith(it))
      );
    return [...path.matchAll(/\//g)]
      .map(({ index }) => path.slice(0, index))
      .some(
        (parent) =>
          !changed.has(parent) && attempt(() => lstatSync(join(top, parent)))?.isDirectory() === false,
      );
  };
  const inTheWay = changes.filter(
    ({ path, oldMode }) => dirty.has(path) || (Number(oldMode) === 0 && isTaken(path)),
  );
  if (inTheWay.length > 0) {
    const files = listSome(
      inTheWay.map(({ path }) => path),
      10,
    );
    throw new InTheWay(
      `It passed, but would write over what you have not committed: ${files}. Commit or move that.`,
    );
  }

  await askGit(top, ['update-index', '-q', '--refresh']);
  await git(top, ['read-tree', '-m', '-u', tip, work]);
  try {
    await git(top, ['update-ref', '-m', 'omk-ralph: land a story', 'HEAD', commit, tip]);
  } catch (error) {
    if ((await headOf(top)) === tip) await git(top, ['read-tree', '-m', '-u', work, tip]);
    throw error;
  }
  await unstage(place.project, source.paths);
  return true;
}
