import { refuseOverAndon } from '../control/andon.ts';
import { makeRoom } from '../control/commands.ts';
import { steerLoop } from '../control/steer.ts';
import type { Halt } from '../loop/halt.ts';
import { STATE_REMOVED } from '../loop/observe.ts';
import { haltIn } from '../loop/queue-view.ts';
import type { StateFile } from '../loop/state.ts';
import type { RunLoop } from '../run/begin.ts';
import { withLock } from '../store/lock.ts';
import type { Place } from '../store/place.ts';
import { messagesFile } from '../store/side-file.ts';
import { isWiped, loadState, WIPED } from '../store/state-file.ts';
import { type Transaction, transact } from '../store/transaction.ts';

const POLL_MS = 100;

export type StateView = ReturnType<typeof openStateView>;

/**
 * The user's way into a queue's run. It shows the run in the project's state file, except while an
 * item's loop needs that file; sees a stop that is written there; and passes `steer` on to the items.
 */
export function openStateView(place: Place, name: string, iterations: () => number) {
  const stopped = new AbortController();
  const atWork = new Set<Place>();
  let isShown = false;

  const removal = (): Halt => ({ stopReason: 'cancelled', reason: isWiped(place) ? WIPED : STATE_REMOVED });
  const haltSeen = (file?: StateFile): Halt | undefined => {
    const seen = isShown ? (file ?? loadState(place).file) : undefined;
    // A file that cannot be parsed may be half saved, so it stops nothing.
    const halt = seen?.kind === 'ours' ? (seen.problem ? undefined : haltIn(seen.fields)) : seen && removal();
    if (halt && halt.stopReason !== 'task_complete') stopped.abort(halt);
    return stopped.signal.reason;
  };
  const keepMessagesForNext = (texts: string[]): void => {
    const file = messagesFile(place);
    if (texts.length > 0) withLock(place, () => file.save([...new Set([...texts, ...(file.load() ?? [])])]));
  };
  const passOnMessages = async (): Promise<void> => {
    const file = messagesFile(place);
    if (atWork.size === 0 || !file.load()) return;
    const [messages = []] = withLock(place, () => [file.load(), file.remove()] as const);
    for (const text of messages) {
      // A loop may have just ended.
      const results = await Promise.allSettled(
        [...atWork].map((it) => transact(it, (tx) => steerLoop(tx, text))),
      );
      if (results.every(({ status }) => status === 'rejected')) keepMessagesForNext([text]);
    }
  };
  const timer = setInterval(() => {
    haltSeen();
    // If this fails, the messages stay for the next try.
    passOnMessages().catch(() => {});
  }, POLL_MS).unref();

  return {
    /** Aborted once the user has stopped the run. */
    signal: stopped.signal,
    halt: () => haltSeen(),
    /** Has the next item's worker get what came too late for the last one's. */
    keepMessagesForNext,
    async show(): Promise<void> {
      await transact(place, (tx) => {
        if (!isShown) {
          refuseOverAndon(tx);
          makeRoom(tx);
        }
        if (!haltSeen(tx.stateFile.file)) tx.showQueue({ name, iterations: iterations() });
      });
      isShown = true;
    },
    /** Begins an item's loop at `where`, and has it driven. Nothing if the run has been stopped. */
    async whileAtWork<T>(
      where: Place,
      begin: (tx: Transaction) => RunLoop,
      drive: (loop: RunLoop) => Promise<T>,
    ): Promise<T | undefined> {
      const needsFile = where.stateFile === place.stateFile;
      const loop = await transact(where, (tx) => {
        if (needsFile) refuseOverAndon(tx);
        return haltSeen(needsFile ? tx.stateFile.file : undefined) ? undefined : begin(tx);
      });
      if (!loop) return undefined;
      isShown &&= !needsFile;
      atWork.add(where);
      await passOnMessages();
      return drive(loop).finally(() => atWork.delete(where));
    },
    /** Shows how the run has ended, if the file is still its own. */
    async close(halt: Halt | undefined): Promise<void> {
      clearInterval(timer);
      if (!isShown) return;
      await transact(place, ({ stateFile: { file }, showQueue }) => {
        if (file.kind === 'ours') showQueue({ name, iterations: iterations(), halt: haltSeen(file) ?? halt });
      });
    },
  };
}
