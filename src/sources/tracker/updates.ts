import { randomBytes } from 'node:crypto';
import { describeError } from '../../system/describe-error.ts';
import { ESCALATION, outcomeBlocks } from './outcome-text.ts';
import type { Service, Session, TicketState, Tracker } from './service.ts';
import { isStillOurs, markIn, markText, seenAs, type Ticket } from './ticket.ts';
import { type PendingUpdate, type TrackerFile, withTaken } from './tracker-file.ts';

/** A service, and the session that it was connected with. */
export type Connection = Session & { service: Service; file: TrackerFile } & Pick<
    Tracker,
    'title' | 'howToAnswer'
  >;

/** Shows a ticket as begun. It is on record first, so that a crash cannot strand it so. */
export async function takeTicket({ service, file }: Connection, { state, wording, blocks }: Ticket) {
  const { key, status: from } = state;
  const ref = randomBytes(6).toString('hex');
  const keep = ({ assignee }: TicketState, ...statuses: string[]) =>
    file.change(({ taken }) => ({
      taken: withTaken(taken, key, { key, ref, statuses, assignee, wording, blocks }),
    }));

  keep(state, from);
  const to = await service.begin(state, (status) => keep(state, from, status));
  if (!to) return;
  // A workflow may assign the ticket as it moves it.
  const now = (await service.read(key)) ?? state;
  keep(now, now.status === from ? from : to);
}

/** Forgets the unfinished tickets that a person has since moved, taken over or deleted. */
export async function dropMoved({ service, file, tell }: Connection): Promise<void> {
  for (const held of file.load().taken) {
    const now = await service.read(held.key);
    if (now && isStillOurs(held, now)) continue;
    tell(`${held.key} was left unfinished, and has been moved or reassigned since. It is left as it is.`);
    file.change(({ taken }) => ({ taken: withTaken(taken, held.key) }));
  }
}

/** One ticket that the service keeps failing on must not hold up the others. */
export async function sendUpdate(connection: Connection, update: PendingUpdate): Promise<void> {
  const isShown = await showOutcome(connection, update).catch(async (error: unknown) => {
    await connection.service.logIn();
    connection.complain(
      `${update.key} could not be updated, which the next run tries again: ${describeError(error)}`,
    );
    return false;
  });
  if (isShown) connection.file.change(({ owed }) => ({ owed: owed.filter(({ ref }) => ref !== update.ref) }));
}

/**
 * Each step looks at the ticket first, so that all can be repeated from the start.
 * Returns false if the ticket shows nothing of it, and so would be done again.
 */
async function showOutcome(
  { service, title, howToAnswer, tell, write }: Connection,
  update: PendingUpdate,
): Promise<boolean> {
  const { key, kind, ref, wording, outcome } = update;
  const now = await service.read(key);
  if (!now) {
    tell(`${key} is gone from ${title}, so its outcome stands only in the work log.`);
    return true;
  }
  const mark = { text: markText({ kind, ref, seen: seenAs(kind, wording, now.status) }) };
  const isCommented = await write(`the comment on ${key}`, async () => {
    if ((await service.comments(key)).some(({ text }) => markIn(text)?.ref === ref)) return;
    const escalation = { text: kind === 'escalated' ? `Escalated. ${ESCALATION}` : '' };
    await service.comment(key, [...outcomeBlocks(outcome, howToAnswer), escalation, mark]);
  });
  return (await service.finish(update, mark)) || isCommented;
}
