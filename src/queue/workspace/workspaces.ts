import { join } from 'node:path';
import type { Team } from '../../agent/team.ts';
import { ResumableError } from '../../base/error.ts';
import { SETTINGS_PATH } from '../../base/paths.ts';
import { removeCopyIn } from '../../copy/copy.ts';
import { headOf, type Repository } from '../../git/repository.ts';
import type { CheckRun } from '../../loop/check-run.ts';
import { failureKeys } from '../../proof/test-results.ts';
import { usesCopies } from '../../store/ledger.ts';
import { type Place, placeOf, type Site } from '../../store/place.ts';
import { listIfPresent } from '../../system/files.ts';
import { runEach } from '../checks.ts';
import type { AgentSlot, QueueRun } from '../context.ts';
import { checkoutWorkspace } from './checkout-workspace.ts';
import { copyWorkspace, type Shared } from './copy-workspace.ts';
import { INSTALLS_FOLDER } from './installs.ts';

export function workspacesFolder({ home, key }: Place): string {
  return join(placeOf(home, home).project, 'workspaces', key);
}

/** Gives each agent a workspace. Nothing is copied until one has work. */
export function openWorkspaces(run: QueueRun, teams: Team[]): AgentSlot[] {
  const { place, repository } = run;
  if (!repository || !usesCopies(run.request.queue))
    return teams.map((team) => ({ team, workspace: checkoutWorkspace(run) }));

  const folder = workspacesFolder(place);
  const shared: Shared = { repository, folder, sharePorts: portSharing(), vetBaseline };
  const slots = teams.map((team, index) => ({
    team,
    workspace: copyWorkspace(run, shared, index + 1, team.close),
  }));
  let vetted: Promise<void> | undefined;
  function vetBaseline(runs: CheckRun[], base: string | undefined, signal: AbortSignal): Promise<void> {
    vetted ??= assertNoFaultOfCopy(run, runs, base, signal);
    return vetted;
  }
  return slots;
}

/** With `keepsInstalls`, what delivered stories have installed stays for the run to go on with. */
export async function removeWorkspaces(folder: string, keepsInstalls: boolean): Promise<void> {
  const names = listIfPresent(folder);
  for (const name of names) if (name !== INSTALLS_FOLDER) await removeCopyIn(join(folder, name));
  if (!keepsInstalls || !names.includes(INSTALLS_FOLDER)) await removeCopyIn(folder);
}

/** Each check that fails in a copy before any work is tried in the checkout, if that is at the same commit. */
async function assertNoFaultOfCopy(
  run: QueueRun,
  runs: CheckRun[],
  base: string | undefined,
  signal: AbortSignal,
) {
  const failed = runs.filter(
    ({ failure }) => failure && failure.failureClass !== 'timeout' && !failure.sandboxRefusal?.isLast,
  );
  if (failed.length === 0 || base !== (await headOf((run.repository as Repository).root))) return;
  for (const { command, failure, tests } of failed) {
    run.emit({
      type: 'notice',
      text: `\`${command}\` fails in the workspace. Trying it in your checkout, to see whether the copy lacks something.`,
    });
    const { runs: passed } = await runEach(run, run.place, [command], signal, {
      [command]: failureKeys(tests),
    });
    const [there] = passed;
    if (!there || (there.failure && failureKeys(there.tests).length === failureKeys(tests).length)) continue;
    throw new ResumableError(
      `\`${command}\` ${there.failure ? 'fails in fewer tests' : 'passes'} in your checkout, but fails in a copy of it (${failure?.ending}); see ${failure?.logPath}. The copy has what is committed or ignored.`,
      `Commit what it needs, have "setup" in ${SETTINGS_PATH} provide that, or add --no-worktree to work in the checkout`,
    );
  }
}

/** Checks run side by side. One that finds its port taken meanwhile is run again, alone. */
function portSharing(): Site['sharePorts'] {
  const running = new Set<Promise<unknown>>();
  let alone: Promise<unknown> = Promise.resolve();
  let started = 0;
  return async (check, hasCollided) => {
    for (let awaited: unknown; awaited !== alone; await awaited) awaited = alone;
    const [others, number] = [running.size, ++started];
    const first = check();
    running.add(first);
    const result = await first.finally(() => running.delete(first));
    if (!hasCollided(result) || (others === 0 && number === started)) return result;
    const second = alone.then(() => Promise.allSettled(running)).then(check);
    alone = second.catch(() => {});
    return second;
  };
}
