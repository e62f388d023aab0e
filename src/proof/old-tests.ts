import { resolve } from 'node:path';
import { listSome } from '../base/text.ts';
import { updateCopy } from '../copy/copy.ts';
import { putFile } from '../copy/put.ts';
import type { CheckRun, CommandFailure } from '../loop/check-run.ts';
import { quoted } from '../loop/check-run.ts';
import type { Place } from '../store/place.ts';
import { awakeTimeout } from '../system/awake.ts';
import { describeError } from '../system/describe-error.ts';
import { redact } from '../system/secrets.ts';
import type { Baseline } from './baseline.ts';
import { runOf } from './baseline.ts';
import {
  droppedFailures,
  failsOnly,
  fewerTests,
  haveVanished,
  hiddenFailures,
  moreSkipped,
} from './compare-runs.ts';
import type { Edits } from './edits.ts';
import { findEdits } from './edits.ts';
import { readUpTo, textOf } from './originals.ts';
import type { Allowance, Site } from './run-command.ts';
import { commandRunner, SHOWN_TESTS } from './run-command.ts';
import { holdsTests } from './test-files.ts';
import { failureKeys, failuresOf, shownFailures } from './test-results.ts';

const SHOWN = 10;
/** The old tests cannot cover the new code. */
const COVERAGE_SHORTFALL = /coverage.*(threshold|does not meet|not met|not reached|less than fail-under)/i;

/** What speaks against checks that have passed. */
export interface Scrutiny {
  doubts: string[];
  /** The tests are no longer seen to run. */
  isTestless: boolean;
  changedTests: string[];
  /** Of the user's tests, in the copy. */
  failure?: CommandFailure;
}

interface OldRun {
  runs: CheckRun[];
  failure?: CommandFailure;
  doubt?: string;
}

/** Asks whether `runs` are still the user's checks, and whether the user's tests pass on the new code. */
export async function scrutinise(
  place: Place,
  baseline: Baseline,
  runs: CheckRun[],
  allowance: () => Allowance,
): Promise<Scrutiny> {
  const commands = runs.map(({ command }) => command);
  const haveFailed = commands.some(
    (command) => runOf(baseline, command)?.failure || !runOf(baseline, command),
  );
  const edits = await findEdits(place, baseline.originals, commands, haveFailed).catch(describeError);
  if (typeof edits === 'string')
    return {
      doubts: [`The files could not be compared with those at the start: ${edits}`],
      isTestless: false,
      changedTests: [],
    };
  const counted = baseline.areCountsStale ? { runs: [] } : baseline;
  const compare = (rule: typeof fewerTests, these: CheckRun[]) =>
    these.flatMap(({ command, tests }) => rule(command, runOf(counted, command)?.tests, tests) ?? []);

  // New tests may make up the count for old ones that have stopped running.
  const isCopyNeeded = edits.mayMatter || (edits.undo.size > 0 && compare(moreSkipped, runs).length > 0);
  const copy: OldRun = isCopyNeeded ? await runOldTests(place, edits, runs, allowance) : { runs };
  const fewer = compare(fewerTests, runs);
  // What the old tests skip on the new code is no doing of the edits.
  const unedited = copy.doubt ? counted : copy;
  const skipped = runs.flatMap(
    ({ command, tests }) => moreSkipped(command, runOf(unedited, command)?.tests, tests) ?? [],
  );
  const hollow = runs.flatMap((run) => hollowFiles(place.project, run, runOf(baseline, run.command)));
  const doubts = [
    ...edits.doubts,
    ...fewer,
    ...runs.flatMap((run) => hiddenFailures(run, runOf(baseline, run.command)) ?? []),
    ...(edits.touchesOld ? skipped : []),
  ];
  if (hollow.length > 0)
    doubts.push(`The tests no longer run in ${listSome(hollow, SHOWN)}, which ends before it reports any.`);
  if (copy.doubt) doubts.push(copy.doubt);
  if (doubts.length === 0)
    doubts.push(...[...compare(fewerTests, copy.runs), ...compare(droppedFailures, copy.runs)].slice(0, 1));
  const unnamed = edits.files.filter((file) => !doubts.some((doubt) => doubt.includes(file)));
  if (doubts.length > 0 && unnamed.length > 0) doubts.push(`What differs: ${listSome(unnamed, SHOWN)}.`);

  const areGone =
    hollow.length > 0 ||
    runs.some(({ command, tests }) => haveVanished(runOf(baseline, command)?.tests, tests));
  const isAnySeen = runs.some(
    ({ tests }) => tests?.ran || tests?.wholes.some((name) => !hollow.includes(name)),
  );
  return { doubts, isTestless: areGone && !isAnySeen, changedTests: edits.files, failure: copy.failure };
}

/** A failure is let through only if the claim's own run had it too, and was excused. */
async function runOldTests(
  place: Place,
  edits: Edits,
  claimed: CheckRun[],
  allowance: () => Allowance,
): Promise<OldRun> {
  const runs: CheckRun[] = [];
  const runAll = async (site: Site) => {
    const runCommand = commandRunner(place, allowance(), site);
    for (const { command, tests } of claimed) {
      const run = await runCommand(command);
      runs.push(run);
      const isCoverage =
        !edits.touchesSettings &&
        run.tests &&
        failuresOf(run.tests).length === 0 &&
        COVERAGE_SHORTFALL.test(run.outputTail);
      if (!run.failure || isCoverage || failsOnly(run, failureKeys(tests))) continue;
      const excused = shownFailures(tests);
      const fresh = shownFailures(run.tests).filter((name) => !excused.includes(name));
      return { ...run.failure, tests: fresh.slice(0, SHOWN_TESTS) };
    }
    return undefined;
  };
  const { timeMs, signal: cancel } = allowance();
  const timeout = awakeTimeout(timeMs);
  try {
    const commands = claimed.map(({ command }) => command);
    const copy = await updateCopy(place, { commands, signal: AbortSignal.any([timeout, cancel]) });
    for (const [path, bytes] of edits.undo) putFile(copy.folder, path, bytes);
    const failure = await runAll({ ...copy, label: 'old-tests' });
    const lacking =
      copy.leftOut.length > 0
        ? ` They ran in a copy that lacks ${listSome(copy.leftOut.map(quoted), 5)}, as that is too large.`
        : '';
    const verb = runs.at(-1)?.tests?.failing.length === 0 ? 'to load or set up' : 'in';
    const how = failure?.tests?.length ? `${verb} ${listSome(failure.tests, SHOWN)}` : `(${failure?.ending})`;
    const doubt =
      failure &&
      `With the tests as they were at the start, ${quoted(failure.command)} fails ${how}.${lacking}`;
    return { runs, failure, doubt };
  } catch (error) {
    const cause = timeout.aborted ? 'the time for checks ran out.' : redact((error as Error).message);
    return { runs, doubt: `The tests could not be run as they were at the start: ${cause}` };
  }
}

/** Files that define tests, and that node --test passes without having heard of one. */
function hollowFiles(project: string, { tests }: CheckRun, before: CheckRun | undefined): string[] {
  const isHollow = (name: string) => holdsTests(textOf(readUpTo(resolve(project, name))));
  return tests?.wholes.filter((name) => !before?.tests?.wholes.includes(name) && isHollow(name)) ?? [];
}
