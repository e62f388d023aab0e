import { resolve } from 'node:path';
import { listSome } from '../base/text.ts';
import { type CheckRun, type CommandFailure, quoted } from '../loop/check-run.ts';
import { runOf } from './baseline.ts';
import {
  droppedFailures,
  failsForWantOfTests,
  failsOnly,
  fewerTests,
  haveVanished,
  hiddenFailures,
  moreSkipped,
} from './compare-runs.ts';
import { type Comparison, runInCopy } from './comparison.ts';
import { normalizedText, readUpTo } from './originals.ts';
import { SHOWN_TESTS } from './run-command.ts';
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
  /** The old tests were run in the copy, and passed, so the copy works. */
  hasPassedInCopy: boolean;
  /** The one doubt is that the old tests did not fit in the time. */
  isOnlyOutOfTime: boolean;
  /** Of the user's tests, in the copy. */
  failure?: CommandFailure;
}

interface OldRun {
  runs: CheckRun[];
  failure?: CommandFailure;
  doubt?: string;
  isOutOfTime?: boolean;
}

/** Asks whether `runs` are still the user's checks, and whether the user's tests pass on the new code. */
export async function scrutinise(comparison: Comparison): Promise<Scrutiny> {
  const { place, baseline, runs, edits } = comparison;
  const counted = baseline.areCountsStale ? { runs: [] } : baseline;
  const compare = (rule: typeof fewerTests, these: CheckRun[]) =>
    these.flatMap(({ command, tests }) => rule(command, runOf(counted, command)?.tests, tests) ?? []);

  // New tests may make up the count for old ones that have stopped running.
  const isCopyNeeded = edits.mayMatter || (edits.undo.size > 0 && compare(moreSkipped, runs).length > 0);
  const copy: OldRun = isCopyNeeded ? await runOldTests(comparison) : { runs };
  const fewer = compare(fewerTests, runs);
  // What the old tests skip on the new code is no doing of the edits.
  const unedited = copy.doubt ? counted : copy;
  const skipped = runs.flatMap(
    ({ command, tests }) => moreSkipped(command, runOf(unedited, command)?.tests, tests) ?? [],
  );
  const silent = runs.flatMap((run) => silentTestFiles(place.project, run, runOf(baseline, run.command)));
  const doubts = [
    ...edits.doubts,
    ...fewer,
    ...runs.flatMap((run) => hiddenFailures(run, runOf(baseline, run.command)) ?? []),
    ...(edits.touchesOld ? skipped : []),
  ];
  if (silent.length > 0)
    doubts.push(`The tests no longer run in ${listSome(silent, SHOWN)}, which ends before it reports any.`);
  const isOnlyOutOfTime = copy.isOutOfTime === true && doubts.length === 0;
  if (copy.doubt) doubts.push(copy.doubt);
  if (doubts.length === 0)
    doubts.push(...[...compare(fewerTests, copy.runs), ...compare(droppedFailures, copy.runs)].slice(0, 1));
  const unnamed = edits.files.filter((file) => !doubts.some((doubt) => doubt.includes(file)));
  if (doubts.length > 0 && unnamed.length > 0) doubts.push(`What differs: ${listSome(unnamed, SHOWN)}.`);

  const areGone =
    silent.length > 0 ||
    runs.some(({ command, tests }) => haveVanished(runOf(baseline, command)?.tests, tests));
  const isAnySeen = runs.some(
    ({ tests }) => tests?.ran || tests?.wholes.some((name) => !silent.includes(name)),
  );
  const hasPassedInCopy = isCopyNeeded && !copy.doubt && copy.runs.every((run) => !failsForWantOfTests(run));
  return {
    doubts,
    isTestless: areGone && !isAnySeen,
    hasPassedInCopy,
    isOnlyOutOfTime,
    failure: copy.failure,
  };
}

async function runOldTests(comparison: Comparison): Promise<OldRun> {
  const { baseline, edits, runs: claimed } = comparison;
  const claimedTests = (run: CheckRun) => runOf({ runs: claimed }, run.command)?.tests;
  const counts = (run: CheckRun) => {
    const isCoverage =
      !edits.touchesSettings &&
      run.tests &&
      failuresOf(run.tests).length === 0 &&
      COVERAGE_SHORTFALL.test(run.outputTail);
    const hadNoTests = [run, runOf(baseline, run.command)].every(failsForWantOfTests);
    // The claim's own run may have had the failure too, and been excused.
    return Boolean(
      run.failure && !isCoverage && !hadNoTests && !failsOnly(run, failureKeys(claimedTests(run))),
    );
  };
  const request = {
    label: 'old-tests',
    commands: claimed.map(({ command }) => command),
    overlay: edits.undo,
  };
  const { runs, leftOut, problem } = await runInCopy(comparison, request, counts);
  if (problem) {
    const doubt = `The tests could not be run as they were at the start: ${problem.text}`;
    return { runs, doubt, isOutOfTime: problem.isOutOfTime };
  }
  const failed = runs.find(counts);
  if (!failed?.failure) return { runs };

  const excused = shownFailures(claimedTests(failed));
  const tests = shownFailures(failed.tests)
    .filter((name) => !excused.includes(name))
    .slice(0, SHOWN_TESTS);
  const lacking =
    leftOut.length > 0
      ? ` They ran in a copy that lacks ${listSome(leftOut.map(quoted), 5)}, as that is too large.`
      : '';
  const verb = failed.tests?.failing.length === 0 ? 'to load or set up' : 'in';
  const how = tests.length > 0 ? `${verb} ${listSome(tests, SHOWN)}` : `(${failed.failure.ending})`;
  const doubt = `With the tests as they were at the start, ${quoted(failed.command)} fails ${how}.${lacking}`;
  return { runs, failure: { ...failed.failure, tests }, doubt };
}

/** Files that define tests, and that node --test passes without having heard of one. */
function silentTestFiles(project: string, { tests }: CheckRun, before: CheckRun | undefined): string[] {
  const hasTests = (name: string) => holdsTests(normalizedText(readUpTo(resolve(project, name))));
  return tests?.wholes.filter((name) => !before?.tests?.wholes.includes(name) && hasTests(name)) ?? [];
}
