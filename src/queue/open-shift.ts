import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { durationMs } from '../base/duration.ts';
import { RalphError } from '../base/error.ts';
import { SETTINGS_PATH } from '../base/paths.ts';
import type { Emit } from '../run/events.ts';
import { loadLedger, type QueueRequest, refuseOverQueue, updateLedger } from '../store/ledger.ts';
import type { Place } from '../store/place.ts';
import { loadSettings } from '../store/settings-file.ts';
import { git } from '../system/git.ts';
import { branchOf, headOf, ignoredFiles, switchTo } from '../system/repository.ts';
import { keepBooks } from './books.ts';
import { pack, readFiles } from './guarded-files.ts';
import { canGoOn, dropLeftovers, refuseDirt } from './leftovers.ts';
import { oneAtATime, type Shift } from './shift.ts';
import type { Source } from './source.ts';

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
