import { findNodeAtLocation, type Node, parseTree } from 'jsonc-parser';
import { bare, type Fields } from '../../base/edited-json.ts';
import { decodeText, encodeLike } from '../../base/encoding.ts';
import { withShortLists } from '../../base/json-layout.ts';
import { listKeyIn } from './prd.ts';

// The text is edited in place, so the file keeps its dialect, key order, comments, layout and encoding.
// jsonc-parser's own `modify` would reformat the lines that it touches.

export function withStoryFields(bytes: Buffer, index: number, fields: Fields): Buffer {
  let text = decodeText(bytes);
  for (const [key, value] of Object.entries(fields)) {
    const story = listIn(text).children?.[index] as Node;
    const old = story.children?.find((property) => bare(property.children?.[0]?.value) === bare(key))
      ?.children?.[1];
    const json = Array.isArray(value)
      ? `[${value.map((it) => JSON.stringify(it)).join(', ')}]`
      : JSON.stringify(value);
    text = old
      ? text.slice(0, old.offset) + json + text.slice(old.offset + old.length)
      : append(text, story, () => `"${key}": ${json}`);
  }
  return encodeLike(bytes, text);
}

/** A project that `isFormatted` has a formatter, which must find nothing to change. */
export function withNewStory(bytes: Buffer, story: Fields, isFormatted = false): Buffer {
  const text = decodeText(bytes);
  const list = listIn(text);
  const model = list.children?.at(-1);
  const sample = model ? text.slice(model.offset, model.offset + model.length) : text.trim();
  const isSpread = sample.includes('\n');
  const written = (gap: string) => {
    const json = JSON.stringify(story, null, isSpread ? indentOf(text) : undefined).replaceAll('\n', gap);
    return isFormatted ? withShortLists(json) : json;
  };
  return encodeLike(bytes, append(text, list, written));
}

export function withoutStory(bytes: Buffer, index: number): Buffer {
  const text = decodeText(bytes);
  const list = listIn(text);
  const [before, story, next] = [-1, 0, 1].map((step) => list.children?.[index + step]);
  const endOf = (node: Node) => node.offset + node.length;
  const cut = (from: number, to: number) => encodeLike(bytes, text.slice(0, from) + text.slice(to));
  if (!story || !(before || next)) return cut(list.offset + 1, endOf(list) - 1);
  if (!next) return cut(endOf(before as Node), endOf(story));
  // A comment above the next story stays.
  return cut(
    story.offset,
    endOf(story) + (/^\s*,\s*/.exec(text.slice(endOf(story)))?.[0].length ?? next.offset - endOf(story)),
  );
}

/** Adds a last member to an object or array, set off as the one before it is. */
function append(text: string, parent: Node, member: (gap: string) => string): string {
  const last = parent.children?.at(-1);
  if (last) {
    const gap = /(\r?\n)?[ \t]*$/.exec(text.slice(Math.max(0, last.offset - 200), last.offset))?.[0] ?? '';
    const end = last.offset + last.length;
    return `${text.slice(0, end)},${gap}${member(gap)}${text.slice(end)}`;
  }
  const eol = text.trim().includes('\n') ? (/\r?\n/.exec(text)?.[0] ?? '') : '';
  const [outer, gap] = eol ? [eol + indentOf(text), eol + indentOf(text).repeat(2)] : ['', ''];
  const start = parent.offset + 1;
  return text.slice(0, start) + gap + member(gap) + (text[start] === ']' ? outer : '') + text.slice(start);
}

function listIn(text: string): Node {
  const root = parseTree(text) as Node;
  return findNodeAtLocation(root, [listKeyIn(text, root)]) as Node;
}

function indentOf(text: string): string {
  return /^[ \t]+(?=")/m.exec(text)?.[0] ?? '  ';
}
