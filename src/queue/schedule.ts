import { existsSync } from 'node:fs';
import type { Agent } from '../agent/agent.ts';
import type { Halt } from '../loop/loop.ts';
import type { Item } from '../store/ledger.ts';
import { stopFile } from '../store/place.ts';
import { heedUser } from './checkout.ts';
import type { QueueRun } from './queue-run.ts';
import { isQueueWide, workItem } from './work-item.ts';

/** Hands ready items to free agents, until none is left or the queue is told to stop. */
export function schedule(run: QueueRun, agents: Agent[], outer: AbortSignal) {
  const { place, ledger, source, view } = run;
  const { once, stopOnFailure } = run.request.queue;
  const begun = new Set(ledger.read().parked.map(({ id }) => id));
  const stop = new AbortController();
  const signal = AbortSignal.any([outer, stop.signal]);
  const free = [...agents];
  const errors: unknown[] = [];
  let stopped: { halt?: Halt } | undefined;
  let takesMore = true;

  const firstReady = () =>
    ledger.list().open.find(({ item, isReady }) => isReady && !begun.has(item.id))?.item;
  const mayBegin = () => !stopped && !signal.aborted;
  const take = async (item: Item | undefined) =>
    item && mayBegin() && (await source.take(item, signal)) ? item : undefined;

  const fail = (error: unknown): undefined => {
    errors.push(error);
    stop.abort();
  };

  async function next(): Promise<Item | undefined> {
    await source.flush(signal);
    if (!takesMore || Date.now() >= run.deadlineMs || existsSync(stopFile(place))) return undefined;
    await source.refresh(signal);
    if (!run.isInPlace) await run.inRepository(() => heedUser(run));
    return take(firstReady());
  }

  async function work(item: Item): Promise<void> {
    const agent = free.shift() as Agent;
    begun.add(item.id);
    takesMore &&= !once;
    try {
      const result = await workItem(run, item, agent, signal);
      // It may be reopened.
      if (result.kind === 'passed') begun.delete(item.id);
      if (result.kind === 'parked') takesMore &&= !stopOnFailure;
      if (result.kind !== 'stopped') return await view.show();
      stopped ??= result;
      // The STOP file and the time limit reach the others by themselves, and let a phase finish.
      if (!isQueueWide(result.halt)) stop.abort();
    } catch (error) {
      fail(error);
    } finally {
      free.unshift(agent);
    }
  }

  return {
    /** Whether nothing is left that an agent could begin. */
    async isDrained(): Promise<boolean> {
      await source.flush(signal);
      await source.refresh(signal);
      return !firstReady() && !ledger.list().trouble;
    },
    /** Returns how an item stopped the whole queue, if one did. */
    async workAll(): Promise<{ halt?: Halt } | undefined> {
      // An item that was cut off in the checkout has the state file, and goes on before any other begins.
      const cutOff = ledger.read().underway[0]?.item;
      if (!cutOff) await view.show();
      else if (await take(cutOff)) await work(cutOff);
      else if (outer.aborted) return {};
      else return { halt: { stopReason: 'task_blocked', reason: ledger.list().trouble ?? '' } };

      for (const running = new Set<Promise<unknown>>(); ; ) {
        // One that ends during the search may make another ready.
        const atWork = [...running];
        const item = mayBegin() && free.length > 0 ? await next().catch(fail) : undefined;
        if (item && mayBegin()) {
          const working: Promise<unknown> = work(item).then(() => running.delete(working));
          running.add(working);
        } else if (atWork.length > 0) await Promise.race(atWork);
        else if (errors.length > 0) throw errors[0];
        else return stopped;
      }
    },
  };
}
