import { hoursToMilliseconds } from 'date-fns/hoursToMilliseconds';
import { isTracked } from '../checks/git.ts';
import { RalphError } from '../loop/error.ts';
import { type Loop, type Owner, withoutRun } from '../loop/loop.ts';
import { STATE_PATH } from '../loop/paths.ts';
import { UNLIMITED } from '../loop/state.ts';
import type { Desk } from '../store/desk.ts';
import { archive } from './commands.ts';
import { chooseOptions } from './terms.ts';

const MAX_AGE_MS = hoursToMilliseconds(24);

/** Gives a loop without an owner to `owner`, unless it is a leftover. */
export function adoptLoop(desk: Desk, owner: Owner): void {
  if (desk.sight.kind === 'absent' || desk.sight.loop.phase.kind !== 'waiting' || whyNotAdopted(desk)) return;
  const { loop } = desk.sight;
  if (desk.record && desk.record.id !== loop.id) archive(desk, desk.record);
  const termed = loop.id === desk.record?.id ? loop : withSettings(desk, loop);
  const adopted = withoutRun({ ...termed, phase: { kind: 'running', owner } });
  if (adopted.state.status === loop.state.status) desk.remember(adopted);
  else desk.publish(adopted);
}

export function whyNotAdopted(desk: Desk): string | undefined {
  if (desk.nowMs - desk.fileModifiedAtMs > MAX_AGE_MS) return 'it was last changed over 24 hours ago';
  const isUsersOwn = desk.record?.phase.kind === 'waiting';
  const isInGit = !isUsersOwn && desk.once('tracked', () => isTracked(desk.place.project, STATE_PATH));
  return isInGit ? 'git tracks its state file' : undefined;
}

/** The file's own limit and promise stand. Faulty settings must not switch off a loop that another skill relies on. */
function withSettings(desk: Desk, loop: Loop): Loop {
  try {
    const options = chooseOptions(desk, {}, 'agent');
    const own = loop.state.max_iterations;
    const max_iterations = own === UNLIMITED ? (options.max_iterations ?? own) : own;
    return { ...loop, options: { ...options, max_iterations }, state: { ...loop.state, max_iterations } };
  } catch (error) {
    if (error instanceof RalphError) return loop;
    throw error;
  }
}
