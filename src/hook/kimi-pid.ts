import { isOwnedBy, type Loop } from '../loop/loop.ts';
import type { Place } from '../store/place.ts';
import { transact } from '../store/transaction.ts';
import { markFooterShown } from './footer.ts';

/**
 * A loop is freed when the process that owns it has gone. On Windows a rule cannot pass that on, and finding it
 * may take a second, so this is done once, when a conversation has taken a loop. 0 stands for one that was not found.
 */
export async function noteKimiPid(place: Place, own: Loop | undefined): Promise<void> {
  if (process.platform !== 'win32' || own?.stage.kind !== 'running' || own.stage.owner.pid !== undefined)
    return;
  const { starterOfShell } = await import('../system/executor/windows.ts');
  const owner = { id: own.stage.owner.id, pid: starterOfShell() ?? 0 };
  if (owner.pid) markFooterShown(place.home, owner.pid);
  await transact(place, ({ loop, remember }) => {
    if (loop && isOwnedBy(loop, owner.id)) remember({ ...loop, stage: { kind: 'running', owner } });
  });
}
