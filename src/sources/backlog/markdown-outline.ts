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

/** A heading, and what stands between it and the next. The first section is what comes before any. */
export interface Section extends Span {
  heading: string;
  /** Where the heading's own words are, after its box if it has one. */
  line: Span;
  box?: Box;
  depth: number;
  /** The sections that it lies in, outermost first. */
  above: Section[];
  bodyStart: number;
  boxes: Box[];
}

/** `[1]` is a footnote, and `[a](b)` a link. */
const BOX = /^((?:[-*+]|\d+[.)])\s+)?\[([^\]\n\w]{0,2}|[xX])\](?![([:])[^\S\r\n]*/;

/** The sections of a Markdown text. What only looks like a box, in code or a comment, is none. */
export function outline(text: string): Section[] {
  const top = { heading: '', line: { start: 0, end: 0 }, depth: 0, above: [], start: 0, bodyStart: 0 };
  const sections: Section[] = [{ ...top, end: text.length, boxes: [] }];
  const boxAt = ({ start, end }: Span, isNested: boolean): Box | undefined => {
    const [match, bullet = '', mark = ''] = BOX.exec(text.slice(start, start + 40)) ?? [];
    if (match === undefined) return undefined;
    const lineStart = start + match.length;
    const line = { start: lineStart, end: lineStart + text.slice(lineStart, end).search(/[\r\n]|$/) };
    return { start, end, mark, markAt: start + bullet.length + 1, line, isNested };
  };
  const visit = (node: Nodes, isNested: boolean): void => {
    const section = sections.at(-1) as Section;
    const box = node.type === 'listItem' ? boxAt(spanOf(node), isNested) : undefined;
    if (box) section.boxes.push(box);
    if (node.type === 'list' || node.type === 'listItem')
      for (const child of node.children) visit(child, isNested || box !== undefined);
  };
  for (const node of fromMarkdown(text).children) {
    visit(node, false);
    if (node.type !== 'heading' || node.children.length === 0) continue;
    const last = sections.at(-1) as Section;
    const words = { start: spanOf(node.children[0]).start, end: spanOf(node.children.at(-1)).end };
    const box = boxAt(words, false);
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
      end: text.length,
      boxes: [],
    });
  }
  return sections;
}

function spanOf(node: Nodes | undefined): Span {
  return { start: node?.position?.start.offset ?? 0, end: node?.position?.end.offset ?? 0 };
}
