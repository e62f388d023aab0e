import { listSome, oneLine } from '../base/text.ts';
import type { Assurance } from '../loop/assurance.ts';
import { type CheckRun, hasRunTests, quoted } from '../loop/check-run.ts';
import { checksOf, isDetected, withUsableChecks } from '../loop/checks.ts';
import type { CheckResult, PassedChecks } from '../loop/claim.ts';
import type { Loop } from '../loop/loop.ts';
import { type Shortfall, statedReason } from '../loop/shortfall.ts';
import { contentDigest } from '../snapshot/digest.ts';
import type { Place } from '../store/place.ts';
import { gapNote, loadBaseline, runOf } from './baseline.ts';
import { definitionOf } from './check-definition.ts';
import { failsOnly, hidesTheRest, ranNoTests } from './compare-runs.ts';
import { type Comparison, compareWithStart } from './comparison.ts';
import { changedCode } from './old-source.ts';
import { type Scrutiny, scrutinise } from './old-tests.ts';
import { loadProtectedDigests, protectedChanges } from './protect.ts';
import { type Allowance, commandRunner, SHOWN_TESTS } from './run-command.ts';
import { isUnchanged, type Showing, whatShowsTheWork } from './shown.ts';
import { failureKeys, shownFailures } from './test-results.ts';

export interface ClaimTerms {
  /** Asked before each round of the checks: the claim's own, and those in the copy. */
  allowance(): Allowance;
  /** Only for an item of a queue. Failures of its `ownChecks` are never excused. */
  item?: { ownChecks(): string[] };
}

/** Runs a claim's checks in order, up to the first that fails anew, and holds them against the baseline. */
export async function runChecks(
  place: Place,
  claimant: Loop,
  { allowance, item }: ClaimTerms,
): Promise<CheckResult> {
  const { protect = [], allow_old_failures } = claimant.options;
  const before = await protectionFailure(place, protect);
  if (before) return before;
  const baseline = checksOf(claimant).length > 0 ? await loadBaseline(place, claimant) : undefined;
  const loop = withUsableChecks(claimant, baseline?.runs ?? []);
  const commands = checksOf(loop);
  const runs: CheckRun[] = [];
  const passed = async (): Promise<PassedChecks> => {
    // A queue's run takes one digest, after its last item.
    const receipt = { atMs: Date.now(), commands, tree: item ? undefined : await contentDigest(place) };
    return { kind: 'passed', receipt, runs, changedTests: [], shortfalls: [] };
  };
  if (!baseline || commands.length === 0) return passed();

  const [runCommand, startedAtMs] = [commandRunner(place, allowance()), Date.now()];
  for (const command of commands) {
    const [run, old] = [await runCommand(command), runOf(baseline, command)];
    runs.push(run);
    if (run.failure?.sandboxRefusal?.path === old?.dispensablePath) delete run.failure?.sandboxRefusal;
    if (!run.failure || (!item?.ownChecks().includes(command) && failsOnly(run, failureKeys(old?.tests))))
      continue;
    // If the program was there at the start, the work has lost it, and can bring it back.
    return old && !old.failure?.missingProgram ? { ...run.failure, missingProgram: undefined } : run.failure;
  }
  const claimMs = Date.now() - startedAtMs;
  const comparison = await compareWithStart(place, baseline, runs, allowance);
  const asked = runs.filter(({ command, failure }) => failure && !isDetected(loop, command));
  const hiding = asked.find((run) => stopsAtFailure(comparison, run))?.failure;
  if (hiding) return hiding;
  if (asked[0]?.failure && !allow_old_failures) return { ...asked[0].failure, isOld: true };

  // A command may have passed by rewriting them, as `jest -u` does.
  const after = await protectionFailure(place, protect);
  if (after) return after;
  const result = await passed();
  const scrutiny = await scrutinise(comparison);
  // Kimi's deadline is not the agent's doing.
  const isLate = !loop.run && scrutiny.isOnlyOutOfTime;
  if (scrutiny.doubts.length > 0 && !isLate && !statedReason(loop.state.test_changes))
    return { kind: 'doubtful', doubts: scrutiny.doubts, failure: scrutiny.failure };

  const isTestless = scrutiny.isTestless || runs.every(ranNoTests);
  const showing = isTestless ? { shownBy: [] } : await whatShowsTheWork(comparison, scrutiny, claimMs);
  // A script that the agent wrote, and in which no test is seen, is no more than its word.
  const isAgents = (run: CheckRun) =>
    !hasRunTests(run) && comparison.edits.firstWritten.includes(run.command);
  // Nor can "nothing broke" be said of tests that an old failure has kept from running.
  const isCutShort = runs.some((run) => run.failure && stopsAtFailure(comparison, run));
  const isOnlyWord = isTestless || (showing.shownBy.length === 0 && (isCutShort || runs.every(isAgents)));
  const assurance: Assurance = {
    proof: isOnlyWord ? 'evidence' : scrutiny.doubts.length > 0 ? 'checks_changed' : 'checks',
    shown_by: [...new Set(showing.shownBy)].slice(0, SHOWN_TESTS),
    ...(isUnchanged(comparison) && { unchanged: true }),
    caveats: caveatsOf(loop, comparison, scrutiny, showing),
  };
  return {
    ...result,
    receipt: { ...result.receipt, ...assurance },
    changedTests: comparison.edits.files,
    shortfalls: runs.some(hasRunTests) ? shortfallsOf(loop, comparison, showing) : [],
  };
}

function caveatsOf(
  { state }: Loop,
  comparison: Comparison,
  { doubts }: Scrutiny,
  showing: Showing,
): string[] {
  const { baseline, runs, edits } = comparison;
  const reason = (about: string, text = '') =>
    statedReason(text) && `The agent's reason${about}: ${oneLine(text, 1000)}`;
  const failing = runs.flatMap(({ failure, tests }) => (failure ? shownFailures(tests) : []));
  const isShown = showing.shownBy.length > 0;
  const ofRun = (run: CheckRun) => {
    const check = quoted(run.command);
    if (run.failure && stopsAtFailure(comparison, run))
      return `${check} stops there, so the rest of it was not run.`;
    if (ranNoTests(run)) return `${check} ran no tests.`;
    return !run.tests && edits.runsTests(run) && `The tests of ${check} could not be counted.`;
  };
  return [
    doubts.length > 0 && reason('', state.test_changes),
    ...doubts,
    failing.length > 0 && `Still failing, as before the work: ${listSome(failing, 10)}.`,
    ...runs.map(ofRun),
    gapNote(
      baseline,
      runs.map(({ command }) => command),
    ),
    showing.caveat,
    !isShown && isUnchanged(comparison) && reason(' for no change', state.no_change_justification),
    !isShown && reason(' for no test', state.no_test_justification),
  ].filter((text): text is string => Boolean(text));
}

function shortfallsOf(loop: Loop, comparison: Comparison, { shownBy, caveat }: Showing): Shortfall[] {
  const shortfalls: Shortfall[] = [];
  const files = changedCode(comparison);
  if (shownBy.length === 0 && isUnchanged(comparison)) shortfalls.push({ kind: 'unchanged' });
  // Without a baseline, the work may have mended a failing test.
  const isKnown = !caveat && comparison.runs.every(({ command }) => runOf(comparison.baseline, command));
  if (shownBy.length === 0 && files.length > 0 && isKnown)
    shortfalls.push({ kind: 'untested', files: files.slice(0, SHOWN_TESTS) });
  // With --allow-old-failures the user has said that they are beyond the task.
  const tests = loop.options.allow_old_failures
    ? []
    : comparison.runs.flatMap(({ failure }) => failure?.tests ?? []);
  return tests.length > 0 ? [...shortfalls, { kind: 'still_failing', tests }] : shortfalls;
}

function stopsAtFailure({ versions }: Comparison, { command, tests }: CheckRun): boolean {
  return hidesTheRest(definitionOf(command, versions.before), tests);
}

async function protectionFailure(place: Place, globs: string[]): Promise<CheckResult | undefined> {
  const changes =
    globs.length > 0 ? await protectedChanges(place.project, globs, loadProtectedDigests(place)) : [];
  return changes.length > 0 ? { kind: 'protected_changed', changes } : undefined;
}
