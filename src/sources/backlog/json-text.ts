import { type Node, parseTree } from 'jsonc-parser';
import { bare, type Fields, readEditedJson } from '../../base/edited-json.ts';
import { eolOf } from '../../base/encoding.ts';
import { withShortLists } from '../../base/json-layout.ts';
import { parseLeniently, valueIn } from '../../base/json-syntax.ts';
import { attempt } from '../../system/files.ts';
import type { ListText, Path, Refuse } from './format.ts';
import { LISTS } from './lists.ts';

// The text is edited in place, so the file keeps its dialect, key order, comments and layout.
// jsonc-parser's own `modify` would reformat the lines that it touches.

export function readJson(text: string, refuse: Refuse): ListText {
  return {
    syntax: 'JSON',
    root: parse(text, refuse),
    offsetOf: (path) => nodeAt(parseTree(text) as Node, path).offset,
    withFields: (...args) => withFields(text, ...args),
    withMember: (...args) => withMember(text, ...args),
    withoutMember: (path) => withoutMember(text, path),
  };
}

/** With commas between its lines and brackets around them, it is JSON. */
export function readJsonLines(text: string, refuse: Refuse): ListText {
  const lines = text.trimEnd();
  const json = readJson(`[${lines.replace(/\}(?=[ \t]*[\r\n]\s*\{)/g, '},')}]`, refuse);
  const asLines = (array: string) =>
    array.slice(1, -1).replace(/\},(?=[ \t]*[\r\n]\s*\{)/g, '}') +
    (text.slice(lines.length) || (lines ? '' : '\n'));
  return {
    syntax: 'JSON Lines',
    root: json.root,
    offsetOf: (path) => json.offsetOf(path) - 1 - Number(path[0]),
    withFields: (...args) => asLines(json.withFields(...args)),
    withMember(path, story) {
      if (path.length > 1 || !lines) return asLines(json.withMember(path, story, false));
      const end = [...text.matchAll(/\}[ \t]*$/gm)][Number(path[0])] as RegExpExecArray;
      const at = end.index + end[0].length;
      return text.slice(0, at) + eolOf(text) + JSON.stringify(story.fields) + text.slice(at);
    },
    withoutMember: (path) => asLines(json.withoutMember(path)),
  };
}

function parse(text: string, refuse: Refuse): unknown {
  const names = [...LISTS, 'branchName'];
  // The lenient reader takes half a second over 10,000 stories, and the usual file does not need it.
  const keys = text.match(new RegExp(`"(${names.join('|')}|user.stories)"(?=\\s*:)`, 'gi'))?.map(bare) ?? [];
  const plain = new Set(keys).size === keys.length && attempt(() => JSON.parse(text));
  if (plain) return plain;
  const { root, problem } = parseLeniently(text);
  const fault = root?.type === 'object' ? readEditedJson(Buffer.from(text), names).problem : problem;
  return fault ? refuse(fault) : valueIn(root as Node);
}

/** Of a key that is there twice, the last counts, as it does when the file is read. */
function nodeAt(root: Node, path: Path): Node {
  const step = (node: Node | undefined, key: string | number) =>
    typeof key === 'number'
      ? node?.children?.[key]
      : node?.children?.findLast(({ children }) => children?.[0]?.value === key)?.children?.[1];
  return path.reduce<Node | undefined>(step, root) as Node;
}

function withFields(original: string, path: Path, fields: Fields): string {
  let text = original;
  for (const [key, value] of Object.entries(fields)) {
    const story = nodeAt(parseTree(text) as Node, path);
    const old: Node | undefined = nodeAt(story, [key]);
    const json = Array.isArray(value)
      ? `[${value.map((it) => JSON.stringify(it)).join(', ')}]`
      : JSON.stringify(value);
    text = old
      ? text.slice(0, old.offset) + json + text.slice(endOf(old))
      : insert(text, story, story.children?.at(-1), () => `${JSON.stringify(key)}: ${json}`);
  }
  return text;
}

function withMember(
  text: string,
  path: Path,
  story: { id: string; fields: Fields },
  isFormatted: boolean,
): string {
  const { list, index } = placeOf(text, path);
  const model = list.children?.[index];
  const isSpread = (model ? text.slice(model.offset, endOf(model)) : text.trim()).includes('\n');
  return insert(text, list, model, (gap) => {
    const json = JSON.stringify(story.fields, null, isSpread ? indentOf(text) : undefined).replaceAll(
      '\n',
      gap,
    );
    const key = list.type === 'object' ? `${JSON.stringify(story.id)}: ` : '';
    return key + (isFormatted ? withShortLists(json) : json);
  });
}

/** The comments around it stay. */
function withoutMember(text: string, path: Path): string {
  const { list, index } = placeOf(text, path);
  const [before, story, next] = [-1, 0, 1].map((step) => list.children?.[index + step]);
  const cut = (from: number, to: number, kept = '') => text.slice(0, from) + kept + text.slice(to);
  if (!story || !(before || next)) return cut(list.offset + 1, endOf(list) - 1);
  if (before && !next) {
    const between = text.slice(endOf(before), story.offset).replace(/^\s*,/, '');
    return cut(endOf(before), endOf(story), between.trim() ? between : '');
  }
  const comma = /^\s*,\s*/.exec(text.slice(endOf(story)))?.[0];
  return cut(story.offset, comma ? endOf(story) + comma.length : (next as Node).offset);
}

/** A story is a member of an array, or of an object that has it under its id. */
function placeOf(text: string, path: Path): { list: Node; index: number } {
  const list = nodeAt(parseTree(text) as Node, path.slice(0, -1));
  const at = path.at(-1);
  const index =
    typeof at === 'number' ? at : list.children?.findLastIndex((it) => it.children?.[0]?.value === at);
  return { list, index: index ?? -1 };
}

/** Adds a member to an object or array after `last`, set off as that is. */
function insert(text: string, parent: Node, last: Node | undefined, member: (gap: string) => string): string {
  if (last) {
    const gap = /(\r?\n)?[ \t]*$/.exec(text.slice(Math.max(0, last.offset - 200), last.offset))?.[0] ?? '';
    return `${text.slice(0, endOf(last))},${gap}${member(gap)}${text.slice(endOf(last))}`;
  }
  const eol = text.trim().includes('\n') ? eolOf(text) : '';
  const [outer, gap] = eol ? [eol + indentOf(text), eol + indentOf(text).repeat(2)] : ['', ''];
  const start = parent.offset + 1;
  return text.slice(0, start) + gap + member(gap) + (text[start] === ']' ? outer : '') + text.slice(start);
}

function endOf(node: Node): number {
  return node.offset + node.length;
}

function indentOf(text: string): string {
  return /^[ \t]+(?=")/m.exec(text)?.[0] ?? '  ';
}
