import { existsSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { git } from '../checks/git.ts';
import { durationMs } from '../loop/duration.ts';
import { RalphError } from '../loop/error.ts';
import { SETTINGS_PATH } from '../loop/paths.ts';
import { listSome } from '../loop/text.ts';
import type { Emit } from '../run/events.ts';
import { listIfPresent } from '../store/files.ts';
import {
  type Ledger,
  loadLedger,
  type QueueRequest,
  refuseOverQueue,
  type Underway,
  updateLedger,
} from '../store/ledger.ts';
import type { Place } from '../store/place.ts';
import { loadRecord } from '../store/record-file.ts';
import { loadSettings } from '../store/settings-file.ts';
import { keepBooks } from './books.ts';
import { pack, readFiles } from './guarded-files.ts';
import { parkWork } from './put-down.ts';
import {
  branchOf,
  dirtyFiles,
  filesBetween,
  headOf,
  ignoredFiles,
  rewind,
  snapshot,
  switchTo,
} from './repository.ts';
import { checkoutOf, oneAtATime, type Shift } from './shift.ts';
import type { Files, Source } from './source.ts';
import { removeWorktree, worktreePath } from './worktrees.ts';

/** Takes the project for a run through a queue. */
export function openShift(
  place: Place,
  source: Source,
  request: QueueRequest,
  isResume: boolean,
  emit: Emit,
): Shift {
  const { project } = place;
  const books = keepBooks(place, source, emit);
  const paths = [...source.paths, SETTINGS_PATH];
  checkRepository(project, request);
  const last = loadLedger(place);
  const goesOn =
    last && !last.isFinished && last.request.queue.backlog === request.queue.backlog ? last : undefined;
  const isContinued =
    !request.queue.commit || goesOn?.underway.some(canGoOn(place, source, readFiles(project, paths)));
  refuseDirt(place, source, goesOn, isContinued ? (isResume ? 'taken' : 'offered') : 'refused');
  const name = source.branch(readFiles(project, paths));
  if (name && headOf(project)) switchTo(project, name, source.name);

  const branch = branchOf(project);
  const spared = headOf(project) ? [...new Set([...(goesOn?.spared ?? []), ...ignoredFiles(project)])] : [];
  const options = { ...loadSettings(place), ...request.flags };
  updateLedger(place, (stored) => {
    refuseOverQueue(stored);
    const files = readFiles(project, paths);
    const open = new Set(source.open(files).map(({ id }) => id));
    return {
      version: 1,
      request,
      pid: process.pid,
      branch,
      files: pack(files),
      isFinished: false,
      passed: goesOn?.passed.filter(({ id }) => !open.has(id)) ?? [],
      parked: (isResume && !source.remote && goesOn?.parked) || [],
      spared,
      underway: goesOn?.underway ?? [],
      isAfterDue: stored?.isAfterDue,
    };
  });
  const deadlineMs = options.max_time ? Date.now() + durationMs(options.max_time) : Number.POSITIVE_INFINITY;
  const shift = { place, source, request, options, books, emit, branch, deadlineMs, inTurn: oneAtATime() };
  dropLeftovers(shift);
  return shift;
}

/** Work on an item that will not go on must not end up in the next one's commit. */
function dropLeftovers(shift: Shift): void {
  const { place, source, books, request } = shift;
  const goesOn = canGoOn(place, source, books.files());
  for (const underway of books.read().underway.filter((it) => !goesOn(it))) {
    // The user may have committed since.
    const base = request.queue.commit ? headOf(place.project) : undefined;
    putAway(shift, { ...underway, base, startTree: base }, 'It was left unfinished.');
  }
}

function canGoOn(place: Place, source: Source, files: Files): (underway: Underway) => boolean {
  const loopId = existsSync(place.stateFile) && loadRecord(place)?.id;
  return (underway) =>
    !underway.hasPulledCord &&
    underway.loopId === loopId &&
    source.open(files).some(({ id, isReady }) => isReady && id === underway.item.id);
}

function putAway(shift: Parameters<typeof parkWork>[0], underway: Underway, reason: string): void {
  const { item } = underway;
  const branch = parkWork(shift, underway, reason);
  shift.books.putDown(item);
  if (branch)
    shift.emit({ type: 'notice', text: `The unfinished work on ${item.id} is on the branch ${branch}.` });
}

/** Leaves the project so that the user can look at it, and the next run can go on. */
export function closeShift(
  shift: Pick<Shift, 'place' | 'source' | 'books' | 'emit' | 'branch'>,
  how: 'finished' | 'stopped',
  usersFiles: string[] = [],
): void {
  const { place, books } = shift;
  const { project } = place;
  for (const underway of books.read().underway) {
    const { worktree, base } = underway;
    if (worktree) putAway(shift, underway, 'The run was stopped.');
    else if (base) rewind(project, shift.branch, base);
  }
  const worktrees = dirname(worktreePath(place, ''));
  for (const name of listIfPresent(worktrees)) removeWorktree(place, join(worktrees, name));
  books.guard();
  const checkout = checkoutOf(shift, project);
  const runsOwn = () => dirtyFiles(checkout).filter((path) => !usersFiles.includes(path));
  const leftTree = how === 'stopped' && headOf(project) ? snapshot(checkout, runsOwn()) : undefined;
  books.change((ledger) => {
    const hasOwnWork = ledger.underway.length > 0 || !ledger.request.queue.commit;
    Object.assign(ledger, {
      pid: undefined,
      files: undefined,
      lastLoopId: loadRecord(place)?.id,
      isFinished: how === 'finished',
      leftTree: hasOwnWork ? leftTree : undefined,
    });
  });
}

function checkRepository(project: string, { queue }: QueueRequest): void {
  if (!queue.commit) return;
  if (!headOf(project)) {
    const step = existsSync(join(project, '.git'))
      ? 'Make a first commit'
      : 'Run `git init` and make a first commit';
    throw new RalphError('refused', `There is no git commit here to build on. ${step}, or use --no-commit.`);
  }
  if (git(project, ['var', 'GIT_COMMITTER_IDENT']) === undefined) {
    throw new RalphError(
      'refused',
      'Git has no name to commit under. Set user.name and user.email with `git config`.',
    );
  }
}

/** What an unfinished run left in the tree is its own. `additions` says what becomes of the user's changes since. */
function refuseDirt(
  place: Place,
  source: Source,
  goesOn: Ledger | undefined,
  additions: 'taken' | 'offered' | 'refused',
): void {
  const folder = place.project;
  if (!headOf(folder)) return;
  const checkout = { folder, ownFiles: source.paths, spared: goesOn?.spared ?? [] };
  let dirty = dirtyFiles(checkout);
  const left = goesOn?.leftTree;
  if (left && dirty.length > 0) {
    const changedSince = new Set(additions === 'taken' ? [] : filesBetween(folder, left, snapshot(checkout)));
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
