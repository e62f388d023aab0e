import type { Box, Section, Span } from './markdown-outline.ts';

/** A story's place in a Markdown plan. */
export interface Task extends Span {
  /** Its id and title. */
  line: Span;
  /** Those that say whether it is done, and that a tick fills. */
  boxes: Box[];
  /** The section that gives it context. */
  section: Section;
  isHeading: boolean;
}

/** US-001, T012, 2.3 or "Task 4", perhaps in bold or brackets, and what sets it off from the title. */
const ID =
  /^[*_[]*(?:(?:Task|Iteration|Story|User Story|Ticket|Step) #?([A-Z]*-?\d[\w.-]*?)|((?:[A-Z][A-Z\d]*-)+\d+(?:\.\d+)*[a-z]?|T\d{2,}[a-z]?|\d+(?:\.\d+)+|\d+(?=\.)))[*_\]]*(?:[.:)]|\s[-–—](?=\s)|(?=\s|$))[*_]*(?:\s+|$)/;
const TASK_HEADING =
  /^[*_]*(?:(?:Task|Iteration|Story|User Story|Ticket|Step) #?[A-Z]*-?\d|\[?(?:[A-Z]+-)+\d)/;
const TASKS_HEADING = /^\W*(tasks|(implementation )?steps)$/i;
/** Boxes here are things to check, and no work of their own. */
const NOT_WORK =
  /(acceptance|success|exit|completion) criteria|definition of done|(validation|review|verification) checklist|legend|post-completion|success metrics|open questions|out of scope/i;

export function splitId(line: string): { id?: string; title: string } {
  const [match = '', named, plain] = ID.exec(line) ?? [];
  const title = line.slice(match.length).trim();
  return title ? { id: named ?? plain, title } : { title: line.trim() };
}

/** The stories of a plan, and the sections whose boxes are `leftOut`. */
export function findTasks(text: string, sections: Section[]): { tasks: Task[]; leftOut: Section[] } {
  const hasId = ({ line }: Box) => /^\W*[A-Z]/.test(splitId(text.slice(line.start, line.end)).id ?? '');
  const isTask = ({ box, heading, above }: Section) =>
    box !== undefined ||
    TASK_HEADING.test(heading) ||
    (/^\d+\. /.test(heading) && TASKS_HEADING.test(above.at(-1)?.heading ?? ''));
  const heads = new Map<Section, Section[]>();
  for (const section of sections) {
    const head = [...section.above, section].find(isTask);
    if (head) heads.set(head, [...(heads.get(head) ?? []), section]);
  }
  const boxesIn = (some: Section[]) => some.flatMap(({ box, boxes }) => (box ? [box, ...boxes] : boxes));
  const under = boxesIn([...heads.values()].flat());
  const areHeadings = under.filter((box) => !hasId(box)).length > boxesIn(sections).length / 2;

  if (areHeadings) {
    const tasks = [...heads].map(([head, parts]) => ({
      start: head.start,
      end: head.start + text.slice(head.start, parts.at(-1)?.end).replace(/\s*(\n-{3,}\s*)?$/, '').length,
      line: head.line,
      boxes: head.box ? [head.box] : boxesIn(parts),
      section: head,
      isHeading: true,
    }));
    const taken = new Set([...heads.values()].flat());
    return { tasks, leftOut: sections.filter((it) => !taken.has(it) && it.boxes.length > 0) };
  }

  const filled = sections.filter(({ boxes }) => boxes.length > 0);
  const isAside = (it: Section) =>
    [...it.above.filter(({ depth }) => depth > 1), it].some(({ heading }) => NOT_WORK.test(heading)) &&
    !it.boxes.some(hasId);
  const leftOut = filled.every(isAside) ? [] : filled.filter(isAside);
  const tasks = filled.filter((it) => !leftOut.includes(it)).flatMap((it) => listedTasks(text, it));
  return { tasks, leftOut };
}

/** Kiro may list 2.1 beside 2, and not below it. It is a step of 2 all the same. */
function listedTasks(text: string, section: Section): Task[] {
  const idOf = ({ line }: Box | Task) => splitId(text.slice(line.start, line.end)).id ?? '';
  const tasks: Task[] = [];
  for (const box of section.boxes.filter(({ isNested }) => !isNested)) {
    const last = tasks.at(-1);
    if (last && /^\d+$/.test(idOf(last)) && idOf(box).startsWith(`${idOf(last)}.`))
      Object.assign(last, { end: box.end, boxes: [...last.boxes, box] });
    else tasks.push({ ...box, boxes: [box], section, isHeading: false });
  }
  return tasks;
}
