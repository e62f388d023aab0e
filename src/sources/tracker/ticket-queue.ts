import type { Listing } from '../../queue/source.ts';
import type { Service, TicketSummary } from './service.ts';
import { unlessGone } from './service-errors.ts';
import { isStillOurs, itemOf, readTicket, type Ticket, whySkipped } from './ticket.ts';
import type { TrackerFile } from './tracker-file.ts';

/** One run's view of a search. Only its first ticket is read in full, and only that one is ready. */
export function ticketQueue(file: TrackerFile, tell: (text: string) => void) {
  /** Taken in this run and not passed. They have left the search, and are still open. */
  const held = new Map<string, Ticket>();
  /** No ticket is looked at twice in a run, whatever a lagging search says. */
  const seen = new Set<string>();
  /** Those that have an open pull request, on which others can build. */
  const inReview = new Set<string>();
  const told = new Set<string>();
  let next: Ticket | undefined;
  let blocked: TicketSummary[] = [];
  let waiting: TicketSummary[] = [];

  async function search(service: Service): Promise<TicketSummary[]> {
    const { owed } = file.load();
    const found = new Map((await service.search()).map((ticket) => [ticket.key, ticket]));
    return [...found.values()].filter(
      ({ key }) =>
        !seen.has(key) &&
        !inReview.has(key) &&
        !blocked.some((it) => it.key === key) &&
        !owed.some((update) => update.key === key),
    );
  }

  /** One that an earlier run left unfinished, and nobody has moved since. */
  async function unfinished(service: Service): Promise<Ticket | undefined> {
    for (const taken of file.load().taken.filter(({ key }) => !seen.has(key) && !inReview.has(key))) {
      const ticket = await readWhole(service, taken.key);
      if (ticket && isStillOurs(taken, ticket.state) && !(await service.refusal?.(taken.key))) return ticket;
    }
    return undefined;
  }

  async function first(service: Service): Promise<Ticket | undefined> {
    for (let [found] = waiting; found; [found] = waiting) {
      const ticket = await readWhole(service, found.key);
      const why = ticket && (whySkipped(ticket) ?? (await service.refusal?.(found.key)));
      if (why) tell(`${found.key} is skipped. ${why}`);
      if (why || ticket?.state.status !== found.status || ticket.state.assignee !== found.assignee) {
        seen.add(found.key);
        waiting.shift();
        continue;
      }
      const blockers = ticket.state.blockedBy?.filter((key) => !inReview.has(key)) ?? [];
      if (blockers.length > 0) {
        if (!told.has(found.key)) tell(`${found.key} waits for ${blockers.join(', ')}.`);
        told.add(found.key);
        blocked.push(...waiting.splice(0, 1));
        continue;
      }
      if (service.markIfStale(found.key)) waiting = await search(service);
      if (waiting[0]?.key === found.key) return ticket;
    }
    return undefined;
  }

  return {
    async refresh(service: Service): Promise<void> {
      [next, blocked] = [undefined, []];
      waiting = await search(service);
      next = (await unfinished(service)) ?? (await first(service));
    },
    open: (): Listing['open'] => [
      ...[...held.values(), ...(next ? [next] : [])].map(({ item, state }) => ({
        item,
        isReady: true,
        waitsFor: state.blockedBy,
      })),
      ...[...waiting, ...blocked]
        .filter(({ key }) => key !== next?.item.id && !seen.has(key))
        .map((ticket) => ({ item: itemOf(ticket), isReady: false })),
    ],
    /** Hands out the ready ticket, if it is this one. */
    take(key: string): Ticket | undefined {
      const ticket = next;
      if (ticket?.item.id !== key) return undefined;
      next = undefined;
      held.set(key, ticket);
      seen.add(key);
      return ticket;
    },
    inReview,
    passed: (key: string) => held.delete(key),
  };
}

export async function readWhole(service: Service, key: string): Promise<Ticket | undefined> {
  const state = await service.read(key);
  const comments = state && (await unlessGone(service, service.comments(key)));
  return state && comments && readTicket(state, comments);
}
