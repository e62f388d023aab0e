import { loadJiraFile } from '../../store/jira-file.ts';
import type { Item } from '../../store/ledger.ts';
import type { Place } from '../../store/place.ts';
import { assigneeOf, type Issue } from './api.ts';
import type { Line } from './deliver.ts';
import { isStillOurs, whySkipped } from './take.ts';
import { itemOf, readTicket, type Ticket } from './ticket.ts';

/** One run's view of a query. Only its first ticket is read in full, and only that one is ready. */
export function ticketQueue(place: Place, jql: string) {
  /** Taken in this run and not passed. They have left the query, and are still open. */
  const held = new Map<string, Item>();
  /** No ticket is looked at twice in a run, whatever a lagging search says. */
  const settled = new Set<string>();
  const fresh = new Set<string>();
  let next: Ticket | undefined;
  let waiting: Issue[] = [];

  async function search({ api }: Line): Promise<Issue[]> {
    const { owed } = loadJiraFile(place);
    const found = new Map((await api.search(jql, [...fresh])).map((issue) => [issue.key, issue]));
    return [...found.values()].filter(
      ({ key }) => !settled.has(key) && !owed.some((debt) => debt.key === key),
    );
  }

  /** One that an earlier run left unfinished, and nobody has moved since. */
  async function unfinished(line: Line): Promise<Ticket | undefined> {
    for (const taken of loadJiraFile(place).taken.filter((it) => !settled.has(it.key))) {
      const ticket = await read(line, taken.key);
      if (ticket && isStillOurs(taken, ticket.issue)) return ticket;
    }
    return undefined;
  }

  async function first(line: Line): Promise<Ticket | undefined> {
    for (let [found] = waiting; found; [found] = waiting) {
      const ticket = await read(line, found.key);
      const why = ticket && whySkipped(ticket, line.settings);
      const isCurrent = ticket && isAsFound(ticket.issue, found);
      if (why) line.tell(`${found.key} is skipped. ${why}`);
      if (!ticket || why || !isCurrent) {
        settled.add(found.key);
        waiting.shift();
      } else if (fresh.has(found.id) || !line.api.isCloud) return ticket;
      else {
        // Cloud shows a ticket's new status even while its index still finds it by the old one.
        fresh.add(found.id);
        waiting = await search(line);
        if (waiting[0]?.key === found.key) return ticket;
      }
    }
    return undefined;
  }

  return {
    async refresh(line: Line): Promise<void> {
      next = undefined;
      waiting = await search(line);
      next = (await unfinished(line)) ?? (await first(line));
    },
    open: () => [
      ...[...held.values(), ...(next ? [next.item] : [])].map((item) => ({ ...item, isReady: true })),
      ...waiting
        .filter(({ key }) => key !== next?.item.id && !settled.has(key))
        .map((issue) => ({ ...itemOf(issue), isReady: false })),
    ],
    /** Hands out the ready ticket, if it is this one. */
    take(key: string): Ticket | undefined {
      const ticket = next;
      if (ticket?.item.id !== key) return undefined;
      next = undefined;
      held.set(key, ticket.item);
      settled.add(key);
      return ticket;
    },
    passed: (key: string) => held.delete(key),
  };
}

function isAsFound(issue: Issue, found: Issue): boolean {
  return issue.fields.status.name === found.fields.status.name && assigneeOf(issue) === assigneeOf(found);
}

function read({ api }: Line, key: string): Promise<Ticket | undefined> {
  return api.unlessGone(api.issue(key).then(async (issue) => readTicket(issue, await api.comments(key))));
}
