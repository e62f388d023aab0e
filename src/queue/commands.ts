import { durationMs } from '../base/duration.ts';
import type { CommandFailure } from '../loop/decide.ts';
import { runCommands } from '../proof/run-checks.ts';
import { DEFAULT_RUN_OPTIONS } from '../run/claim.ts';
import type { Place } from '../store/place.ts';
import type { Shift } from './shift.ts';

export function commandTimeoutMs({ options, request }: Shift): number {
  return durationMs(options.check_timeout ?? request.options.hardTimeout ?? DEFAULT_RUN_OPTIONS.hardTimeout);
}

/** The first of `commands` that fails, each run once. */
export async function firstFailure(
  shift: Shift,
  place: Place,
  commands: string[],
  signal: AbortSignal,
): Promise<CommandFailure | undefined> {
  const result = await runCommands(place, [...new Set(commands)], commandTimeoutMs(shift), signal);
  return Array.isArray(result) ? undefined : result;
}
