import { positionIn } from '../../base/json-syntax.ts';
import { clip, listSome } from '../../base/text.ts';
import type { BacklogDocument, Entry } from './format.ts';
import { codeIn, editedTask, meaningOfMark, readLabels, withoutTask, withTask } from './markdown-edit.ts';
import { outline, type Section } from './markdown-outline.ts';
import { findTasks, isAside, splitId, summaryBoxes, type Task } from './markdown-tasks.ts';
import { unreadWork } from './markdown-unread.ts';
import { meaningOf, stateFrom } from './state-words.ts';

const SECTION_LENGTH = 1500;
const GATES_HEADING = /^\W*(validation commands|quality gates)\W*$/i;
/** What people add to a line in place of a tick. */
const DROPPED = /\b(SKIPPED|DEFERRED|CANCELL?ED|OBSOLETE)\b/;
const DONE = /✅|\b(DONE|COMPLETED?)\b/;
const PARALLEL = /^(\[\w+\]\s*)*\[P\]/;

export function readMarkdownDocument(text: string): BacklogDocument {
  const sections = outline(text);
  const summary = summaryBoxes(text, sections);
  // What is nested in one of those is no story either.
  let isInSummary = false;
  for (const section of sections)
    section.boxes = section.boxes.filter((box) => {
      if (!box.isNested) isInSummary = summary.has(box);
      if (summary.has(box)) section.literals.push({ start: box.start, end: box.line.end });
      return !isInSummary;
    });
  const found = findTasks(text, sections);
  const { tasks } = found;
  const asides = found.leftOut.filter((it) => isAside(text, it));
  const body = (section: Section, end = section.end) => text.slice(section.bodyStart, end).trim();
  const contexts = new Map<Section, string[]>();
  const contextOf = ({ section, isHeading }: Task) => {
    const headings = [...section.above, ...(isHeading ? [] : [section])].map(({ heading }) => heading);
    const intro = isHeading || section === tasks[0]?.section ? '' : body(section, section.boxes[0]?.start);
    return [headings.join('') && `Part of: ${headings.join(' > ')}`, clip(intro, SECTION_LENGTH)].filter(
      Boolean,
    );
  };

  let [stage, lastParallelIn] = [0, undefined as Section | undefined];
  const entries = tasks.map((task): Entry => {
    const { id, title } = splitId(text.slice(task.line.start, task.line.end));
    // Neighbours that are both marked [P] do not wait for each other.
    const parallelIn = PARALLEL.test(title) ? task.section : undefined;
    if (!parallelIn || parallelIn !== lastParallelIn) stage++;
    lastParallelIn = parallelIn;
    if (!contexts.has(task.section)) contexts.set(task.section, contextOf(task));
    const { fields, rest } = readLabels(text, task);
    return {
      fields: { id, title: title.replace(/\[P\]\s/, ''), ...fields, ...(rest && { notes: rest }) },
      state: stateOf(task, text.slice(task.line.start, task.line.end)),
      stage,
      context: contexts.get(task.section) ?? [],
      position: () => positionIn(text, task.start),
    };
  });
  const isHeading = tasks[0]?.isHeading;
  return {
    entries,
    hasPriorities: false,
    format: `Markdown, each ${isHeading ? 'task heading' : 'outermost box'} a story, in order`,
    overview: text.slice(0, tasks[0]?.start).replace(/\r\n?/g, '\n').trim(),
    isStrict: false,
    gates: sections
      .filter(({ heading }) => GATES_HEADING.test(heading))
      .flatMap((it) => commandsIn(text, it)),
    notices: Object.entries({
      'The boxes under these headings are no stories': asides.map(
        (it) => `"${it.heading}" (${it.boxes.length})`,
      ),
      'These boxes sum up a section, whose own boxes are the stories': [...summary].map(
        ({ line }) => `"${clip(text.slice(line.start, line.end), 40)}"`,
      ),
    }).flatMap(([what, names]) => (names.length > 0 ? `${what}: ${listSome(names, 5)}.` : [])),
    unreadWork: { places: unreadWork(text, sections, found) },
    edit: (index, change) => editedTask(text, tasks[index] as Task, change),
    add: (story, index = tasks.length - 1) => withTask(text, tasks[index], story),
    remove: (index) => withoutTask(text, tasks[index] as Task),
  };
}

function stateOf({ boxes, section, isHeading }: Task, line: string): Entry['state'] {
  if (boxes.length === 0) return { held: 'it has no box to tick' };
  const unusual = boxes.find(({ mark }) => !['open', 'done'].includes(meaningOfMark(mark) ?? ''));
  if (unusual) return stateFrom(meaningOfMark(unusual.mark), `its box holds "${unusual.mark}"`);
  if (boxes.every(({ mark }) => meaningOfMark(mark) === 'done')) return { passes: true };
  if (/^~~.*~~$/.test(line.trim())) return stateFrom('dropped', 'it is struck out');
  const [word] = DROPPED.exec(`${line} ${section.heading}`) ?? [];
  if (word) return stateFrom(meaningOf(word), `it is marked ${word}`);
  const [claim] = (isHeading && DONE.exec(line)) || [];
  return claim ? stateFrom(undefined, `it is marked ${claim} and has open boxes`) : { passes: false };
}

/** The code in each list item, and each line of a code block. */
function commandsIn(text: string, { items, literals }: Section): string[] {
  const lines = literals.flatMap(({ start, end }) =>
    text
      .slice(start, end)
      .split(/\r\n?|\n/)
      .slice(1, -1),
  );
  return [
    ...items.flatMap(({ start, end }) => codeIn(text.slice(start, end).split(/[\r\n]/)[0] ?? '') ?? []),
    ...lines.map((line) => line.trim().replace(/^\$ /, '')).filter((line) => /^[^#]/.test(line)),
  ];
}
