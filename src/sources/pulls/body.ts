import { clip, inert } from '../../base/text.ts';
import { publishable } from '../../system/leaks.ts';
import { toMarkdown } from '../github/markdown.ts';
import { readStoryMarkers, STORY_MARKER } from './markers.ts';

// A body is the request, a status, and a section for each item. What people add outside the status stays.

const [STATUS, SECTIONS] = ['<!-- omk-ralph status -->', '<!-- omk-ralph stories -->'];
/** GitHub takes 65,536 characters. */
const LONGEST = 60_000;
const TEXT_LENGTH = 3000;

interface Body {
  request: string;
  status: string;
  /** Each ends with its marker. */
  sections: string[];
  rest: string;
}

/** Someone's text, as paragraphs in which words stay words, and code stays code. */
export function blockquote(text: string): string {
  const parts = clip(publishable(text).trim(), TEXT_LENGTH)
    .replace(/\r\n?/g, '\n')
    .split(/^ {0,3}```.*$/m);
  const blocks = parts.flatMap((part, index) =>
    index % 2 === 0
      ? part.split('\n').flatMap((line) => toMarkdown([{ text: line }]) || [])
      : inert(part.replace(/^\n|\n$/g, ''))
          .replaceAll('<!--', '<\u200b!--')
          .replace(/^/gm, '    '),
  );
  return blocks.join('\n\n').replace(/^(?=.|\n)/gm, '> ');
}

/** The most doubtful section comes first. One that is there already stays as it is. */
export function withSection(text: string, section: string, request = ''): string {
  const body = readBody(text);
  const idOf = (it: string) => readStoryMarkers(it)[0]?.id;
  if (body.sections.some((it) => idOf(it) === idOf(section))) return text;
  const certainty = (it: string) => readStoryMarkers(it)[0]?.certainty ?? 0;
  const sections = [...body.sections, section].sort((a, b) => certainty(a) - certainty(b));
  return writeBody({ ...body, request: body.request || request, sections });
}

export function withStatus(text: string, status: string): string {
  const body = readBody(text);
  return body.status === status ? text : writeBody({ ...body, status });
}

export function readBody(text: string): Body {
  const [top = '', ...below] = text.includes(SECTIONS) ? text.split(SECTIONS) : ['', text];
  const [request = '', status = ''] = top.split(STATUS).map((it) => it.trim());
  const rest = below.join('');
  const ends = [0, ...[...rest.matchAll(STORY_MARKER)].map((it) => it.index + it[0].length)];
  const sections = ends.slice(1).map((end, index) => rest.slice(ends[index], end).trim());
  return { request, status, sections, rest: rest.slice(ends.at(-1)).trim() };
}

/** If it is too long, the surest sections keep only their heading and their last lines. */
function writeBody({ request, status, sections, rest }: Body): string {
  const joined = () => [request, STATUS, status, SECTIONS, ...sections, rest].filter(Boolean).join('\n\n');
  for (let index = sections.length - 1; index >= 0 && joined().length > LONGEST; index--) {
    const lines = sections[index]?.split('\n') ?? [];
    sections[index] = lines.filter((line) => /^(### |Closes #|<!-- )/.test(line)).join('\n\n');
  }
  return joined();
}
