import { existsSync, lstatSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { RalphError } from '../base/error.ts';
import { listSome } from '../base/text.ts';
import type { Underway } from '../store/ledger.ts';
import { attempt } from '../system/files.ts';
import { askGit, git, runGit } from '../system/git.ts';
import { heedUser, isSourceWhole, stoppedBy } from './checkout.ts';
import type { QueueContext } from './queue-run.ts';
import {
  blend,
  differences,
  filesBetween,
  fromTop,
  layoutOf,
  moveFiles,
  snapshot,
  unstage,
} from './repository.ts';
import { parentsOf, pathsOf, type Standing } from './standing.ts';

const PATIENCE_MS = 30_000;
const POLL_MS = 200;

/** The user's uncommitted files stand where an item's work must go. No agent can put that right. */
export class InTheWay extends RalphError {
  constructor(files: string[]) {
    super(
      `It passed, but would write over what you have not committed: ${listSome(files, 10)}. Commit or move that.`,
    );
  }
}

/** Waits a while for a git command of the user's to end, or for an edit of the backlog to be finished. */
export async function waitForUser(context: QueueContext, signal: AbortSignal): Promise<void> {
  const lock = join((await layoutOf(context.place.project)).gitFolder, 'index.lock');
  for (
    let waitedMs = 0;
    waitedMs < PATIENCE_MS && (existsSync(lock) || !isSourceWhole(context));
    waitedMs += POLL_MS
  )
    await sleep(POLL_MS, undefined, { signal });
  if (existsSync(lock))
    throw stoppedBy(`is locked by ${lock}`, 'End the git command that holds it, or remove it');
}

/**
 * Moves the project's checkout and branch to `commit`, unless the branch has left the item's base.
 * The work goes first, the branch next and the tick last, so that a failure leaves no tick without its work.
 */
export async function advanceCheckout(
  context: QueueContext,
  underway: Underway,
  commit: string,
  signal: AbortSignal,
) {
  const { place, source, ledger } = context;
  const { top } = await layoutOf(place.project);
  await waitForUser(context, signal);
  const standing = await heedUser(context);
  if (!standing || standing.tip !== underway.start?.base) return false;
  const { tip } = standing;
  const own = await fromTop(place.project, source.paths);
  const landing = await blend(top, tip, commit, (path) => !own.includes(path));
  const inTheWay = await filesInTheWay(top, standing, landing);
  if (inTheWay.length > 0) throw new InTheWay(inTheWay);

  ledger.note(underway, { landing });
  await askGit(top, ['update-index', '-q', '--refresh']);
  const moved = await runGit(top, ['read-tree', '-m', '-u', tip, landing]);
  if (moved.kind !== 'ok') {
    // Git has then changed nothing. `git status` does not show such an edit under skip-worktree.
    const edited = /'(.*)' (not uptodate|would be overwritten)/.exec(moved.said)?.[1];
    if (edited) ledger.note(underway, { landing: undefined });
    throw edited ? new InTheWay([edited]) : moved.error;
  }
  await git(top, ['update-ref', '-m', 'omk-ralph: land a story', 'HEAD', commit, tip]);
  await unstage(place.project, source.paths);
  return true;
}

/** Takes out of the project's checkout whatever a landing that was cut off has put there, and nobody has changed since. */
export async function undoLanding({ place }: QueueContext, { start, landing }: Underway, { tip }: Standing) {
  if (!start || !landing) return;
  const { top } = await layoutOf(place.project);
  const paths = await filesBetween(top, start.base, landing);
  const now = await snapshot(top, tip, paths);
  const edited = new Set(await filesBetween(top, landing, now));
  const ours = new Set(paths.filter((path) => !edited.has(path) || !existsSync(join(top, path))));
  if (ours.size === 0) return;
  await moveFiles(top, now, await blend(top, now, tip, (path) => ours.has(path)));
  await unstage(top, [...ours]);
}

/** Git itself takes the liberty of writing over ignored files, and over one that stands where a folder must go. */
async function filesInTheWay(
  top: string,
  { tip, changes, ignored }: Standing,
  tree: string,
): Promise<string[]> {
  const coming = await differences(top, tip, tree);
  const [dirty, replaced] = [new Set(pathsOf(changes)), new Set(coming.map(({ path }) => path))];
  const isFolder = (path: string) => attempt(() => lstatSync(join(top, path)))?.isDirectory();
  const isTaken = (path: string): boolean => {
    const found = isFolder(path);
    if (found)
      return [...dirty, ...ignored].some(
        (it) => it.startsWith(`${path}/`) || (it.endsWith('/') && path.startsWith(it)),
      );
    return (
      found === false || parentsOf(path).some((parent) => !replaced.has(parent) && isFolder(parent) === false)
    );
  };
  return coming.flatMap(({ path, oldMode }) =>
    dirty.has(path) || (Number(oldMode) === 0 && isTaken(path)) ? path : [],
  );
}
