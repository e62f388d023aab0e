import { existsSync } from 'node:fs';
import { RalphError } from '../base/error.ts';
import { listSome } from '../base/text.ts';
import type { Ledger, Underway } from '../store/ledger.ts';
import type { Place } from '../store/place.ts';
import { loadSettings } from '../store/settings-file.ts';
import { readLoop } from '../store/transaction.ts';
import { stoppedBy } from './checkout.ts';
import { requireGitWithHooks } from './git-hooks.ts';
import { readFiles } from './guarded-files.ts';
import { commandTimeoutMs, type QueueContext } from './queue-run.ts';
import { filesBetween, isAncestor, snapshot, switchArguments } from './repository.ts';
import type { QueueLaunch } from './run-queue.ts';
import type { Listing } from './source.ts';
import { branchName, pathsOf, readStanding, type Standing } from './standing.ts';
import { countedChanges } from './work-files.ts';

/** `last` is the ledger of the run before, and `goesOn` the same if this run continues it. */
type Earlier = Record<'last' | 'goesOn', Ledger | undefined>;

/** Sees that the checkout is fit to begin on, and goes to the source's branch. */
export async function takeCheckout(
  context: QueueContext,
  launch: QueueLaunch,
  earlier: Earlier,
  signal: AbortSignal,
) {
  const { place, source, delivery } = context;
  const { project } = place;
  const { goesOn } = earlier;
  const standing = await readStanding(project, source.paths);
  if (standing.unfinished)
    throw new RalphError(
      `The checkout is in the middle of ${standing.unfinished}. Finish or abort that first.`,
    );
  const { open, branch } = source.list(readFiles(project, source.paths));
  const target = branch ? `refs/heads/${branch}` : standing.branch;
  const base = goesOn?.underway[0]?.start?.base;
  if (base && target !== goesOn?.branch && !(await isAncestor(project, base, standing.tip))) {
    const hasWork = countedChanges(standing.changes, goesOn).length > 0;
    if (launch.isResume || hasWork)
      throw stoppedBy(`has left ${branchName(goesOn.branch)}, where a story is unfinished`, 'Switch back');
  }
  const isContinued = delivery.pilesUp || goesOn?.underway.some((it) => canGoOn(place, open, it));
  // Unfinished work in the checkout is about to be parked, and the user's must not go with it.
  if (context.isInPlace || goesOn?.underway.length)
    await refuseDirt(
      context,
      standing,
      earlier,
      isContinued && context.isInPlace ? (launch.isResume ? 'taken' : 'offered') : 'refused',
    );
  if (!branch || target === standing.branch) return standing;
  const timeMs = commandTimeoutMs({
    options: { ...loadSettings(place), ...launch.request.flags },
    request: launch.request,
  });
  await requireGitWithHooks(project, await switchArguments(project, branch, source.name), { timeMs, signal });
  return readStanding(project, source.paths);
}

/** Whether an item that was cut off can go on from its work in the checkout. */
export function canGoOn(place: Place, open: Listing['open'], { item, stage }: Underway): boolean {
  const loopId = existsSync(place.stateFile) && readLoop(place).record?.id;
  const isAtWork = (stage.kind === 'working' || stage.kind === 'committing') && stage.loopId === loopId;
  return isAtWork && open.some((it) => it.isReady && it.item.id === item.id);
}

/** What becomes of the user's changes to the work of an unfinished run. */
type Additions = 'taken' | 'offered' | 'refused';

/** What an unfinished run left in the tree is its own. */
async function refuseDirt(
  context: QueueContext,
  standing: Standing,
  { last, goesOn }: Earlier,
  additions: Additions,
) {
  const folder = context.place.project;
  let dirty = pathsOf(countedChanges(standing.changes, { spared: goesOn?.spared, leftOut: last?.leftOut }));
  // Without commits, even a run that has finished leaves its work there.
  const { stage } = (context.delivery.pilesUp ? last : goesOn) ?? {};
  const left = stage?.kind !== 'running' && stage?.leftTree;
  if (left && dirty.length > 0) {
    const changed = new Set(await filesBetween(folder, left, await snapshot(folder, standing.tip, dirty)));
    dirty = dirty.filter((path) => changed.has(path));
  }
  if (dirty.length === 0) return;
  const files = listSome(dirty, 10);
  if (left && additions === 'taken')
    return context.emit({ type: 'notice', text: `Taken as part of the unfinished work: ${files}.` });
  const other =
    left && additions === 'offered'
      ? ', or use `omk-ralph run --resume` to make them part of the unfinished story'
      : context.isInPlace && !context.delivery.pilesUp && !goesOn?.underway.length
        ? ', or add --worktree to leave them as they are'
        : '';
  throw new RalphError(`There are uncommitted changes: ${files}. Commit or stash them${other}.`);
}
