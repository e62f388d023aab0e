import { plural } from '../base/text.ts';
import type { CommandFailure } from '../loop/decide.ts';
import type { Parked } from '../store/ledger.ts';
import type { Place } from '../store/place.ts';
import { firstFailure } from './commands.ts';
import type { Shift } from './shift.ts';
import { setUp } from './work-item.ts';
import { addWorktree, placeIn, worktreePath } from './worktrees.ts';

/** Runs the checks of this run's items once more, each command once, and reopens those that now fail. */
export async function findRegressions(shift: Shift, signal: AbortSignal): Promise<Parked[]> {
  const { books, options, emit } = shift;
  const passed = books.read().passed.filter(({ verify }) => verify.length > 0 || options.verify?.length);
  if (passed.length === 0) return [];
  emit({ type: 'notice', text: `Running the checks of ${plural(passed.length, 'passed task')} once more.` });
  const place = await readyPlace(shift, signal);
  const results = new Map<string, CommandFailure | undefined>();
  const regressed: Parked[] = [];
  for (const item of passed) {
    for (const command of [...(options.verify ?? []), ...item.verify]) {
      if (!results.has(command)) results.set(command, await firstFailure(shift, place, [command], signal));
      signal.throwIfAborted();
      const failure = results.get(command);
      if (!failure) continue;
      const reason = `\`${command}\` now fails (${failure.ending}); see ${failure.logPath}`;
      books.regressed(item);
      regressed.push({ id: item.id, reason, branch: null });
      emit({ type: 'story_ended', story: item.id, outcome: 'regressed', commit: null, branch: null, reason });
      break;
    }
  }
  return regressed;
}

/** After parallel work, the project's own folder lacks whatever `setup` would install now. */
async function readyPlace(shift: Shift, signal: AbortSignal): Promise<Place> {
  if (shift.request.queue.parallel === 1 || !shift.options.setup) return shift.place;
  const worktree = worktreePath(shift.place, '');
  addWorktree(shift.place, worktree, 'HEAD');
  const place = placeIn(shift.place, worktree);
  await setUp(shift, place, signal);
  return place;
}
