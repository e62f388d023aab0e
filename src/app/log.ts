import { join } from 'node:path';
import { parseISO } from 'date-fns/parseISO';
import { set } from 'date-fns/set';
import { subDays } from 'date-fns/subDays';
import { durationMs } from '../base/duration.ts';
import { RalphError, UsageError } from '../base/error.ts';
import { kimiTranscript } from '../kimi/transcript.ts';
import { type IterationEvent, isFailure } from '../loop/history.ts';
import { isDuration } from '../loop/options.ts';
import { appendHistory, readHistory } from '../store/history.ts';
import type { Place } from '../store/place.ts';
import { readIfPresent } from '../system/files.ts';

/** `number` counts the project's iterations from 1, across all its loops. */
export type LogEntry = IterationEvent & { number: number; at: string };

export interface LogFilter {
  failed?: boolean;
  /** A label, a duration or a time. */
  since?: string;
}

export function readLog(place: Place, { failed, since }: LogFilter = {}): LogEntry[] {
  const entries: LogEntry[] = [];
  let markedAt: number | undefined;
  for (const line of readHistory(place)) {
    if (line.type === 'iteration') entries.push({ number: entries.length + 1, ...line });
    if (line.type === 'mark' && line.label === since) markedAt = entries.length;
  }
  const fromMs = since === undefined || markedAt !== undefined ? 0 : timeOf(since);
  return entries
    .slice(markedAt)
    .filter((entry) => Date.parse(entry.at) >= fromMs && (!failed || isFailure(entry)));
}

export function markLog(place: Place, label: string): void {
  if (label.trim() === '') throw new UsageError('--mark needs a label.');
  appendHistory(place, { type: 'mark', label });
}

/** The prompts of an entry: the worker's, and the reviewer's if there was one. */
export function savedPrompt(place: Place, number: string, isReview = false): string {
  const entry = findEntry(place, number);
  return keptFile(place, isReview ? entry.review_prompt : entry.prompt, 'prompt', number);
}

/** What the worker or the reviewer said and did: from Kimi's own files, or else the output that was saved. */
export function transcript(place: Place, number: string, isReview = false): string {
  const entry = findEntry(place, number);
  const conversation = isReview ? entry.review_conversation_id : entry.conversation_id;
  const toMs = Date.parse(entry.at);
  // A run's conversations, and a reviewer's, each belong to one iteration.
  const fromMs = entry.driver === 'run' || isReview ? 0 : toMs - entry.duration_ms;
  const kimis = conversation && kimiTranscript(conversation, fromMs, toMs);
  return (
    kimis ||
    keptFile(place, isReview ? entry.review_output : entry.output, 'transcript', number) ||
    '(no output)'
  );
}

function findEntry(place: Place, number: string): LogEntry {
  const entries = readLog(place);
  const entry = entries[Number(number.replace(/^#/, '')) - 1];
  if (entry) return entry;
  const range = entries.length > 0 ? `Give a number from 1 to ${entries.length}.` : 'The history is empty.';
  throw new UsageError(`There is no entry ${number}. ${range}`);
}

function keptFile(place: Place, path: string | null | undefined, what: string, number: string): string {
  // The history is in the project, where anyone may have written it.
  if (!path || !/^\.omk\/state\/(prompts|logs)\/[\w.-]+$/.test(path))
    throw new RalphError(`Entry ${number} has no such ${what}.`);
  const bytes = readIfPresent(join(place.project, path));
  if (!bytes)
    throw new RalphError(`The ${what} of entry ${number} has been pruned; only the newest are kept.`);
  return bytes.toString();
}

function timeOf(since: string): number {
  if (isDuration(since)) return Date.now() - durationMs(since);
  const clock = /^([01]?\d|2[0-3]):([0-5]\d)$/.exec(since);
  if (clock) {
    const [hours, minutes] = clock.slice(1).map(Number);
    const today = set(new Date(), { hours, minutes, seconds: 0, milliseconds: 0 });
    return (today > new Date() ? subDays(today, 1) : today).getTime();
  }
  const timeMs = /^\d{4}-/.test(since) ? parseISO(since).getTime() : Number.NaN;
  if (!Number.isNaN(timeMs)) return timeMs;
  throw new UsageError(
    `--since "${since}" is no duration (2h), time (22:00, 2026-01-31T22:00) or label. Labels are set with \`log --mark\`.`,
  );
}
