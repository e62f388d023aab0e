import { listSome } from '../base/text.ts';
import type { CheckRun } from '../loop/check-run.ts';
import { missingProgramText, quoted } from '../loop/check-run.ts';
import type { Loop } from '../loop/loop.ts';
import { resumeCommand } from '../loop/what-next.ts';
import type { Place } from '../store/place.ts';
import { sideFile } from '../store/side-file.ts';
import { unlessGitFails } from '../system/git.ts';
import { hidesTheRest } from './compare-runs.ts';
import { versionAtStart } from './edits.ts';
import { makeupOf } from './makeup.ts';
import type { Originals } from './originals.ts';
import { dropUnusedCopies, keepOriginals } from './originals.ts';
import type { Allowance } from './run-command.ts';
import { commandRunner } from './run-command.ts';
import { shownFailures } from './test-results.ts';

/** How a loop's checks, and the files that they are made of, stood before its first change. */
export interface Baseline {
  version: 1;
  loopId: string;
  originals: Originals;
  runs: CheckRun[];
  /** Why a command that the loop began with has no run. */
  gap?: string;
  /** The user has changed tests since, so the runs tell what failed, and no longer how many tests there are. */
  areCountsStale?: boolean;
  /** While a run is stopped: the files as it left them. */
  atStop?: Originals;
}

/** Runs of the checks on one tree, by command, which the items of a queue share. */
export type KnownRuns = Map<string, Promise<CheckRun>>;

export interface BaselineRequest {
  /** `late`: work is under way, so a run would say nothing of the start. */
  timing: 'early' | 'late';
  allowance: Allowance;
  known?: KnownRuns;
}

const NO_NAMES = 'It names no test, so --allow-old-failures cannot excuse it.';
const STOPS_THERE =
  'It stops there, so --allow-old-failures cannot excuse it. Have it run every test (without --bail or -x; for cargo, with --no-fail-fast), and give each later command a --verify of its own.';
const STALE = 'You changed the tests or checks while the run was stopped, so test counts are not compared.';
const LATE = 'work was under way before it could be taken';

const baselineFile = (place: Place) => sideFile<Baseline>(place, 'baseline');

function save(place: Place, baseline: Baseline): Baseline {
  baselineFile(place).save(baseline);
  dropUnusedCopies(place, baseline.originals);
  return baseline;
}

/** The files are saved first, so that they are there if this process does not outlive the checks. */
export async function takeBaseline(place: Place, loop: Loop, request: BaselineRequest): Promise<Baseline> {
  const { timing, allowance, known = new Map() } = request;
  const { verify = [], no_baseline } = loop.options;
  if (timing === 'late') return loadBaseline(place, loop);
  const gap = no_baseline ? '--no-baseline was given' : 'its run did not finish';
  const baseline: Baseline = {
    version: 1,
    loopId: loop.id,
    originals: await keepOriginals(place, false),
    runs: [],
    gap,
  };
  if (no_baseline) return save(place, baseline);

  const isRunHere = verify.some((command) => !known.has(command));
  if (isRunHere) save(place, baseline);
  const run = commandRunner(place, allowance, { label: 'baseline' });
  for (const command of verify) {
    if (!known.has(command)) known.set(command, run(command));
    const result: CheckRun = await known.get(command);
    if (allowance.signal.aborted) known.delete(command);
    if (allowance.signal.aborted || result.failure?.failureClass === 'timeout') return save(place, baseline);
    baseline.runs.push(result);
    if (isRunHere) baselineFile(place).save(baseline);
  }
  // What the checks themselves write among the tests is no edit.
  const originals = isRunHere ? await keepOriginals(place, false) : baseline.originals;
  return save(place, { ...baseline, originals, gap: undefined });
}

/** A loop that has none gets the files of the last commit. */
export async function loadBaseline(place: Place, { id }: Loop): Promise<Baseline> {
  const stored = baselineFile(place).load();
  if (stored?.loopId === id) return stored;
  return save(place, {
    version: 1,
    loopId: id,
    originals: await keepOriginals(place, true),
    runs: [],
    gap: LATE,
  });
}

/** Makes the files as they are now the user's, where the work has been put on a newer commit. */
export async function moveBaseline(place: Place, loop: Loop, newer: CheckRun[]): Promise<void> {
  const baseline = await loadBaseline(place, loop);
  const runs = baseline.runs.map((run) => newer.find(({ command }) => command === run.command) ?? run);
  save(place, { ...baseline, runs, originals: await keepOriginals(place, false) });
}

/** Notes the files as a run leaves them, with its agent gone. */
export async function markStop(place: Place, loop: Loop): Promise<void> {
  const baseline = baselineFile(place).load();
  if (baseline?.loopId !== loop.id || loop.state.status === 'done') return;
  save(place, { ...baseline, atStop: await unlessGitFails(keepOriginals(place, false)) });
}

/** What has changed since `markStop` is the user's, and becomes an original. The agent's earlier edits do not. */
export async function acceptUsersChanges(place: Place, loop: Loop): Promise<void> {
  const stored = baselineFile(place).load();
  if (stored?.loopId !== loop.id || !stored.atStop) return;
  const { atStop, ...baseline } = stored;
  const now = await keepOriginals(place, false);
  for (const kind of ['tests', 'mixed', 'programs'] as const) {
    for (const path of Object.keys({ ...atStop[kind], ...now[kind] })) {
      const digest = now[kind][path];
      if (digest === atStop[kind][path]) continue;
      if (digest) baseline.originals[kind][path] = digest;
      else delete baseline.originals[kind][path];
      baseline.areCountsStale ||= kind !== 'programs';
    }
  }
  save(place, baseline);
}

export function runOf({ runs }: Pick<Baseline, 'runs'>, command: string): CheckRun | undefined {
  return runs.find((run) => run.command === command);
}

/** What the user and the agent are told at the start. `strict` are commands whose failures are never excused. */
export function baselineNotes(
  place: Place,
  baseline: Baseline,
  { options, run }: Loop,
  strict: string[],
): string[] {
  const { verify = [], allow_old_failures } = options;
  const notes = baseline.runs.flatMap(({ command, failure, tests }) => {
    if (!failure) return [];
    if (failure.missingProgram) return missingProgramText(failure);
    const names = shownFailures(tests);
    const said = `Before any change, ${quoted(command)} fails ${names.length > 0 ? `in ${listSome(names, 10)}` : `(${failure.ending})`}.`;
    const refused = `${said} "Done" is refused until it passes.`;
    if (strict.includes(command)) return refused;
    const makeup = makeupOf(command, versionAtStart(place, baseline.originals));
    const obstacle = names.length === 0 ? NO_NAMES : hidesTheRest(makeup, tests) && STOPS_THERE;
    if (obstacle) return allow_old_failures ? `${said} ${obstacle}` : refused;
    const resume = resumeCommand(run !== undefined);
    return allow_old_failures
      ? `${said} These may go on failing.`
      : `${refused} If that is beyond the task, the user can excuse it with \`${resume} --allow-old-failures\`.`;
  });
  const gap = gapNote(baseline, verify);
  if (gap) return [...notes, gap];
  return notes.length > 0
    ? notes
    : ['Every check passes before any change, so passing them proves nothing new.'];
}

export function gapNote(baseline: Baseline, commands: string[]): string | undefined {
  const without = commands.filter((command) => !runOf(baseline, command)).map(quoted);
  if (without.length === 0) return baseline.areCountsStale ? STALE : undefined;
  return `There is no baseline of ${listSome(without, 3)}, as ${baseline.gap ?? 'the check was added later'}: test counts are not compared, and no failure counts as old.`;
}
