import { join } from 'node:path';
import { decodeText } from '../base/encoding.ts';
import { BLOCKED_PATH } from '../base/paths.ts';
import { isBlockersNote, isOneTasks, readAnswers } from '../loop/answers.ts';
import { parkedNote } from '../prompt/run-prompts.ts';
import { loadLedger } from '../store/ledger-file.ts';
import { withLock } from '../store/lock.ts';
import { loadParked, type ParkedItem, type ParkedItems, parkedFile } from '../store/parked-file.ts';
import type { Place } from '../store/place.ts';
import { prepareStateFolder } from '../store/state-file.ts';
import { readIfPresent, removeFile, writeAtomic } from '../system/files.ts';
import { redact } from '../system/secrets.ts';
import { afterQueue } from './queue-next.ts';

// RALPH-BLOCKED.md shows the parked items, and is where a person may answer. So it is always read before it is written.

/** The items of one source, with what has been written in the note since. */
export function readParked(place: Place, source: string): ParkedItem[] {
  return withNoteRead(place).items.filter((item) => item.source === source);
}

/** Changes the items of one source, and writes the note again. Returns them. */
export function changeParked(
  place: Place,
  source: string,
  change: (items: ParkedItem[]) => ParkedItem[],
): ParkedItem[] {
  // Most runs have none, and take no lock for that.
  if (loadParked(place).items.length + change([]).length === 0) return [];
  return withLock(place, () => writeParked(place, source, change));
}

/** The same, for a caller that holds the lock. */
export function writeParked(
  place: Place,
  source: string,
  change: (items: ParkedItem[]) => ParkedItem[],
): ParkedItem[] {
  const before = withNoteRead(place);
  const own = change(before.items.filter((item) => item.source === source));
  const items = [...before.items.filter((item) => item.source !== source), ...own];
  const shown = own.filter(({ isUnfinished }) => !isUnfinished);
  const next = afterQueue(place, loadLedger(place), own);
  const text = shown.length > 0 ? `${redact(parkedNote(shown, next))}\n` : '';
  // An editor that had an older note open may save those lines again.
  const noteLines = items.length > 0 ? [...new Set([...before.noteLines, ...text.split('\n')])] : [];
  parkedFile(place).save({ ...before, items, noteSource: source, noteLines });
  const found = readNote(place);
  if (text && found !== text) {
    prepareStateFolder(place);
    writeAtomic(join(place.project, BLOCKED_PATH), text);
  } else if (!text && !isOneTasks(found)) removeFile(join(place.project, BLOCKED_PATH));
  return own;
}

/** Brings the note's next step up to date, for a caller that holds the lock. */
export function refreshNote(place: Place): void {
  const { items, noteSource } = loadParked(place);
  if (items.length > 0 && !isOneTasks(readNote(place))) writeParked(place, noteSource, (same) => same);
}

/** Takes in what has been written in the note, and leaves the note as it is. */
export function keepAnswers(place: Place): void {
  if (loadParked(place).items.length > 0) withLock(place, () => parkedFile(place).save(withNoteRead(place)));
}

/** Keeps items that their backlog lacks out of sight, until `welcomeBack`. */
export function setAbsent(place: Place, items: ParkedItem[]): void {
  if (items.length === 0) return;
  withLock(place, () => {
    const stored = loadParked(place);
    parkedFile(place).save({ ...stored, absent: [...(stored.absent ?? []), ...items] });
  });
}

export function welcomeBack(place: Place, source: string, isBack: (item: ParkedItem) => boolean): void {
  const backIn = ({ absent = [] }: ParkedItems) => absent.filter((it) => it.source === source && isBack(it));
  if (backIn(loadParked(place)).length === 0) return;
  withLock(place, () => {
    const stored = loadParked(place);
    const back = backIn(stored);
    const others = (items: ParkedItem[]) => items.filter((it) => !back.some(({ id }) => id === it.id));
    writeParked(place, source, (items) => [...others(items), ...back]);
    parkedFile(place).save({
      ...loadParked(place),
      absent: stored.absent?.filter((it) => !back.includes(it)),
    });
  });
}

export function withAnswer(item: ParkedItem, text?: string): ParkedItem {
  return {
    ...item,
    isDue: true,
    isDeferred: undefined,
    answers: [...new Set([...item.answers, ...(text ? [text] : [])])],
  };
}

function withNoteRead(place: Place): ParkedItems {
  const stored = loadParked(place);
  const note = stored.items.length > 0 ? readNote(place) : '';
  if (isBlockersNote(note)) return stored;
  const shown = stored.items.filter((item) => item.source === stored.noteSource && !item.isUnfinished);
  const answers = readAnswers(
    note,
    stored.noteLines,
    shown.map(({ id }) => id),
  );
  const isAnswered = (item: ParkedItem) => shown.includes(item) && answers.has(item.id);
  return {
    ...stored,
    items: stored.items.map((item) => (isAnswered(item) ? withAnswer(item, answers.get(item.id)) : item)),
  };
}

function readNote({ project }: Place): string {
  return decodeText(readIfPresent(join(project, BLOCKED_PATH)));
}
