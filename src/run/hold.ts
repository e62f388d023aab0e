import { isLive, isOwnedBy, type Loop, type Owner } from '../loop/loop.ts';
import type { Present } from '../loop/observe.ts';
import type { Place } from '../store/place.ts';
import { type Transaction, transact } from '../store/transaction.ts';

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
  step<T>(step: (tx: Transaction, observation: Present) => T): T;
  observation(): Present;
  /** Runs something slow. If the run must end meanwhile, aborts its signal, lets it finish, and throws `Halted`. */
  watch<T>(action: (signal: AbortSignal) => Promise<T>): Promise<T>;
}

export function holdLoop(place: Place, loopId: string, owner: Owner, interrupt: AbortSignal): Hold {
  const step: Hold['step'] = (action) => {
    if (interrupt.aborted) throw new Halted();
    return transact(place, (tx) => {
      const { observation, record } = tx;
      if (observation.kind === 'present' && isOwnedBy(observation.loop, owner.id))
        return action(tx, observation);
      // A cancel is on record even if the agent has written "active" over it since.
      const seen = [record, observation.kind === 'present' ? observation.loop : observation.orphan];
      throw new Halted(seen.find((loop) => loop?.id === loopId && !isLive(loop)));
    });
  };
  const observation = () => step((_tx, present) => present);

  return {
    place,
    step,
    observation,
    async watch(action) {
      const halt = new AbortController();
      const timer = setInterval(() => {
        try {
          observation();
        } catch (error) {
          halt.abort(error);
        }
      }, POLL_MS);
      try {
        const result = await action(halt.signal);
        halt.signal.throwIfAborted();
        observation();
        return result;
      } catch (error) {
        throw halt.signal.aborted ? halt.signal.reason : error;
      } finally {
        clearInterval(timer);
      }
    },
  };
}
