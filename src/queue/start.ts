import { existsSync } from 'node:fs';
import { RalphError } from '../base/error.ts';
import { SETTINGS_PATH } from '../base/paths.ts';
import { listSome } from '../base/text.ts';
import {
  type Ledger,
  loadLedger,
  type QueueRequest,
  refuseOverQueue,
  type Underway,
  updateLedger,
} from '../store/ledger.ts';
import type { Place } from '../store/place.ts';
import { readLoop } from '../store/transaction.ts';
import { askGit, git, objectId } from '../system/git.ts';
import { digestOf } from '../system/project-files.ts';
import { readFiles, runningWith } from './guarded-files.ts';
import { putAway } from './park.ts';
import type { QueueContext } from './queue-run.ts';
import {
  branchOf,
  dirtyFiles,
  filesBetween,
  headOf,
  holdsFile,
  ignoredFiles,
  snapshot,
} from './repository.ts';
import type { Listing } from './source.ts';

/** Takes the project for a run through a queue, and opens its ledger. */
export async function startQueue(
  context: QueueContext,
  request: QueueRequest,
  isResume: boolean,
): Promise<void> {
  const { place, source, delivery, ledger } = context;
  const { project } = place;
  const files = () => readFiles(project, [...source.paths, SETTINGS_PATH]);
  await delivery.check(project);
  const last = loadLedger(place);
  const isSameQueue = last?.request.queue.backlog === request.queue.backlog;
  const goesOn = isSameQueue && last?.stage.kind !== 'finished' ? last : undefined;
  const isInGit = (await headOf(project)) !== undefined;
  if (isInGit) {
    const { open, branch } = source.list(files());
    const isContinued = delivery.pilesUp || goesOn?.underway.some((it) => canGoOn(place, open, it));
    await refuseDirt(context, goesOn, isContinued ? (isResume ? 'taken' : 'offered') : 'refused');
    if (branch) await switchTo(project, branch, source.name);
  }

  context.branch = await branchOf(project);
  const spared = isInGit ? [...new Set([...(goesOn?.spared ?? []), ...(await ignoredFiles(project))])] : [];
  updateLedger(place, (stored) => {
    refuseOverQueue(stored);
    const open = new Map(source.list(files()).open.map(({ item }) => [item.id, item]));
    const isAsParked = ({ id, digest }: Ledger['parked'][number]) =>
      open.has(id) && (!digest || digest === digestOf(open.get(id)));
    return {
      version: 2,
      name: source.name,
      request,
      stage: runningWith(files()),
      branch: context.branch,
      passed: goesOn?.passed.filter(({ id }) => !open.has(id)) ?? [],
      // An item that has changed since, as a ticket does with each comment, is worth another try.
      parked: (isResume && goesOn?.parked.filter(isAsParked)) || [],
      spared,
      underway: goesOn?.underway ?? [],
      isAfterDue: stored?.isAfterDue,
    };
  });

  // Work on an item that will not go on must not end up in the next one's commit.
  for (const underway of ledger.read().underway.filter((it) => !canGoOn(place, ledger.list().open, it))) {
    // The user may have committed since.
    const base = delivery.pilesUp ? undefined : await headOf(project);
    await putAway(
      context,
      { ...underway, start: base ? { base, tree: base } : undefined },
      'It was left unfinished.',
    );
  }
}

function canGoOn(place: Place, open: Listing['open'], { item, stage }: Underway): boolean {
  const loopId = existsSync(place.stateFile) && readLoop(place).record?.id;
  const isAtWork = (stage.kind === 'working' || stage.kind === 'committing') && stage.loopId === loopId;
  return isAtWork && open.some((it) => it.isReady && it.item.id === item.id);
}

/** What an unfinished run left in the tree is its own. `additions` says what becomes of the user's changes since. */
async function refuseDirt(
  { place, source }: QueueContext,
  goesOn: Ledger | undefined,
  additions: 'taken' | 'offered' | 'refused',
): Promise<void> {
  const folder = place.project;
  let dirty = await dirtyFiles({ folder, ownFiles: source.paths, spared: goesOn?.spared ?? [] });
  const left = goesOn?.stage.kind === 'stopped' && goesOn.stage.leftTree;
  if (left && dirty.length > 0) {
    const changedSince = new Set(
      additions === 'taken' ? [] : await filesBetween(folder, left, await snapshot(folder, dirty)),
    );
    dirty = dirty.filter((path) => changedSince.has(path));
  }
  if (dirty.length === 0) return;
  const other =
    left && additions === 'offered'
      ? ', or use `omk-ralph run --resume` to make them part of the unfinished story'
      : '';
  throw new RalphError(
    'refused',
    `There are uncommitted changes: ${listSome(dirty, 10)}. Commit or stash them${other}.`,
  );
}

/** `needed` is a file that the branch must have, if this one has it. */
async function switchTo(folder: string, name: string, needed: string): Promise<void> {
  const ref = `refs/heads/${name}`;
  if ((await branchOf(folder)) === ref) return;
  if (name.startsWith('-') || (await askGit(folder, ['check-ref-format', ref])) === undefined) {
    throw new RalphError(
      'usage',
      `branchName ${JSON.stringify(name)} is not a name that git accepts. Correct it.`,
    );
  }
  const exists = await objectId(folder, ref);
  if (exists && (await holdsFile(folder, 'HEAD', needed)) && !(await holdsFile(folder, ref, needed))) {
    throw new RalphError(
      'refused',
      `branchName is ${name}, and that branch has no ${needed}. Merge this branch into it, or choose another name.`,
    );
  }
  await git(folder, ['switch', '--quiet', ...(exists ? [] : ['--create']), name]);
}
