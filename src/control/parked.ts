import { join } from 'node:path';
import { decodeText } from '../base/encoding.ts';
import { BLOCKED_PATH } from '../base/paths.ts';
import { plainText } from '../base/text.ts';
import { isBlockersNote, isSingleTaskNote, readAnswers } from '../loop/answers.ts';
import { nextStepText } from '../loop/next-step.ts';
import { findSameStory, type StoryText } from '../loop/story-identity.ts';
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
  absent = loadParked(place).absent,
): ParkedItem[] {
  const before = withNoteRead(place);
  const own = change(before.items.filter((item) => item.source === source));
  const items = [...before.items.filter((item) => item.source !== source), ...own];
  const shown = own.filter(({ isUnfinished }) => !isUnfinished);
  const next = nextStepText(afterQueue(place, loadLedger(place), own));
  const text = shown.length > 0 ? `${redact(plainText(parkedNote(shown, next)))}\n` : '';
  // An editor that had an older note open may save those lines again.
  const noteLines = items.length > 0 ? [...new Set([...before.noteLines, ...text.split('\n')])] : [];
  parkedFile(place).save({ ...before, items, absent, noteSource: source, noteLines });
  const found = readNote(place);
  if (text && found !== text) {
    prepareStateFolder(place);
    writeAtomic(join(place.project, BLOCKED_PATH), text);
  } else if (!text && !isSingleTaskNote(found)) removeFile(join(place.project, BLOCKED_PATH));
  return own;
}

/** Brings the note's next step up to date, for a caller that holds the lock. */
export function refreshNote(place: Place): void {
  const { items, noteSource } = loadParked(place);
  if (items.length > 0 && !isSingleTaskNote(readNote(place))) writeParked(place, noteSource, (same) => same);
}

/** Takes in what has been written in the note, and leaves the note as it is. */
export function keepAnswers(place: Place): void {
  if (loadParked(place).items.length > 0) withLock(place, () => parkedFile(place).save(withNoteRead(place)));
}

/** A source's items as they stand to the source's `open` stories now: by their present ids, and without those that are gone. */
export function readParkedAmong(place: Place, source: string, open: () => StoryText[]): ParkedItem[] {
  const { items, absent = [] } = withNoteRead(place);
  const all = [...items, ...absent].filter((item) => item.source === source);
  return all.length > 0 ? matchToStories(all, open()).present : [];
}

/**
 * Has the stored items follow the source's `open` stories. One that is `gone` is kept out of sight, as its backlog
 * may lack it only on this branch. It is dropped once it is `ticked`, and at once where the source has no ticks.
 */
export function matchParked(place: Place, source: string, open: StoryText[], ticked: string[] | undefined) {
  const isOwn = (item: ParkedItem) => item.source === source;
  const { items, absent = [] } = loadParked(place);
  if (![...items, ...absent].some(isOwn)) return { items: [], gone: [] };
  return withLock(place, () => {
    const stored = withNoteRead(place);
    const [shown, hidden] = [stored.items.filter(isOwn), stored.absent?.filter(isOwn) ?? []];
    const { present, missing } = matchToStories([...shown, ...hidden], open);
    const kept = missing.filter(({ id }) => ticked && !ticked.includes(id));
    const others = stored.absent?.filter((item) => !isOwn(item)) ?? [];
    const items = writeParked(place, source, () => present, [...others, ...kept]);
    return { items, gone: missing.filter((item) => shown.includes(item)) };
  });
}

function matchToStories(items: ParkedItem[], open: StoryText[]) {
  const [present, missing]: [ParkedItem[], ParkedItem[]] = [[], []];
  for (const item of items) {
    const story = item.isTicket ? open.find(({ id }) => id === item.id) : findSameStory(item, open);
    if (!story || present.some(({ id }) => id === story.id)) missing.push(item);
    else present.push({ ...item, id: story.id, title: story.title || item.title });
  }
  return { present, missing };
}

export function withAnswer(item: ParkedItem, text?: string): ParkedItem {
  return {
    ...item,
    isDue: true,
    isDeferred: undefined,
    claim: text ? undefined : item.claim,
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
