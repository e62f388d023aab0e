import { minutesToMilliseconds } from 'date-fns/minutesToMilliseconds';
import { listSome } from '../base/text.ts';
import { type CheckRun, missingProgramText, quoted, sandboxRefusalText } from '../loop/check-run.ts';
import { checksOf, isDetected } from '../loop/checks.ts';
import type { Loop } from '../loop/loop.ts';
import { resumeCommand } from '../loop/next-step.ts';
import { pinnedSnapshots, pinSnapshots } from '../snapshot/prune.ts';
import { amendSnapshot } from '../snapshot/snapshot.ts';
import { openStore } from '../snapshot/store.ts';
import type { Place } from '../store/place.ts';
import { sideFile } from '../store/side-file.ts';
import { type BaselineV1, migrateBaseline, removeCopiesOfV1 } from './baseline-migration.ts';
import { definitionOf, mayBePart } from './check-definition.ts';
import { hidesTheRest } from './compare-runs.ts';
import { digestPrograms, keepOriginals, type Originals, readVersions } from './originals.ts';
import { type Allowance, commandRunner } from './run-command.ts';
import { inlineTests, isTestCode, isTestPath } from './test-files.ts';
import { shownFailures } from './test-results.ts';

/** How a loop's checks, and the files that they are made of, stood before its first change. */
export interface Baseline {
  version: 2;
  loopId: string;
  originals: Originals;
  runs: CheckRun[];
  /** Why a command that the loop began with has no run. */
  gap?: string;
  /** The originals are the last commit's files, so work may lie before them. */
  isLate?: boolean;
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
const BEYOND_THE_TASK = 'They may go on failing, if the agent names them as beyond the task.';
const STALE = 'You changed the tests or checks while the run was stopped, so test counts are not compared.';
const LATE = 'work was under way before it could be taken';

/** A detected check that takes longer is dropped. A claim may run it three times, and Kimi allows nine minutes. */
const SLOW_DETECTED_MS = { conversation: minutesToMilliseconds(3), run: minutesToMilliseconds(15) };

const baselineFile = (place: Place) =>
  sideFile<Baseline | (BaselineV1 & Omit<Baseline, keyof BaselineV1>)>(place, 'baseline');

async function load(place: Place, loopId: string): Promise<Baseline | undefined> {
  const stored = baselineFile(place).load();
  if (stored?.loopId !== loopId) return undefined;
  if (stored.version === 1) return save(place, await migrateBaseline(place, stored));
  const { snapshot } = stored.originals;
  if (!snapshot || pinnedSnapshots(await openStore(place), 'baseline').includes(snapshot)) return stored;
  // The user has deleted the checkpoints.
  return save(place, {
    ...stored,
    originals: await keepOriginals(place, true),
    isLate: true,
    atStop: undefined,
  });
}

async function save(place: Place, baseline: Baseline): Promise<Baseline> {
  // The stored one stays pinned too, in case we are killed before it is replaced.
  const old = baselineFile(place).load();
  const versions = [baseline.originals, baseline.atStop, old?.version === 2 ? old.originals : undefined];
  const snapshots = versions.flatMap((it) => it?.snapshot ?? []);
  pinSnapshots(await openStore(place), 'baseline', snapshots);
  baselineFile(place).save(baseline);
  removeCopiesOfV1(place);
  return baseline;
}

/** The files are saved first, so that they are there if this process does not outlive the checks. */
export async function takeBaseline(place: Place, loop: Loop, request: BaselineRequest): Promise<Baseline> {
  const { timing, allowance, known = new Map() } = request;
  const [checks, { no_baseline, check_timeout }] = [checksOf(loop), loop.options];
  if (timing === 'late') return loadBaseline(place, loop);
  const gap = no_baseline ? '--no-baseline was given' : 'its run did not finish';
  const baseline: Baseline = {
    version: 2,
    loopId: loop.id,
    originals: await keepOriginals(place, false),
    runs: [],
    gap,
  };
  if (no_baseline) return save(place, baseline);

  const isRunHere = checks.some((command) => !known.has(command));
  if (isRunHere) await save(place, baseline);
  const run = commandRunner(place, allowance, 'baseline');
  const detectedMs = check_timeout ? undefined : SLOW_DETECTED_MS[loop.run ? 'run' : 'conversation'];
  for (const command of checks) {
    const isOptional = isDetected(loop, command);
    if (!known.has(command)) known.set(command, run(command, isOptional ? detectedMs : undefined));
    const result: CheckRun = await known.get(command);
    if (allowance.signal.aborted) known.delete(command);
    const isTimeout = result.failure?.failureClass === 'timeout';
    if (allowance.signal.aborted || (isTimeout && !isOptional)) return save(place, baseline);
    baseline.runs.push(result);
    if (isRunHere) baselineFile(place).save(baseline);
  }
  // What the checks themselves write among the tests is no edit.
  const originals = isRunHere ? await keepOriginals(place, false) : baseline.originals;
  return save(place, { ...baseline, originals, gap: undefined });
}

/** A loop that has none gets the files of the last commit. */
export async function loadBaseline(place: Place, { id }: Loop): Promise<Baseline> {
  const stored = await load(place, id);
  if (stored) return stored;
  return save(place, {
    version: 2,
    loopId: id,
    originals: await keepOriginals(place, true),
    runs: [],
    gap: LATE,
    isLate: true,
  });
}

/** Makes the files as they are now the user's, where the work has been put on a newer commit. */
export async function moveBaseline(place: Place, loop: Loop, newer: CheckRun[]): Promise<void> {
  const baseline = await loadBaseline(place, loop);
  const runs = baseline.runs.map((run) => newer.find(({ command }) => command === run.command) ?? run);
  await save(place, { ...baseline, runs, originals: await keepOriginals(place, false) });
}

/** Notes the files as a run leaves them, with its agent gone. */
export async function markStop(place: Place, loop: Loop): Promise<void> {
  const baseline = loop.state.status === 'done' ? undefined : await load(place, loop.id);
  if (baseline)
    await save(place, { ...baseline, atStop: await keepOriginals(place, false).catch(() => undefined) });
}

/** What has changed since `markStop` is the user's, and becomes an original. The agent's earlier edits do not. */
export async function acceptUsersChanges(place: Place, loop: Loop): Promise<void> {
  const stored = await load(place, loop.id);
  if (!stored?.atStop) return;
  const { atStop, originals, ...rest } = stored;
  const programs = { ...originals.programs };
  const installed = digestPrograms(place.project);
  for (const path of Object.keys(installed)) {
    if (installed[path] !== atStop.programs[path]) programs[path] = installed[path] ?? '';
  }
  if (!originals.snapshot)
    return void (await save(place, { ...rest, originals: { ...originals, programs } }));

  const { changes, before, now } = await readVersions(place, atStop);
  const edits = new Map(changes.map(({ name, after }) => [name, after]));
  const snapshot = await amendSnapshot(await openStore(place), originals.snapshot, edits);
  const hasTests = (text: string) => isTestCode(text) || inlineTests(text) !== '';
  const areCountsStale =
    rest.areCountsStale ||
    changes.some(
      ({ path }) =>
        isTestPath(path) || mayBePart(path) || hasTests(before.read(path)) || hasTests(now.read(path)),
    );
  await save(place, { ...rest, areCountsStale, originals: { snapshot, programs } });
}

export function runOf({ runs }: Pick<Baseline, 'runs'>, command: string): CheckRun | undefined {
  return runs.find((run) => run.command === command);
}

/** What the user and the agent are told at the start. `strict` are commands whose failures are never excused. */
export async function baselineNotes(
  place: Place,
  baseline: Baseline,
  loop: Loop,
  strict: string[],
): Promise<string[]> {
  const [checks, { allow_old_failures }] = [checksOf(loop), loop.options];
  if (checks.length === 0) return [];
  const runs = baseline.runs.filter(({ command }) => checks.includes(command));
  const hasFailed = runs.some(({ failure }) => failure);
  const files = hasFailed ? (await readVersions(place, baseline.originals)).before : undefined;
  const notes = runs.flatMap(({ command, failure, tests }) => {
    if (!failure || !files) return [];
    if (failure.missingProgram) return missingProgramText(failure);
    const names = shownFailures(tests);
    const cause = failure.sandboxRefusal ? ` ${sandboxRefusalText(failure.sandboxRefusal)}.` : '';
    const said = `Before any change, ${quoted(command)} fails ${names.length > 0 ? `in ${listSome(names, 10)}` : `(${failure.ending})`}.${cause}`;
    if (isDetected(loop, command)) return `${said} ${BEYOND_THE_TASK}`;
    const refused = `${said} "Done" is refused until it passes.`;
    if (strict.includes(command)) return refused;
    const definition = definitionOf(command, files);
    const obstacle = names.length === 0 ? NO_NAMES : hidesTheRest(definition, tests) && STOPS_THERE;
    if (obstacle) return allow_old_failures ? `${said} ${obstacle}` : refused;
    const resume = resumeCommand(loop.run !== undefined);
    return allow_old_failures
      ? `${said} These may go on failing.`
      : `${refused} If that is beyond the task, the user can excuse it with \`${resume} --allow-old-failures\`.`;
  });
  const gap = gapNote(baseline, checks);
  if (gap) return [...notes, gap];
  // It warns those who took their own checks for a measure of the task.
  return notes.length > 0 || !loop.options.verify?.length
    ? notes
    : ['Every check passes before any change, so only a new test can show the work.'];
}

export function gapNote(baseline: Baseline, commands: string[]): string | undefined {
  if ('problem' in baseline.originals)
    return `The files could not be noted at the start, so changes to the tests are not seen. ${baseline.originals.problem}`;
  const without = commands.filter((command) => !runOf(baseline, command)).map(quoted);
  if (without.length === 0) return baseline.areCountsStale ? STALE : undefined;
  return `There is no baseline of ${listSome(without, 3)}, as ${baseline.gap ?? 'the check was added later'}: test counts are not compared, and no failure counts as old.`;
}
