import { note } from '../../prompt/template.ts';
import type { ItemPull, Source } from '../../queue/source.ts';
import type { Emit } from '../../run/events.ts';
import type { Item } from '../../store/ledger.ts';
import type { Place } from '../../store/place.ts';
import { describeError } from '../../system/describe-error.ts';
import { enqueuePullUpdates } from './close-out.ts';
import { ESCALATION, MAX_BLOCKS } from './outcome-text.ts';
import type { Session, Tracker } from './service.ts';
import { Refused, withServiceRetries } from './service-errors.ts';
import { readWhole, ticketQueue } from './ticket-queue.ts';
import { trackerFile, withTaken } from './tracker-file.ts';
import { type Connection, dropMoved, sendUpdate, takeTicket } from './updates.ts';
import { addToWorkLog } from './work-log.ts';

/** A tracker's tickets as a source: nothing is lost or doubled while the service is down, and thrashing is escalated. */
export function trackerSource(place: Place, tracker: Tracker, emit: Emit): Source {
  const { title, name, howToAnswer, closingLine, connect } = tracker;
  const tell = (text: string) => emit({ type: 'notice', text });
  const file = trackerFile(place, title);
  const queue = ticketQueue(file, tell);
  let stage: 'new' | 'logged_in' | 'searched' = 'new';
  let outage: string | undefined;
  const complaints: string[] = [];
  const complain = (text: string) => {
    complaints.push(text);
    tell(text);
  };
  const tried = new Set<string>();
  let pullsToReport: ItemPull[] = [];

  /** Until the first search has worked, any trouble is an error. After that, work may be under way. */
  async function withConnection(
    signal: AbortSignal | undefined,
    action: (connection: Connection) => Promise<void>,
  ) {
    if (outage) return false;
    try {
      const write: Session['write'] = (what, send, onRefusal = complain) =>
        withServiceRetries(signal, send).then(
          () => true,
          async (error: unknown) => {
            if (!(error instanceof Refused)) throw error;
            // A revoked token looks like a missing permission, and must not cost the update.
            await service.logIn();
            onRefusal(`${title} refused ${what}: ${error.said}`);
            return false;
          },
        );
      const session = { signal, tell, complain, write };
      const service = await connect(session);
      if (stage === 'new') await service.logIn();
      if (stage === 'new') stage = 'logged_in';
      await action({ ...session, service, title, howToAnswer, file });
      return true;
    } catch (error) {
      if (signal?.aborted) return false;
      if (stage !== 'searched') throw error;
      const owed = file.load().owed.map(({ key }) => key);
      outage = `${describeError(error)}${owed.length > 0 ? ` The next run will update ${owed.join(', ')}.` : ''}`;
      tell(outage);
      return false;
    }
  }

  return {
    name,
    // A changed query is still the same team's queue.
    id: title,
    itemsName: 'Tickets',
    paths: [],
    // A crash is seldom the ticket's fault, and going on would block a team's whole queue.
    maxCrashes: 3,
    notes: () => [note('ticket-rules', { service: title })],
    filesAfter: () => ({}),
    tickets: {
      closingLine,
      updatePulls(pulls) {
        pullsToReport = pulls.filter(({ isUnopened }) => !isUnopened);
        for (const { id, state } of pulls) if (state === 'open') queue.inReview.add(id);
      },
      async read(id, signal) {
        let item: Item | undefined;
        await withConnection(signal, async ({ service }) => {
          const ticket = await readWhole(service, id);
          if (ticket && !(await service.refusal?.(id))) item = ticket.item;
        });
        return item;
      },
    },
    async refresh(signal) {
      await withConnection(signal, ({ service }) => queue.refresh(service));
      stage = 'searched';
    },
    list() {
      const open = queue.open();
      const trouble = [...complaints.slice(0, 3), ...(outage ? [outage] : [])].join(' ') || undefined;
      return { open, trouble, whyEmpty: open.length === 0 ? 'No ticket is waiting.' : undefined };
    },
    async take({ id }, signal) {
      const ticket = queue.take(id);
      return ticket !== undefined && withConnection(signal, (connection) => takeTicket(connection, ticket));
    },
    report(item, outcome) {
      if (outcome.kind === 'passed') queue.passed(item.id);
      if (outcome.kind === 'passed' && outcome.pull) queue.inReview.add(item.id);
      const held = file.load().taken.find(({ key }) => key === item.id);
      // It stays taken until its pull request is there, so that any machine can still make that.
      if (!held || (outcome.kind === 'passed' && outcome.pull?.isUnopened)) return;
      const blocked = held.blocks + 1 >= MAX_BLOCKS ? 'escalated' : 'blocked';
      const kind = outcome.kind !== 'passed' ? blocked : outcome.pull ? 'review' : 'done';
      addToWorkLog(place, item, outcome, held.ref);
      // The taken ticket becomes an update in one write.
      file.change(({ taken, owed }) => ({
        taken: withTaken(taken, held.key),
        owed: [...owed, { ...held, kind, outcome }],
      }));
      if (kind === 'escalated') emit({ type: 'escalated', story: item.id, reason: ESCALATION });
    },
    async flush(signal) {
      await withConnection(signal, async (connection) => {
        if (stage !== 'searched') await dropMoved(connection);
        const sendUpdates = async () => {
          for (const update of file.load().owed.filter(({ ref }) => !tried.has(ref))) {
            await sendUpdate(connection, update);
            tried.add(update.ref);
          }
        };
        await sendUpdates();
        await enqueuePullUpdates(connection, pullsToReport.splice(0));
        await sendUpdates();
      });
    },
  };
}
