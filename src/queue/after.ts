import { firstFailure } from './commands.ts';
import type { Shift } from './shift.ts';

/** Runs the settings' `after`, if anything has been committed since the queue was last drained. Returns why it failed. */
export async function runAfter(shift: Shift, signal: AbortSignal): Promise<string | undefined> {
  const { books, options, place, emit } = shift;
  if (!books.read().isAfterDue) return undefined;
  // Noted first: a deploy that fails or is cut off is for a person to repeat, not for the next scheduled run.
  books.change((ledger) => {
    ledger.isAfterDue = false;
  });
  if (!options.after) return undefined;
  emit({ type: 'notice', text: `The queue is drained. Running \`${options.after}\`.` });
  const failure = await firstFailure(shift, place, [options.after], signal);
  return (
    failure && `The after command failed (${failure.ending}); see ${failure.logPath}, and run it yourself.`
  );
}
