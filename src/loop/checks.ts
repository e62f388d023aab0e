import { type CheckRun, namesItsFailures, quoted, sandboxRefusalText } from './check-run.ts';
import type { Loop } from './loop.ts';

/** The commands that a claim must pass: the user's own, and then those that were detected. */
export function checksOf({ options, detected = [] }: Pick<Loop, 'options' | 'detected'>): string[] {
  return [...new Set([...(options.verify ?? []), ...detected])];
}

export function hasChecks(loop: Loop): boolean {
  return checksOf(loop).length > 0 || Boolean(loop.options.protect?.length);
}

/** The user did not ask for such a check to pass, so it only guards what passed at the start. */
export function isDetected({ options, detected }: Loop, command: string): boolean {
  return Boolean(detected?.includes(command) && !options.verify?.includes(command));
}

/** Drops each detected check whose baseline could not tell a new failure from an old one. */
export function withUsableChecks(loop: Loop, baseline: CheckRun[]): Loop {
  const detected: string[] = [];
  const dropped = [...(loop.dropped ?? [])];
  for (const command of checksOf(loop).filter((it) => isDetected(loop, it))) {
    const why = whyUnusable(baseline.find((run) => run.command === command));
    if (why) dropped.push(`The project's check ${quoted(command)} is left out, as it ${why}.`);
    else detected.push(command);
  }
  return dropped.length > 0 ? { ...loop, detected, dropped } : loop;
}

export function whyUnusable(run: CheckRun | undefined): string | undefined {
  if (!run) return 'was not run before the work';
  const { failure } = run;
  if (failure?.missingProgram) return `needs ${failure.missingProgram}, which is not on the PATH`;
  if (failure?.sandboxRefusal && !namesItsFailures(run))
    return `fails. ${sandboxRefusalText(failure.sandboxRefusal)}`;
  if (failure?.failureClass === 'timeout') return `is slow (${failure.ending})`;
  return failure && !namesItsFailures(run)
    ? `already fails (${failure.ending}), and does not name the tests`
    : undefined;
}
