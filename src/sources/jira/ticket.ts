import { clip, oneLine, plainText, plural, shortHash } from '../../base/text.ts';
import { note } from '../../prompt/template.ts';
import type { Mark } from '../../store/jira-file.ts';
import type { Item } from '../../store/ledger.ts';
import { redact } from '../../system/secrets.ts';
import { readBody } from './adf.ts';
import type { Comment, Issue } from './api.ts';

/** Together they stay inside the task's limit of 256 KiB. */
const DESCRIPTION_LENGTH = 40_000;
const COMMENTS_LENGTH = 30_000;
const COMMENT_LENGTH = 10_000;
const MARK = /\s*\(omk-ralph (done|blocked|escalated) (\w+) (\w+)\)$/;

export interface Ticket {
  issue: Issue;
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

export function readTicket(issue: Issue, comments: Comment[]): Ticket {
  const description = readBody(issue.fields.description);
  const marks = comments.flatMap(({ text }) => markIn(text) ?? []);
  const people = comments
    .filter(({ isByPerson, text }) => isByPerson && !markIn(text))
    .map(({ text }) => text);
  const head = `${issue.key}: ${titleOf(issue)}`;
  const task = [head, clip(description, DESCRIPTION_LENGTH), ...commentTexts(comments)]
    .filter(Boolean)
    .join('\n\n');
  return {
    issue,
    item: { ...itemOf(issue), task: redact(plainText(task)) },
    wording: shortHash(JSON.stringify([issue.fields.summary, description, people])),
    blocks: marks.length - 1 - marks.findLastIndex(({ kind }) => kind !== 'blocked'),
    lastMark: marks.at(-1),
  };
}

/** A ticket is data: it gives no check, criterion or protection. */
export function itemOf(issue: Issue): Item {
  return { id: issue.key, title: titleOf(issue), task: '', verify: [], accept: [], protect: [] };
}

function titleOf({ fields }: Issue): string {
  return oneLine(redact(plainText(fields.summary ?? '')), 255);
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
