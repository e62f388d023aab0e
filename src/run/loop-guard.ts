import type { Halt } from '../loop/halt.ts';
import { end, isLive, isOwnedBy, type Loop, runOwner } from '../loop/loop.ts';
import type { Present } from '../loop/observe.ts';
import type { Place } from '../store/place.ts';
import { type LoopFiles, readLoop } from '../store/transaction.ts';
import { thisProcess } from '../system/process.ts';

const POLL_MS = 100;

export const RUN_OWNER = { ...runOwner(process.pid), ...thisProcess() };

/** The run must end now: its loop was stopped from outside, or it was interrupted. */
export class Halted extends Error {
  /** How the loop had ended when that was first seen. */
  readonly ending: Loop | undefined;

  constructor(ending?: Loop) {
    super('the run was stopped');
    this.ending = ending;
  }
}

/** Keeps a run from going on once its loop is no longer its own. */
export interface LoopGuard {
  /** The loop as it is now, or in `files`. Throws `Halted` if the run must end. */
  own(files?: LoopFiles): Present;
  /** Runs something slow. If the run must end meanwhile, aborts its signal, lets it finish, and throws `Halted`. */
  watch<T>(action: (signal: AbortSignal) => Promise<T>): Promise<T>;
}

export function guardLoop(place: Place, loopId: string, interrupt: AbortSignal): LoopGuard {
  const own = ({ observation, record, loop } = readLoop(place)): Present => {
    if (interrupt.aborted)
      throw new Halted(record && isLive(record) ? endedBy(record, interrupt.reason) : undefined);
    if (observation.kind === 'present' && isOwnedBy(observation.loop, RUN_OWNER.id)) return observation;
    // A cancel is on record even if the agent has written "active" over it since.
    const seen = [record, observation.kind === 'absent' ? observation.orphan : loop];
    throw new Halted(seen.find((it) => it?.id === loopId && !isLive(it)));
  };

  return {
    own,
    async watch(action) {
      const halt = new AbortController();
      const look = () => {
        try {
          own();
        } catch (error) {
          halt.abort(error);
        }
      };
      const timer = setInterval(look, POLL_MS);
      try {
        return await action(halt.signal);
      } finally {
        clearInterval(timer);
        look();
        // This wins over the action's own error, which is then only a result of the stop.
        halt.signal.throwIfAborted();
      }
    },
  };
}

/** A stop that the user has written for a queue's run is each of its loops' too. A plain interrupt ends none. */
function endedBy(loop: Loop, { stopReason, reason, isAndon }: Partial<Halt>): Loop | undefined {
  return (
    stopReason && end({ ...loop, state: { ...loop.state, andon: isAndon || undefined } }, stopReason, reason)
  );
}
