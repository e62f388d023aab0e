import { appendFileSync, closeSync, fstatSync, openSync, readSync } from 'node:fs';
import { join } from 'node:path';
import type { HistoryEvent } from '../loop/history.ts';
import { attempt, readIfPresent } from '../system/files.ts';
import { redact } from '../system/secrets.ts';
import { mainPlace, type Place } from './place.ts';
import { prepareStateFolder } from './state-file.ts';

const NEWLINE = 0x0a;

export type HistoryLine = HistoryEvent & { version: 1; at: string };

export function appendHistory(owner: Place, event: HistoryEvent): void {
  const place = mainPlace(owner);
  prepareStateFolder(place);
  const file = openSync(historyFile(place), 'a+');
  try {
    const { size } = fstatSync(file);
    const last = Buffer.of(NEWLINE);
    if (size > 0) readSync(file, last, 0, 1, size - 1);
    const line = redact(JSON.stringify({ version: 1, at: new Date().toISOString(), ...event }));
    // A line torn by a crash must not take this one with it.
    appendFileSync(file, `${last[0] === NEWLINE ? '' : '\n'}${line}\n`);
  } finally {
    closeSync(file);
  }
}

/** Skips torn lines. */
export function* readHistory(place: Place): Generator<HistoryLine> {
  const bytes = readIfPresent(historyFile(place)) ?? Buffer.alloc(0);
  for (let start = 0; start < bytes.length; ) {
    const found = bytes.indexOf(NEWLINE, start);
    const end = found === -1 ? bytes.length : found;
    const line = parseLine(bytes.toString('utf8', start, end));
    if (line) yield line;
    start = end + 1;
  }
}

function parseLine(text: string): HistoryLine | undefined {
  const line = attempt(() => JSON.parse(text));
  const isWhole = line?.type === 'iteration' ? line.outcome && line.duration_ms >= 0 : line?.type;
  return isWhole && !Number.isNaN(Date.parse(line.at)) ? line : undefined;
}

function historyFile({ stateFolder }: Place): string {
  return join(stateFolder, 'history.jsonl');
}
