import { existsSync } from 'node:fs';
import { changeParked, readParked } from '../../control/parked.ts';
import type { Halt } from '../../loop/halt.ts';
import type { Item } from '../../store/ledger.ts';
import { stopFile } from '../../store/place.ts';
import type { AgentSlot, QueueRun } from '../context.ts';
import { findOpen } from '../item/edits.ts';
import type { Fault } from '../item/shared-fault.ts';
import { isQueueWide, workItem } from '../item/work-item.ts';
import { unsavedItem } from '../open-ledger.ts';
import { updateParked } from '../parking/parked-items.ts';

/** Hands ready items to free agents, until none is left or the queue is told to stop. */
export function schedule(run: QueueRun, slots: AgentSlot[], outer: AbortSignal) {
  const { place, ledger, source, sourceFiles, view } = run;
  const { once, stopOnFailure } = run.request.queue;
  const begun = new Set<string>();
  const stop = new AbortController();
  const signal = AbortSignal.any([outer, stop.signal]);
  const free = [...slots];
  const errors: unknown[] = [];
  let stopped: { halt?: Halt } | undefined;
  let takesMore = true;

  let lastFault: (Fault & { id: string }) | undefined;

  /** One that was cut off comes first. One that is parked and unanswered comes last, and only once in a run. */
  const firstReady = () => {
    const parked = readParked(place, source.name);
    const waiting = parked.flatMap((it) => (it.isDeferred || !(it.isDue || it.isReopened) ? it.id : []));
    const isUnanswered = (id: string) => parked.some((it) => it.id === id && !it.isDue && !it.isReopened);
    const tried = new Set(ledger.read().parked.flatMap(({ id }) => (isUnanswered(id) ? id : [])));
    const { underway } = ledger.read();
    // A corrected title may have given one that is at work another id.
    const atWork = underway.flatMap((it) =>
      it.stage.kind === 'saved' ? [] : (findOpen(run, it)?.item.id ?? []),
    );
    const taken = new Set([...begun, ...tried, ...atWork]);
    const ready = sourceFiles
      .list()
      .open.flatMap(({ item, isReady }) => (isReady && !taken.has(item.id) ? item : []));
    const rank = ({ id }: Item) => (underway.some(({ item }) => item.id === id) ? -2 : waiting.indexOf(id));
    return ready.sort((a, b) => rank(a) - rank(b))[0];
  };
  const mayBegin = () => !stopped && !view.halt() && !signal.aborted;
  const take = async (item: Item | undefined) =>
    item && mayBegin() && (await source.take(item, signal)) ? item : undefined;

  const fail = (error: unknown): undefined => {
    errors.push(error);
    stop.abort();
  };

  /** Two items in a row that fail alike halt the queue, and both go on from their work in the next run. */
  function noteFault(id: string, fault: Fault | undefined): void {
    const first = lastFault;
    lastFault = fault && { ...fault, id };
    if (!fault || first?.signature !== fault.signature || first.id === id) return;
    const reason = `${first.id} and ${id} failed in the same way, so the fault is unlikely to be theirs: ${fault.cause}.`;
    stopped ??= { halt: { stopReason: 'max_consecutive_failures_reached', reason } };
    changeParked(place, source.name, (items) =>
      items.map((it) => ([first.id, id].includes(it.id) ? { ...it, isDue: true, isDeferred: true } : it)),
    );
  }

  async function next(): Promise<Item | undefined> {
    await source.flush(signal);
    if (!takesMore || Date.now() >= run.deadlineMs || existsSync(stopFile(place))) return undefined;
    await source.refresh(signal);
    // An edit that is half made is waited for at the next landing.
    await run.inRepository(sourceFiles.reload);
    const { open, ticked } = sourceFiles.list();
    if (!source.tickets)
      updateParked(
        run,
        open.map(({ item }) => item),
        ticked,
      );
    const item = firstReady();
    const halt = item && run.budget.halt();
    if (halt) stopped ??= { halt };
    return take(item);
  }

  async function work(item: Item): Promise<void> {
    const slot = free.shift() as AgentSlot;
    begun.add(item.id);
    takesMore &&= !once;
    try {
      const result = await workItem(run, item, slot, signal);
      // It may be reopened, or answered.
      if (result.kind === 'passed' || (['parked', 'withdrawn'].includes(result.kind) && !source.tickets))
        begun.delete(item.id);
      if (result.kind === 'parked' || result.kind === 'deferred') takesMore &&= !stopOnFailure;
      noteFault(item.id, result.kind === 'parked' ? result.fault : undefined);
      if (result.kind !== 'stopped') return await view.show();
      stopped ??= result;
      // The STOP file and the time limit reach the others by themselves, and let a phase finish.
      if (!isQueueWide(result.halt)) stop.abort();
    } catch (error) {
      fail(error);
    } finally {
      free.unshift(slot);
    }
  }

  return {
    /** Whether nothing is left that an agent could begin. */
    async isDrained(): Promise<boolean> {
      await source.flush(signal);
      await source.refresh(signal);
      await sourceFiles.reload();
      return !firstReady() && !sourceFiles.list().trouble;
    },
    /** Returns how an item stopped the whole queue, if one did. */
    async workAll(): Promise<{ halt?: Halt } | undefined> {
      // An item that was cut off in the checkout has the state file, and goes on before any other begins.
      const cutOff = unsavedItem(ledger.read())?.item;
      if (!cutOff) await view.show();
      else if (await take(cutOff)) await work(cutOff);
      else if (outer.aborted) return {};
      else return { halt: { stopReason: 'task_blocked', reason: sourceFiles.list().trouble ?? '' } };

      for (const running = new Set<Promise<unknown>>(); ; ) {
        // One that ends during the search may make another ready.
        const atWork = [...running];
        const item =
          mayBegin() && running.size < run.crowding.allowed() && free.length > 0
            ? await next().catch(fail)
            : undefined;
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
