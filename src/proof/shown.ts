import { minutesToMilliseconds } from 'date-fns/minutesToMilliseconds';
import { type CheckRun, hasRunTests, ownName, quoted } from '../loop/check-run.ts';
import { runOf } from './baseline.ts';
import { fixedOutsideTests, fixedTests, ranNoTests } from './compare-runs.ts';
import { type Comparison, runInCopy } from './comparison.ts';
import { changedCode, oldSource, sourceChanges } from './old-source.ts';
import type { Scrutiny } from './old-tests.ts';

// Finds the tests that show the work: they fail without it, and pass with it.

/** A test of a fix for an endless loop never ends on the old source. The minutes are for a build from nothing. */
const limitMs = (claimMs: number) => minutesToMilliseconds(5) + 10 * claimMs;

export interface Showing {
  shownBy: string[];
  /** Why the tests could not be tried without the work. */
  caveat?: string;
}

/** Whether the files are known to be as they were at the start. What git ignores may be a check's by-product. */
export function isUnchanged({ baseline, versions }: Comparison): boolean {
  return !baseline.isLate && versions.all?.every(({ ignoredAs }) => ignoredAs) === true;
}

/** `claimMs` is how long the claim's own checks took. */
export async function whatShowsTheWork(
  comparison: Comparison,
  scrutiny: Scrutiny,
  claimMs: number,
): Promise<Showing> {
  const { baseline, runs, edits } = comparison;
  // A test that was bent to pass has failed in the baseline too.
  const turned = scrutiny.doubts.length > 0 ? [] : runs;
  const fixed = (these: CheckRun[]) => these.flatMap((run) => fixedSinceBaseline(comparison, run));
  const shownBy = fixed(turned.filter((run) => !mayHaveAnotherCause(comparison, run)));
  if (shownBy.length > 0) return { shownBy };
  const unsure = turned.filter((run) => fixed([run]).length > 0);
  const hadFailures = runs.some(({ command }) => runOf(baseline, command)?.tests?.failing.length);
  const mayShow = edits.hasNewTests || hadFailures || unsure.length > 0;
  if (!mayShow || sourceChanges(comparison).length === 0 || isUnchanged(comparison)) return { shownBy };
  return tryOldSource(comparison, scrutiny, claimMs, unsure);
}

/** Whether an install, a build or chance could have mended the check's failures, and not the changed files. */
function mayHaveAnotherCause(comparison: Comparison, run: CheckRun): boolean {
  const { before, now } = comparison.versions.products;
  const namedTests = runOf(comparison.baseline, run.command)?.tests?.failing.length;
  const isSetUp = now.some((folder) => !namedTests || !before.includes(folder));
  return isSetUp || (run.tests !== undefined && changedCode(comparison).length === 0);
}

function fixedSinceBaseline(comparison: Comparison, run: CheckRun): string[] {
  const { baseline, edits } = comparison;
  const before = runOf(baseline, run.command);
  if (!before || before.failure?.failureClass === 'timeout' || ranNoTests(run)) return [];
  // With the same files, a test that has turned is flaky. A plain command may be about something outside them.
  if (isUnchanged(comparison) && run.tests) return [];
  const tests = fixedTests(before, run);
  // It may have failed only for want of a test to run.
  const hasGotItsTests = edits.hasNewTests && edits.runsTests(run);
  return tests.length > 0 || hasGotItsTests ? tests : fixedOutsideTests(before, run);
}

/** `unsure` are the checks that failed in the baseline, and perhaps for another cause. */
async function tryOldSource(
  comparison: Comparison,
  scrutiny: Scrutiny,
  claimMs: number,
  unsure: CheckRun[],
): Promise<Showing> {
  const { edits } = comparison;
  const claimed = comparison.runs.filter((run) => !ranNoTests(run));
  const chosen = claimed.filter((run) => edits.runsTests(run) || unsure.includes(run));
  const commands = (chosen.length > 0 ? chosen : claimed).map(({ command }) => command);
  const request = { label: 'old-source', commands, limitMs: limitMs(claimMs) };
  const old = await runInCopy(comparison, { ...request, overlay: await oldSource(comparison) });
  const turned = (before: CheckRun, runs: CheckRun[], rules = [fixedTests, fixedOutsideTests]) =>
    runs.flatMap((run) => (run.command === before.command ? rules.flatMap((rule) => rule(before, run)) : []));

  // An old test may fail in any copy, and so may a file that does not load.
  const isSure = (name: string) => scrutiny.hasPassedInCopy || isNewTest(comparison, name);
  const fixed = new Set(unsure.flatMap((run) => fixedSinceBaseline(comparison, run)));
  const named = old.runs.flatMap((run) => [
    ...turned(run, claimed, [fixedTests]).filter(isSure),
    ...turned(run, claimed).filter((name) => fixed.has(name)),
  ]);
  const suspects = old.runs.filter((run) => turned(run, claimed).length > 0);
  if (named.length > 0 || suspects.length === 0)
    return { shownBy: named, caveat: named.length > 0 ? undefined : untried(old.problem?.text) };

  const again = suspects.map(({ command }) => command);
  const control = await runInCopy(comparison, { ...request, label: 'copy', commands: again, overlay: [] });
  const shownBy = suspects.flatMap((run) => {
    const inProject = turned(run, claimed);
    return turned(
      run,
      control.runs.filter((it) => !it.failure || hasRunTests(it)),
    ).filter((name) => inProject.includes(name));
  });
  const fault = `${quoted(again[0] ?? '')} fails in a copy of the project, even with the work.`;
  return { shownBy, caveat: shownBy.length > 0 ? undefined : untried(control.problem?.text ?? fault) };
}

/** Whether the test's title has been written into the tests since the start. */
function isNewTest({ versions: { changes, before, now }, baseline }: Comparison, name: string): boolean {
  const title = ownName(name).replace(/^.*::|\[.*| \(.*|\/.*|^\S+\.(?=\w+$)/g, '');
  const isOld = baseline.runs.some(({ tests }) => tests?.passing.some((it) => ownName(it) === ownName(name)));
  return (
    !isOld && changes.some(({ path }) => now.read(path).includes(title) && !before.read(path).includes(title))
  );
}

function untried(why: string | undefined): string | undefined {
  return why && `The new tests could not be tried without the work: ${why}`;
}
