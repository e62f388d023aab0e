import type { Box, ListItem, Section, Span } from './markdown-outline.ts';

/** A story's place in a Markdown plan. */
export interface Task extends Span {
  /** Its id and title. */
  line: Span;
  /** Those that say whether it is done, and that a tick fills. */
  boxes: Box[];
  /** The list items right below it. */
  items: ListItem[];
  /** The section that gives it context. */
  section: Section;
  isHeading: boolean;
}

const TASK_WORD = '(?:Task|Iteration|Story|User Story|Ticket|Step)';
/** US-001, but not UTF-8. */
const KEY = String.raw`(?!UTF|SHA|ISO|RFC|AES|CVE)(?:[A-Z][A-Z\d]*-)+\d+(?:\.\d+)*[a-z]?`;
/** T1.1, T012, 2.3 or "2." */
const NUMBER = String.raw`T\d+(?:\.\d+)+[a-z]?|T\d{2,}[a-z]?|\d+(?:\.\d+)+|\d+(?=\.)`;
const SEPARATOR = String.raw`[.:)]|\s[-–—](?=\s)|(?=\s|$)`;
const ID = new RegExp(
  String.raw`^[*_[]*(?:(?:${TASK_WORD}\s#?|#)([A-Z]*-?\d[\w.-]*?)|(${KEY}|${NUMBER}))[*_\]]*(?:${SEPARATOR})[*_]*(?:\s+|$)`,
);
const TASK_HEADING = new RegExp(String.raw`^[*_[]*(?:${TASK_WORD} #?[A-Z]*-?\d|#\d|${KEY})`);
const TASKS_HEADING = /^\W*(tasks|(implementation )?steps)$/i;
/** Boxes here are things to check or to keep in mind, and no work of their own. */
const ASIDE =
  /(acceptance|success|exit|completion) criteria|definition of done|(validation|review|verification) checklist|standard verification|legend|^format:|post-completion|success metrics|open questions|pitfalls|out of scope|current status|(work|progress|status) summary/i;

export const PHASE =
  /^\P{L}*((?:phase|stage|milestone|sprint|part|epic) (?:\d(?:[\w.]*\w)?|[a-z]|[ivx]+))\W*?(?:[:.)(–—-]|$)/iu;

export function splitId(line: string): { id?: string; title: string } {
  const [match = '', named, plain] = ID.exec(line) ?? [];
  const title = line.slice(match.length).trim();
  return title ? { id: named ?? plain, title } : { title: line.trim() };
}

/** Whether what stands here is to be checked or kept in mind. spec-kit has real tasks in "Success criteria validation". */
export function isAside(text: string, section: Section): boolean {
  return (
    [...section.above.filter(({ depth }) => depth > 1), section].some(({ heading }) => ASIDE.test(heading)) &&
    !section.boxes.some(({ line }) => /^[*_[]*T\d/.test(text.slice(line.start, line.end)))
  );
}

/** What a box and a heading have in common if they mean the same work: "phase 1", or else all their words. */
export function topicOf(line: string): string {
  const words = line.replace(/\]\([^)\n]*\)|[*_`[\]]/g, '').toLowerCase();
  const label = PHASE.exec(words);
  return label?.[1] ?? (words.match(/[\p{L}\d]+/gu) ?? []).join(' ');
}

/** The boxes of an overview: they only repeat later headings, which have boxes of their own. */
export function summaryBoxes(text: string, sections: Section[]): Set<Box> {
  const detailed = sections.flatMap((it) => (it.boxes.length > 0 || it.box ? [...it.above, it] : []));
  const headings = new Map(detailed.map((it) => [topicOf(it.heading), it]));
  return new Set(
    sections.flatMap((section) => {
      const outermost = section.boxes.filter(({ isNested }) => !isNested);
      const repeats = outermost.filter(({ line }) => {
        const head = headings.get(topicOf(text.slice(line.start, line.end)));
        return (
          head?.heading && head !== section && !section.above.includes(head) && head.start > section.start
        );
      });
      const arePhases = repeats.every(({ line }) => PHASE.test(text.slice(line.start, line.end)));
      const isOverview = arePhases
        ? repeats.length * 2 >= outermost.length
        : repeats.length > 1 && repeats.length === outermost.length;
      return isOverview ? repeats : [];
    }),
  );
}

/** The stories of a plan, the sections whose boxes are `leftOut`, and the task headings that have no box. */
export function findTasks(text: string, sections: Section[]) {
  const idOf = ({ line }: { line: Span }) => splitId(text.slice(line.start, line.end)).id ?? '';
  const titles = sections.filter(({ depth }) => depth === 1);
  const isTask = (section: Section) =>
    !(titles.length === 1 && section === titles[0]) &&
    (TASK_HEADING.test(section.heading) ||
      (section.box !== undefined && section.box.markAt < section.line.start) ||
      (/^\d+\. /.test(section.heading) && TASKS_HEADING.test(section.above.at(-1)?.heading ?? '')));
  const heads = new Map<Section, Section[]>();
  for (const section of sections) {
    const head = [...section.above, section].find(isTask);
    if (head === section) heads.set(head, []);
    if (head) heads.get(head)?.push(section);
  }
  const underHeads = new Set([...heads.values()].flat());
  const others = sections.filter((it) => !underHeads.has(it) && it.boxes.length > 0);

  // The headings are the stories if they have at least half of the boxes, and those are not tasks with ids of their own.
  const steps = [...underHeads].flatMap(({ boxes }) => boxes);
  const loose = others.filter((it) => !isAside(text, it)).flatMap(({ boxes }) => boxes);
  const own = [...heads.keys()].filter(({ box }) => box).length;
  const plain = own + steps.filter((box) => !/^[A-Z]/.test(idOf(box))).length;
  if (plain > 0 && plain >= (own + steps.length + loose.length) / 2) {
    const tasks = [...heads].map(
      ([head, parts]): Task => ({
        start: head.start,
        end: head.start + text.slice(head.start, parts.at(-1)?.end).replace(/\s*(\n-{3,}\s*)?$/, '').length,
        line: head.line,
        boxes: head.box ? [head.box] : parts.flatMap(({ boxes }) => boxes),
        items: parts.flatMap(({ items }) => items.filter(({ parentStart }) => parentStart === undefined)),
        section: head,
        isHeading: true,
      }),
    );
    return { tasks, leftOut: others, boxless: [] };
  }

  const filled = sections.filter(({ boxes }) => boxes.length > 0);
  return {
    tasks: filled.filter((it) => !isAside(text, it)).flatMap((it) => listedTasks(it, idOf)),
    leftOut: filled.filter((it) => isAside(text, it)),
    boxless: [...heads].flatMap(([head, parts]) => (parts.some((it) => it.boxes.length > 0) ? [] : head)),
  };
}

/** Kiro may list 2.1 beside 2, and not below it. It is a step of 2 all the same. */
function listedTasks(section: Section, idOf: (task: { line: Span }) => string): Task[] {
  const children = new Map<number | undefined, ListItem[]>(section.boxes.map(({ start }) => [start, []]));
  for (const item of section.items) children.get(item.parentStart)?.push(item);
  const tasks: Task[] = [];
  for (const box of section.boxes.filter(({ isNested }) => !isNested)) {
    const last = tasks.at(-1);
    const items = children.get(box.start) ?? [];
    if (last && /^\d+$/.test(idOf(last)) && idOf(box).startsWith(`${idOf(last)}.`))
      Object.assign(last, { end: box.end, boxes: [...last.boxes, box], items: [...last.items, ...items] });
    else tasks.push({ ...box, boxes: [box], items, section, isHeading: false });
  }
  return tasks;
}
