import { durationMs } from '../base/duration.ts';
import type { CheckRun } from '../loop/check-run.ts';
import type { KnownRuns } from '../proof/baseline.ts';
import { failsOnly } from '../proof/compare-runs.ts';
import { commandRunner } from '../proof/run-command.ts';
import { DEFAULT_RUN_OPTIONS } from '../run/begin.ts';
import type { Account } from '../store/ledger.ts';
import type { Place } from '../store/place.ts';
import type { QueueRun } from './context.ts';

export function commandTimeoutMs({ options, request }: Pick<QueueRun, 'options' | 'request'>): number {
  return durationMs(options.check_timeout ?? request.options.hardTimeout ?? DEFAULT_RUN_OPTIONS.hardTimeout);
}

/** Runs each command once, up to the first that fails in more than its `excused` tests. */
export async function runEach(
  run: QueueRun,
  place: Place,
  commands: string[],
  signal: AbortSignal,
  excused: Account['excused'] = {},
) {
  const runCommand = commandRunner(place, { timeMs: commandTimeoutMs(run), signal });
  const runs: CheckRun[] = [];
  for (const command of new Set(commands)) {
    const result = await runCommand(command);
    if (result.failure && !failsOnly(result, excused[command] ?? []))
      return { runs, failure: result.failure };
    runs.push(result);
  }
  return { runs };
}

/** These runs of the checks on `head` are the baseline of the items to come. */
export function setNextBaseline({ latest }: QueueRun, head: string | undefined, runs: CheckRun[]): void {
  Object.assign(latest, { head, runs: new Map(runs.map((run) => [run.command, Promise.resolve(run)])) });
}

/** A detected check that was too slow for one item's baseline is not waited for again. */
export async function rememberSlowChecks({ latest }: QueueRun, known: KnownRuns): Promise<void> {
  for (const [command, run] of known) {
    if (!latest.runs.has(command) && (await run).failure?.failureClass === 'timeout')
      latest.runs.set(command, run);
  }
}
