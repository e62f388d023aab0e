import { meaningOfMark } from './markdown-edit.ts';
import type { Section, Span } from './markdown-outline.ts';
import { isAside, splitId, type Task, topicOf } from './markdown-tasks.ts';

const FINISHED = /✅|✔|✓|~~|\b(done|completed?|fixed|skipped|deferred|cancell?ed|obsolete)\b/i;
const LOG = /^\P{L}*(done|completed?|finished|shipped)\b/iu;
const TO_DO =
  /^\P{L}*(to.?do|remaining|outstanding|next (up|steps)|up next|pending|backlog|not started|in progress|open (tasks|issues|items)|(high|medium|low) priority)\b/iu;
/** A box that begins no list item, a sign for "not yet", a table's cell or a "Status:" that says so. */
const OPEN_MARK =
  /\[ \]|[☐⬜🔲⏳🚧]|(\||status\W{1,6})[^\w|\n]{0,8}(to.?do|pending|open|not started|in progress)[^\w|\n]{0,8}(?=\||$)/gimu;

/** Where a plan has open work that is none of its `tasks`. */
export function unreadWork(
  text: string,
  sections: Section[],
  { tasks, leftOut, boxless }: { tasks: Task[]; leftOut: Section[]; boxless: Section[] },
): string[] {
  const lineOf = ({ start, end }: Span) => text.slice(start, end);
  const listed = new Set(tasks.flatMap(({ line }) => [topicOf(lineOf(line)), splitId(lineOf(line)).id]));
  const isListed = (line: string) => listed.has(topicOf(line)) || listed.has(splitId(line).id ?? '');
  const isKnown = new Uint8Array(text.length);
  const asides = sections.filter((it) => isAside(text, it));
  for (const { start, end } of [
    ...tasks,
    ...asides,
    ...sections.flatMap((it) => [...it.literals, ...it.boxes]),
  ])
    isKnown.fill(1, start, end);

  for (const code of text.matchAll(/`[^`\n]*`/g)) isKnown.fill(1, code.index, code.index + code[0].length);

  // Where all the boxes are a log of what is done, the open work is in the other sections.
  const isOnlyLog =
    tasks.length > 0 && tasks.every(({ section, isHeading }) => !isHeading && LOG.test(section.heading));
  const isToDo = ({ heading }: Section) => TO_DO.test(heading);
  const withBoxes = new Set(sections.flatMap((it) => (it.boxes.length > 0 ? it.above : [])));
  const unread = new Set([
    ...leftOut.filter(
      (it) =>
        !isKnown[it.start] &&
        it.boxes.some(({ mark, line }) => meaningOfMark(mark) !== 'done' && !isListed(lineOf(line))),
    ),
    ...boxless.filter(({ heading }) => !FINISHED.test(heading) && !isListed(heading)),
    ...sections.filter((it) => {
      if (isKnown[it.start] || it.boxes.length > 0 || withBoxes.has(it)) return false;
      const path = [...it.above, it];
      if (path.some(({ heading }) => FINISHED.test(heading))) return false;
      const hasOpenItem = it.items.some(
        (item) => item.parentStart === undefined && !FINISHED.test(lineOf(item)),
      );
      return it.above.some(isToDo) || (hasOpenItem && (isToDo(it) || isOnlyLog));
    }),
  ]);
  // A mark in a section that has stories, or above some, may only sum those up.
  const ofStories = new Set(tasks.flatMap(({ section }) => [...section.above, section]));
  const marked = sections.filter((section) =>
    [...lineOf(section).matchAll(OPEN_MARK)].some(
      (mark) => !isKnown[section.start + mark.index] && (mark[0] === '[ ]' || !ofStories.has(section)),
    ),
  );
  return [...new Set([...unread, ...marked])].map(({ heading }) =>
    heading ? `under "${heading}"` : 'at the top',
  );
}
