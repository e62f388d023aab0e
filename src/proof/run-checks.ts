import { listSome, oneLine } from '../base/text.ts';
import type { CheckRun } from '../loop/check-run.ts';
import type { CheckResult } from '../loop/claim.ts';
import type { Loop } from '../loop/loop.ts';
import { contentDigest } from '../snapshot/digest.ts';
import type { Place } from '../store/place.ts';
import type { Baseline } from './baseline.ts';
import { gapNote, loadBaseline, runOf } from './baseline.ts';
import { failsOnly, hidesTheRest } from './compare-runs.ts';
import { makeupOf } from './makeup.ts';
import { scrutinise } from './old-tests.ts';
import { readVersions } from './originals.ts';
import { loadSnapshot, protectedChanges } from './protect.ts';
import type { Allowance } from './run-command.ts';
import { commandRunner } from './run-command.ts';
import { failureKeys, shownFailures } from './test-results.ts';

export interface ClaimTerms {
  /** Asked before each round of the checks: the claim's own, and that of the old tests. */
  allowance(): Allowance;
  /** Only for an item of a queue. Failures of its `ownChecks` are never excused. */
  item?: { ownChecks(): string[] };
}

/** Runs a claim's checks in order, up to the first that fails anew, and holds them against the baseline. */
export async function runChecks(
  place: Place,
  loop: Loop,
  { allowance, item }: ClaimTerms,
): Promise<CheckResult> {
  const { verify = [], protect = [], allow_old_failures } = loop.options;
  const before = await protectionFailure(place, protect);
  if (before) return before;
  const receipt = async () => ({
    atMs: Date.now(),
    commands: verify,
    // A queue's run takes one digest, after its last item.
    tree: item ? undefined : await contentDigest(place),
  });
  if (verify.length === 0) return { kind: 'passed', receipt: await receipt(), runs: [], changedTests: [] };

  const baseline = await loadBaseline(place, loop);
  const runCommand = commandRunner(place, allowance());
  const runs: CheckRun[] = [];
  for (const command of verify) {
    const run = await runCommand(command);
    runs.push(run);
    if (!run.failure || (!item?.ownChecks().includes(command) && (await isOldFailure(place, baseline, run))))
      continue;
    const old = runOf(baseline, command);
    // If the program was there at the start, the work has lost it, and can bring it back.
    return old && !old.failure?.missingProgram ? { ...run.failure, missingProgram: undefined } : run.failure;
  }
  const failed = runs.filter(({ failure }) => failure);
  if (failed[0]?.failure && !allow_old_failures) return { ...failed[0].failure, isOld: true };

  // A command may have passed by rewriting them, as `jest -u` does.
  const after = await protectionFailure(place, protect);
  if (after) return after;
  const checked = await receipt();
  const { doubts, isTestless, changedTests, failure } = await scrutinise(place, baseline, runs, allowance);
  const reason = oneLine(loop.state.test_changes ?? '', 1000);
  if (doubts.length > 0 && !reason) return { kind: 'doubtful', doubts, failure };

  const oldNames = failed.flatMap(({ tests }) => shownFailures(tests));
  const caveats = [
    ...(doubts.length > 0 ? [`The agent's reason: ${reason}`, ...doubts] : []),
    ...(oldNames.length > 0 ? [`Still failing, as before the work: ${listSome(oldNames, 10)}.`] : []),
    ...[gapNote(baseline, verify) ?? []].flat(),
  ];
  const proof = isTestless ? 'evidence' : doubts.length > 0 ? 'checks_changed' : 'checks';
  return { kind: 'passed', receipt: { ...checked, proof, caveats }, runs, changedTests };
}

async function isOldFailure(place: Place, baseline: Baseline, run: CheckRun): Promise<boolean> {
  const before = runOf(baseline, run.command)?.tests;
  if (!before || !failsOnly(run, failureKeys(before))) return false;
  const files = await readVersions(place, baseline.originals);
  return !hidesTheRest(makeupOf(run.command, files.before), run.tests);
}

async function protectionFailure(place: Place, globs: string[]): Promise<CheckResult | undefined> {
  const changes = globs.length > 0 ? await protectedChanges(place.project, globs, loadSnapshot(place)) : [];
  return changes.length > 0 ? { kind: 'protected_changed', changes } : undefined;
}
