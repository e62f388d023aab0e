import { ResumableError } from '../base/error.ts';
import { SETTINGS_PATH } from '../base/paths.ts';
import { ensureBaseline, INSTALL_IT, lacksBaseline } from '../control/baseline.ts';
import type { SandboxRefusal } from '../loop/check-run.ts';
import { failureText, missingProgramText, sandboxRefusalText } from '../loop/check-run.ts';
import { checksOf } from '../loop/checks.ts';
import { type Loop, startNotes, uncheckedNotes } from '../loop/loop.ts';
import { checksText } from '../prompt/announcement.ts';
import { acceptUsersChanges } from '../proof/baseline.ts';
import type { RunContext } from './context.ts';
import { checkTimeMs } from './judge-work.ts';

/** Takes the baseline, and says what it shows. */
export async function beforeFirstChange(context: RunContext, begun: Loop): Promise<void> {
  await acceptUsersChanges(context.place, begun);
  const isNews = context.assignment ? begun.detected && lacksBaseline(begun) : !begun.options.verify?.length;
  if (isNews) context.emit({ type: 'notice', text: checksText(begun) });
  if (lacksBaseline(begun)) await takeBaseline(context, begun);
  const notes = lacksBaseline(begun) ? startNotes(context.guard.own().loop) : uncheckedNotes(begun);
  for (const text of notes) context.emit({ type: 'notice', text });
}

async function takeBaseline(context: RunContext, begun: Loop): Promise<void> {
  const { place, guard, emit, assignment } = context;
  const isRun =
    begun.baseline &&
    !begun.options.no_baseline &&
    checksOf(begun).some((command) => !assignment?.knownRuns.has(command));
  if (isRun) emit({ type: 'notice', text: 'Running the checks once before the first change.' });
  const terms = {
    timeMs: checkTimeMs(context, begun),
    known: assignment?.knownRuns,
    strict: assignment?.ownChecks(),
  };
  const failure = await guard.watch((cancel) => ensureBaseline(place, { ...terms, timing: 'early', cancel }));
  if (!failure) return;
  if (!failure.missingProgram) {
    const problem = `The check ${failureText({ ...failure, sandboxRefusal: undefined })}; see ${failure.logPath}.`;
    throw new ResumableError(problem, sandboxRefusalText(failure.sandboxRefusal as SandboxRefusal));
  }
  const hint = place.main
    ? ` If only the copy lacks it, have "setup" in ${SETTINGS_PATH} provide it, or add --no-worktree.`
    : '';
  throw new ResumableError(missingProgramText(failure) + hint, INSTALL_IT);
}
