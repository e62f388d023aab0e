import { type Copy, updateCopy } from '../copy/copy.ts';
import type { CheckRun } from '../loop/check-run.ts';
import type { Place } from '../store/place.ts';
import { awakeTimeout } from '../system/awake.ts';
import { describeError } from '../system/describe-error.ts';
import { redact } from '../system/secrets.ts';
import { type Baseline, runOf } from './baseline.ts';
import { type Edits, findEdits } from './edits.ts';
import { readVersions, type Versions } from './originals.ts';
import { type Allowance, commandRunner } from './run-command.ts';

/** A claim whose checks have run, beside the start of its loop. */
export interface Comparison {
  place: Place;
  baseline: Baseline;
  runs: CheckRun[];
  versions: Versions;
  edits: Edits;
  /** Asked before each further round of the checks. */
  allowance(): Allowance;
}

/** A file's content for the copy, or nothing to remove it there. */
export type Overlay = Parameters<Copy['put']>;

export interface CopyRuns {
  runs: CheckRun[];
  /** What the copy lacks, as it is too large. */
  leftOut: string[];
  /** Why not every command was run to its end. */
  problem?: { isOutOfTime: boolean; text: string };
}

const OUT_OF_TIME = { isOutOfTime: true, text: 'the time for checks ran out.' };

export async function compareWithStart(
  place: Place,
  baseline: Baseline,
  runs: CheckRun[],
  allowance: () => Allowance,
): Promise<Comparison> {
  const read = await readVersions(place, baseline.originals).catch(describeError);
  const { programs } = baseline.originals;
  const versions = typeof read === 'string' ? await readVersions(place, { programs, problem: read }) : read;
  const checks = runs.map((now) => ({ now, before: runOf(baseline, now.command) }));
  const edits = findEdits(place.project, versions, programs, checks);
  if (typeof read === 'string')
    edits.doubts.push(`The files could not be compared with those at the start: ${read}`);
  return { place, baseline, runs, versions, edits, allowance };
}

/** Runs `commands` in a copy of the project as it is now, but for `overlay`. It stops at a run that `isLast`. */
export async function runInCopy(
  { place, allowance }: Comparison,
  request: { label: string; commands: string[]; overlay: Iterable<Overlay>; limitMs?: number },
  isLast: (run: CheckRun) => boolean = () => false,
): Promise<CopyRuns> {
  const { label, commands, overlay, limitMs } = request;
  const { timeMs, signal } = allowance();
  const timeout = awakeTimeout(timeMs);
  const runs: CheckRun[] = [];
  try {
    const copy = await updateCopy(place, { commands, signal: AbortSignal.any([timeout, signal]) });
    for (const file of overlay) copy.put(...file);
    const runCommand = commandRunner(place, allowance(), label, copy);
    for (const command of commands) {
      const run = await runCommand(command, limitMs);
      if (run.failure?.failureClass === 'timeout') return { runs, leftOut: [], problem: OUT_OF_TIME };
      runs.push(run);
      if (isLast(run)) break;
    }
    return { runs, leftOut: copy.leftOut };
  } catch (error) {
    const fault = { isOutOfTime: false, text: redact((error as Error).message) };
    return { runs, leftOut: [], problem: timeout.aborted ? OUT_OF_TIME : fault };
  }
}
