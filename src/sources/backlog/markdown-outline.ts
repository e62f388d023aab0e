import MarkdownIt from 'markdown-it';

/** A part of the text, by offsets. */
export interface Span {
  start: number;
  end: number;
}

export interface Box extends Span {
  /** What stands between the brackets, and where. */
  mark: string;
  markAt: number;
  /** The rest of its first line. */
  line: Span;
  isNested: boolean;
}

export interface ListItem extends Span {
  /** Where the item that it is nested in starts. */
  parentStart?: number;
}

/** A heading, and what stands between it and the next. The first section is what comes before any. */
export interface Section extends Span {
  heading: string;
  /** Where the heading's own words are, without its box if it has one. */
  line: Span;
  box?: Box;
  depth: number;
  /** The sections that it lies in, outermost first. */
  above: Section[];
  bodyStart: number;
  boxes: Box[];
  items: ListItem[];
  /** Its blocks of code and HTML, where nothing is a task. */
  literals: Span[];
}

const BULLET = String.raw`(?:[-*+]|\d+[.)])\s+`;
/** A space, one letter, a sign, or a word in capitals. `[1]` is a footnote, and `[P]` spec-kit's own mark. */
const MARK = String.raw`[^\]\n\w]{0,2}|[a-z]|[A-OQ-Z]|[A-Z][A-Z_ -]{2,11}`;
/** Not a link, as `[a](b)` is. */
const BOX = new RegExp(String.raw`^(${BULLET})?\[(${MARK})\](?!\(|(?<=\w\w\])[[:])[^\S\r\n]*`);
const STATE_AT_END = /\s+\[([A-Z][A-Z_ -]{2,11})\]$/;

/** The sections of a Markdown text. */
export function outline(original: string): Section[] {
  // Text that is pasted from a page has these for spaces. Offsets stay the same.
  const text = original.replaceAll('\u00a0', ' ');
  const empty = () => ({ end: text.length, boxes: [], items: [], literals: [] });
  const top = { heading: '', line: { start: 0, end: 0 }, depth: 0, above: [], start: 0, bodyStart: 0 };
  const sections: Section[] = [{ ...top, ...empty() }];
  const boxAt = ({ start, end }: Span, isNested: boolean): Box | undefined => {
    const [match, bullet = '', mark = ''] = BOX.exec(text.slice(start, start + 40)) ?? [];
    if (match === undefined) return undefined;
    const lineStart = start + match.length;
    const line = { start: lineStart, end: lineStart + text.slice(lineStart, end).search(/[\r\n]|$/) };
    return { start, end, mark, markAt: start + bullet.length + 1, line, isNested };
  };
  /** As in "Task 1: Parse [DONE]". */
  const boxAfter = (words: Span): Box | undefined => {
    const [match, mark = ''] = STATE_AT_END.exec(text.slice(words.start, words.end)) ?? [];
    if (!match) return undefined;
    const line = { start: words.start, end: words.end - match.length };
    return { ...words, mark, markAt: words.end - mark.length - 1, line, isNested: false };
  };
  const lineStarts = [0, ...[...text.matchAll(/\r\n?|\n/g)].map((it) => it.index + it[0].length)];
  const spanOf = ([first, after]: [number, number]): Span => {
    const from = lineStarts[first] ?? 0;
    const lines = text.slice(from, lineStarts[after]);
    return { start: from + lines.length - lines.trimStart().length, end: from + lines.trimEnd().length };
  };
  const tokens = new MarkdownIt({ html: true }).disable(['table', 'inline']).parse(text, {});
  const openItems: { start: number; isInBox: boolean }[] = [];
  let quotes = 0;
  for (const [index, { type, map, level, tag, nesting }] of tokens.entries()) {
    if (tag === 'blockquote') quotes += nesting;
    if (type === 'list_item_close' && quotes === 0) openItems.pop();
    if (!map || quotes > 0) continue;
    const [section, span] = [sections.at(-1) as Section, spanOf(map)];
    if (['fence', 'code_block', 'html_block'].includes(type)) section.literals.push(span);
    if (type === 'list_item_open') {
      const parent = openItems.at(-1);
      const box = parent?.start === span.start ? undefined : boxAt(span, parent?.isInBox ?? false);
      section.items.push({ ...span, parentStart: parent?.start });
      if (box) section.boxes.push(box);
      openItems.push({ start: span.start, isInBox: Boolean(box || parent?.isInBox) });
    }
    const [heading] =
      type === 'heading_open' && level === 0 ? (tokens[index + 1]?.content.split('\n') ?? []) : [];
    if (!heading) continue;
    const start = text.indexOf(heading, span.start + (text[span.start] === '#' ? Number(tag[1]) : 0));
    const words = { start, end: start + heading.length };
    const box = boxAt(words, false) ?? boxAfter(words);
    const line = box?.line ?? words;
    const depth = Number(tag[1]);
    section.end = span.start;
    sections.push({
      heading: text.slice(line.start, line.end),
      line,
      box,
      depth,
      above: [...section.above, section].filter((it) => it.depth > 0 && it.depth < depth),
      start: span.start,
      bodyStart: span.end,
      ...empty(),
    });
  }
  return sections;
}
