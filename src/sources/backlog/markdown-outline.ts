import type { Nodes } from 'mdast';
import { fromMarkdown } from 'mdast-util-from-markdown';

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
  const visit = (node: Nodes, isNested: boolean, parentStart?: number): void => {
    const [section, span] = [sections.at(-1) as Section, spanOf(node)];
    if (node.type === 'code' || node.type === 'html') section.literals.push(span);
    if (node.type === 'list') for (const child of node.children) visit(child, isNested, parentStart);
    if (node.type !== 'listItem') return;
    const box = boxAt(span, isNested);
    section.items.push({ ...span, parentStart });
    if (box) section.boxes.push(box);
    for (const child of node.children) visit(child, isNested || box !== undefined, span.start);
  };
  for (const node of fromMarkdown(text).children) {
    visit(node, false);
    if (node.type !== 'heading' || node.children.length === 0) continue;
    const last = sections.at(-1) as Section;
    const words = { start: spanOf(node.children[0]).start, end: spanOf(node.children.at(-1)).end };
    const box = boxAt(words, false) ?? boxAfter(words);
    const line = box?.line ?? words;
    last.end = spanOf(node).start;
    sections.push({
      heading: text.slice(line.start, line.end),
      line,
      box,
      depth: node.depth,
      above: [...last.above, last].filter(({ depth }) => depth > 0 && depth < node.depth),
      start: last.end,
      bodyStart: spanOf(node).end,
      ...empty(),
    });
  }
  return sections;
}

function spanOf(node: Nodes | undefined): Span {
  return { start: node?.position?.start.offset ?? 0, end: node?.position?.end.offset ?? 0 };
}
