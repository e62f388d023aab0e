import { meaningOfMark } from './markdown-edit.ts';
import type { Section, Span } from './markdown-outline.ts';
import { type findTasks, isAside, PHASE, splitId, type Task, topicOf } from './markdown-tasks.ts';

const ENDED = 'done|completed?|finished|shipped|delivered|fixed|skipped|deferred|cancell?ed|obsolete';
/** A line is finished by a tick sign, or by a word of `ENDED` in capitals or set off at its end. */
const FINISHED = [
  new RegExp(`✅|✔|✓|~~|\\b(${ENDED.toUpperCase()})\\b`),
  new RegExp(`[(:–—-]\\W*(${ENDED})\\W*$`, 'i'),
];
const LOG = /^\P{L}*(done|completed?|finished|shipped)\b/iu;
const TO_DO =
  /^\P{L}*(to.?dos?( list| items)?(?!\s*\w)|(remaining|outstanding|next (up|steps)|up next|pending|backlog|not (yet )?(started|done)|to be (done|completed)|in progress|open (tasks|issues|items)|(high|medium|low) priority)\b)/iu;
/** A box that begins a line or a cell, a sign for "not yet", or a cell or "Status:" that says so. */
const OPEN_MARK =
  /(?<=(?:^|\|)[\t >*+-]{0,20})\[ \]|[☐⬜🔲⏳🚧]|(\||status\W{1,6})[^\w|\n]{0,8}(to.?do|pending|not started|in progress)[^\w|\n]{0,8}(?=\||$)/gimu;

const isFinished = (line: string) => FINISHED.some((pattern) => pattern.test(line));

/** Where a plan has open work that is none of its `tasks`. */
export function unreadWork(text: string, sections: Section[], found: ReturnType<typeof findTasks>): string[] {
  const { tasks, leftOut, boxless } = found;
  const textOf = ({ start, end }: Span) => text.slice(start, end);
  const topics = new Set(tasks.map(({ line }) => topicOf(textOf(line))));
  const ids = new Set(tasks.flatMap(({ line }) => splitId(textOf(line)).id ?? []));
  const isKnown = new Uint8Array(text.length);
  const code = [...text.matchAll(/`[^`\n]*`/g)].map((it) => ({
    start: it.index,
    end: it.index + it[0].length,
  }));
  const known = sections.flatMap((it) => [...it.literals, ...it.boxes, ...(isAside(text, it) ? [it] : [])]);
  for (const { start, end } of [...tasks, ...known, ...code]) isKnown.fill(1, start, end);

  const hasStrayBox = ({ boxes }: Section) =>
    boxes.some(({ mark, line }) => meaningOfMark(mark) !== 'done' && !topics.has(topicOf(textOf(line))));
  // A mark in a section that has stories, or above some, may only sum those up.
  const storySections = new Set(tasks.flatMap(({ section }) => [...section.above, section]));
  const hasOpenMark = (section: Section) =>
    [...textOf(section).matchAll(OPEN_MARK)].some(
      (mark) => !isKnown[section.start + mark.index] && (mark[0] === '[ ]' || !storySections.has(section)),
    );
  const unread = new Set([
    ...leftOut.filter((it) => !isKnown[it.start] && hasStrayBox(it)),
    ...boxless.filter(({ heading }) => !isFinished(heading) && !ids.has(splitId(heading).id ?? '')),
    ...plainToDos(text, sections, tasks).filter((it) => !isKnown[it.start]),
    ...sections.filter(hasOpenMark),
  ]);
  return [...unread].map(({ heading }) => (heading ? `under "${heading}"` : 'at the top'));
}

/** The sections without a box whose place in the plan says that they are work. */
function plainToDos(text: string, sections: Section[], tasks: Task[]): Section[] {
  const withBoxes = new Set(sections.flatMap((it) => (it.boxes.length > 0 ? [...it.above, it] : [])));
  // Where all the boxes are a log of what is done, the open work is in the other sections.
  const isOnlyLog =
    tasks.length > 0 && tasks.every(({ section, isHeading }) => !isHeading && LOG.test(section.heading));
  const hasPhases = [...withBoxes].some(({ heading }) => PHASE.test(heading));
  const topics = new Set([...withBoxes].map(({ heading }) => topicOf(heading)));
  const taskTopics = new Set(tasks.map(({ line }) => topicOf(text.slice(line.start, line.end))));
  const isToDo = ({ heading, depth }: Section) => depth > 1 && TO_DO.test(heading);
  return sections.filter((section) => {
    const { above, heading, items } = section;
    if (
      withBoxes.has(section) ||
      [...above, section].some((it) => LOG.test(it.heading) || isFinished(it.heading))
    )
      return false;
    const hasOpenItem = items.some(
      (it) => it.parentStart === undefined && !isFinished(text.slice(it.start, it.end)),
    );
    const isPhaseWithoutBoxes =
      hasPhases && PHASE.test(heading) && !topics.has(topicOf(heading)) && !taskTopics.has(topicOf(heading));
    return above.some(isToDo) || (hasOpenItem && (isToDo(section) || isOnlyLog || isPhaseWithoutBoxes));
  });
}
