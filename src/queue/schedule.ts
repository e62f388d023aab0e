import { existsSync } from 'node:fs';
import type { Agent } from '../agent/agent.ts';
import type { Loop } from '../loop/loop.ts';
import { type Place, stopFile } from '../store/place.ts';
import type { Shift } from './shift.ts';
import { isQueueWideStop, workItem } from './work-item.ts';

/** Hands ready items to free agents, until none is left or the queue is told to stop. */
export function schedule(shift: Shift, places: Set<Place>) {
  const { books, source, request } = shift;
  const { once, stopOnFailure } = request.queue;
  const begun = new Set(books.read().parked.map(({ id }) => id));
  let takesMore = true;

  const firstReady = () => source.open(books.files()).find(({ id, isReady }) => isReady && !begun.has(id));

  const next = async (which: 'all' | 'resumed', signal: AbortSignal) => {
    const resumed = books.read().underway.find(({ item }) => !begun.has(item.id));
    if (!resumed) {
      if (which === 'resumed') return undefined;
      await source.remote?.settle(signal);
      if (!takesMore || Date.now() >= shift.deadlineMs || existsSync(stopFile(shift.place))) return undefined;
      await source.remote?.refresh(signal);
    }
    const item = resumed?.item ?? firstReady();
    if (!item || signal.aborted) return undefined;
    return (await source.remote?.take(item, signal)) === false ? undefined : { item, resumed };
  };

  return {
    /** Whether nothing is left that an agent could begin. */
    async isDrained(signal: AbortSignal): Promise<boolean> {
      await source.remote?.settle(signal);
      await source.remote?.refresh(signal);
      return !firstReady() && !source.remote?.trouble();
    },
    /** Returns the loop that stopped the whole queue, if one did. */
    async run(agents: Agent[], outer: AbortSignal, which: 'all' | 'resumed'): Promise<Loop | undefined> {
      const stop = new AbortController();
      const interrupt = AbortSignal.any([outer, stop.signal]);
      const free = [...agents];
      const running = new Set<Promise<void>>();
      const errors: unknown[] = [];
      let stopped: Loop | undefined;
      for (;;) {
        const agent = stopped || interrupt.aborted ? undefined : free.at(-1);
        const atWork = [...running];
        const job = agent && (await next(which, interrupt));
        if (!agent || !job || stopped || interrupt.aborted) {
          if (atWork.length === 0) break;
          await Promise.race(atWork);
          continue;
        }
        free.splice(free.indexOf(agent), 1);
        begun.add(job.item.id);
        takesMore &&= !once;
        const work = workItem(shift, job.item, { agent, interrupt, places }, job.resumed)
          .then((result) => {
            // It may be reopened.
            if (result.kind === 'passed') begun.delete(job.item.id);
            if (result.kind === 'parked') takesMore &&= !stopOnFailure;
            if (result.kind !== 'stopped') return;
            stopped ??= result.loop;
            // The STOP file and the time limit reach the others by themselves, and let a phase finish.
            if (!isQueueWideStop(result.loop)) stop.abort();
          })
          .catch((error: unknown) => {
            errors.push(error);
            stop.abort();
          })
          .finally(() => {
            running.delete(work);
            free.push(agent);
          });
        running.add(work);
      }
      if (errors.length > 0) throw errors[0];
      return stopped;
    },
  };
}
