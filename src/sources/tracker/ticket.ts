import { clip, oneLine, plainText, plural, shortHash } from '../../base/text.ts';
import { note } from '../../prompt/template.ts';
import type { Item } from '../../store/ledger.ts';
import { redact } from '../../system/secrets.ts';
import { ESCALATION } from './outcome-text.ts';
import type { Comment, TicketState, TicketSummary } from './service.ts';
import type { PendingUpdate, Taken } from './tracker-file.ts';

/** Together they stay inside the task's limit of 256 KiB. */
const DESCRIPTION_LENGTH = 40_000;
const COMMENTS_LENGTH = 30_000;
const COMMENT_LENGTH = 10_000;
const MARK = /\s*\(omk-ralph (done|review|blocked|escalated) (\w+) (\w+)\)$/;

/** Our comments end in one. They are the only memory that all machines share. */
interface Mark {
  kind: PendingUpdate['kind'];
  /** Names the delivery, so that it is never made twice. */
  ref: string;
  /** A digest of the ticket as it was worked on. */
  seen: string;
}

export interface Ticket {
  state: TicketState;
  item: Item;
  /** A digest of all that people have written in it. */
  wording: string;
  /** How often it has been blocked since it was last done or escalated. */
  blocks: number;
  lastMark?: Mark;
}

export function markText({ kind, ref, seen }: Mark): string {
  return `(omk-ralph ${kind} ${ref} ${seen})`;
}

export function markIn(text: string): Mark | undefined {
  const [, kind, ref = '', seen = ''] = MARK.exec(text.slice(-100)) ?? [];
  return kind ? { kind: kind as Mark['kind'], ref, seen } : undefined;
}

/** A finished ticket counts as changed once it has been moved, and an escalated one only by its words. */
export function seenAs(kind: Mark['kind'], wording: string, status: string): string {
  return shortHash(kind === 'done' ? wording + status : wording).slice(-8);
}

export function readTicket(state: TicketState, comments: Comment[]): Ticket {
  const { key, summary, description } = state;
  const marks = comments.flatMap(({ text }) => markIn(text) ?? []);
  const people = comments
    .filter(({ isByPerson, text }) => isByPerson && !markIn(text))
    .map(({ text }) => text);
  const head = `${key}: ${titleOf(state)}`;
  const task = [
    head,
    clip(description, DESCRIPTION_LENGTH),
    clip(state.details ?? '', COMMENT_LENGTH),
    ...commentTexts(comments),
  ]
    .filter(Boolean)
    .join('\n\n');
  return {
    state,
    item: { ...itemOf(state), task: redact(plainText(task)) },
    wording: shortHash(JSON.stringify([summary, description, people])),
    blocks: marks.length - 1 - marks.findLastIndex(({ kind }) => kind !== 'blocked'),
    lastMark: marks.at(-1),
  };
}

/** Why a ticket that the search finds is not worked on. */
export function whySkipped({ state, wording, lastMark }: Ticket): string | undefined {
  if (state.isClosed) return `It is ${state.status}.`;
  if (lastMark?.kind === 'review') return 'It is in review. A run with --pr follows its pull request.';
  if (!lastMark || (lastMark.kind === 'blocked' && !state.awaitsAnswer)) return undefined;
  if (lastMark.seen !== seenAs(lastMark.kind, wording, state.status)) return undefined;
  if (lastMark.kind === 'blocked') return 'It waits for an answer.';
  return lastMark.kind === 'done' ? 'It has been done, and not changed or moved since.' : ESCALATION;
}

/** Whether a ticket is still where a run left it. */
export function isStillOurs({ statuses, assignee }: Taken, now: TicketSummary): boolean {
  const isMoving = statuses.length > 1;
  return statuses.includes(now.status) && (isMoving || now.assignee === assignee);
}

/** A ticket is data: it gives no check, criterion or protection. */
export function itemOf(ticket: TicketSummary): Item {
  return { id: ticket.key, title: titleOf(ticket), task: '', verify: [], accept: [], protect: [] };
}

function titleOf({ summary }: TicketSummary): string {
  return oneLine(redact(plainText(summary)), 255);
}

/** The newest that fit. */
function commentTexts(comments: Comment[]): string[] {
  const texts = comments.map(({ author, created, text }) => {
    const mark = markIn(text);
    const words = mark ? text.slice(0, -markText(mark).length).trimEnd() : text;
    const values = { author: mark ? 'an earlier run' : author, date: created.slice(0, 10) };
    return note('ticket-comment', { ...values, text: clip(words, COMMENT_LENGTH) });
  });
  let length = 0;
  const lastCut = texts.findLastIndex((text) => {
    length += text.length;
    return length > COMMENTS_LENGTH;
  });
  const cut = lastCut < 0 ? [] : [note('ticket-cut', { count: plural(lastCut + 1, 'earlier comment') })];
  return [...cut, ...texts.slice(lastCut + 1)];
}
