import { isLive, isOwnedBy, type Loop, type Owner } from '../loop/loop.ts';
import type { Present } from '../loop/observe.ts';
import { type Desk, transact } from '../store/desk.ts';
import type { Place } from '../store/place.ts';

const POLL_MS = 100;

/** The run must end now: its loop was stopped from outside, or it was interrupted. */
export class Halted extends Error {
  /** How the loop had ended when that was first seen. */
  readonly ending: Loop | undefined;

  constructor(ending?: Loop) {
    super('the run was stopped');
    this.ending = ending;
  }
}

/** A run's grip on its loop. */
export interface Hold {
  place: Place;
  /** Runs a step while the loop is still this run's. Otherwise throws `Halted`. */
  step<T>(step: (desk: Desk, sight: Present) => T): T;
  sight(): Present;
  /** Runs something slow. If the run must end meanwhile, aborts its signal, lets it finish, and throws `Halted`. */
  watch<T>(action: (signal: AbortSignal) => Promise<T>): Promise<T>;
}

export function holdLoop(place: Place, loopId: string, owner: Owner, interrupt: AbortSignal): Hold {
  const step: Hold['step'] = (action) => {
    if (interrupt.aborted) throw new Halted();
    return transact(place, (desk) => {
      const { sight, record } = desk;
      if (sight.kind === 'present' && isOwnedBy(sight.loop, owner.id)) return action(desk, sight);
      // A cancel is on record even if the agent has written "active" over it since.
      const seen = [record, sight.kind === 'present' ? sight.loop : sight.orphan];
      throw new Halted(seen.find((loop) => loop?.id === loopId && !isLive(loop)));
    });
  };
  const sight = () => step((_desk, present) => present);

  return {
    place,
    step,
    sight,
    async watch(action) {
      const halt = new AbortController();
      const timer = setInterval(() => {
        try {
          sight();
        } catch (error) {
          halt.abort(error);
        }
      }, POLL_MS);
      try {
        const result = await action(halt.signal);
        halt.signal.throwIfAborted();
        sight();
        return result;
      } catch (error) {
        throw halt.signal.aborted ? halt.signal.reason : error;
      } finally {
        clearInterval(timer);
      }
    },
  };
}
