import { positionIn } from '../../base/json-syntax.ts';
import { clip, listSome, plural } from '../../base/text.ts';
import type { Entry, Sheet } from './format.ts';
import { editedTask, readLabels, withoutTask, withTask } from './markdown-edit.ts';
import { outline, type Section } from './markdown-outline.ts';
import { findTasks, splitId, type Task } from './markdown-tasks.ts';

const SECTION_LENGTH = 1500;
const GATES_HEADING = /^\W*(validation commands|quality gates)\W*$/i;
const PARALLEL = /^(\[\w+\]\s*)*\[P\]/;

export function readMarkdownSheet(text: string): Sheet {
  const sections = outline(text);
  const { tasks, leftOut } = findTasks(text, sections);
  const body = (section: Section, end = section.end) => text.slice(section.bodyStart, end).trim();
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
    const { fields, rest } = readLabels(text.slice(task.line.end, task.end));
    return {
      fields: { id, title: title.replace('[P] ', ''), ...fields, ...(rest && { notes: rest }) },
      state: stateOf(task),
      stage,
      context: contextOf(task),
      idPrefix: '',
      position: () => positionIn(text, task.start),
    };
  });
  const gates = sections
    .filter(({ heading }) => GATES_HEADING.test(heading))
    .flatMap((section) => body(section).match(/(?<=^[-*+] +`)[^`\r\n]+(?=`)/gm) ?? []);
  const names = leftOut.map(({ heading, boxes }) => `"${heading}" (${boxes.length})`);
  const isHeading = tasks[0]?.isHeading;
  return {
    entries,
    hasPriorities: false,
    format: `Markdown, each ${isHeading ? 'task heading' : 'outermost box'} a story, in order`,
    overview: text.slice(0, tasks[0]?.start).replace(/\r\n?/g, '\n').trim(),
    gates,
    notices:
      names.length > 0
        ? [
            `The boxes under ${plural(names.length, 'heading')} are not read as stories: ${listSome(names, 5)}.`,
          ]
        : [],
    edit: (index, change) => editedTask(text, tasks[index] as Task, change),
    add: (story, index = tasks.length - 1) => withTask(text, tasks[index], story),
    remove: (index) => withoutTask(text, tasks[index] as Task),
  };
}

function stateOf({ boxes }: Task): Entry['state'] {
  if (boxes.length === 0) return { held: 'it has no box to tick' };
  const marks = boxes.map(({ mark }) => mark.trim());
  const unclear = marks.find((mark) => !/^([xX✓✔✅]\ufe0f?)?$/u.test(mark));
  if (unclear) return { held: `its box holds "${unclear}", which says neither open nor done` };
  return { passes: !marks.includes('') };
}
