import {
  isCollection,
  isMap,
  isPair,
  isScalar,
  type Pair,
  type ParsedNode,
  parseDocument,
  stringify,
  visit,
  type YAMLMap,
  type YAMLSeq,
} from 'yaml';
import type { Fields } from '../../base/edited-json.ts';
import { eolOf } from '../../base/encoding.ts';
import { UsageError } from '../../base/error.ts';
import { positionIn } from '../../base/json-syntax.ts';
import { attempt } from '../../system/files.ts';
import type { ListText, Path, Refuse } from './format.ts';

// The text is edited in place. The library would print the whole file anew, in its own layout.

type Collection = YAMLMap.Parsed | YAMLSeq.Parsed;
type Member = ParsedNode | Pair<ParsedNode, ParsedNode | null>;

/** Bounds what aliases can make of a small file. */
const MAX_ALIASES = 20_000;

function parse(text: string) {
  // The library's own search for a key that is there twice is quadratic.
  const document = parseDocument(text, { merge: true, uniqueKeys: false, prettyErrors: false });
  visit(document, {
    Scalar(_, node) {
      // The ids 1.10 and 007 are not 1.1 and 7.
      if (typeof node.value === 'number' && node.source !== String(node.value)) node.value = node.source;
    },
  });
  return document;
}

const inline = (value: unknown) =>
  /^\p{L}[\w -]*\w$/u.test(`${value}`) && !Array.isArray(value)
    ? stringify(value, { lineWidth: 0 }).trim()
    : JSON.stringify(value);

export function readYaml(saved: string, refuse: Refuse): ListText {
  // A list that has been emptied is left with no value.
  const text = saved.replace(/^(tasks|stories|userStories):(?=\s*(?![\s\S])|[ \t]*[\r\n]+\w)/m, '$& []');
  const document = parse(text);
  const error = document.errors.find(({ pos }) => !/^---\s*$/.test(text.slice(pos[0])));
  if (error?.code === 'MULTIPLE_DOCS') refuse();
  if (error) refuse(positionIn(text, error.pos[0]) + error.message.replace(/^./, (it) => it.toLowerCase()));
  visit(document, {
    Map(_, { items }) {
      const keys = new Set<string>();
      for (const { key } of items as Pair<ParsedNode>[]) {
        if (keys.has(String(key))) refuse(`${positionIn(text, key.range[0])}"${key}" is there twice`);
        keys.add(String(key));
      }
    },
    // A story that is an alias cannot be ticked without the one that it repeats.
    Alias: (at, alias) => (typeof at === 'number' && isMap(alias.resolve(document)) ? refuse() : undefined),
  });
  return {
    syntax: 'YAML',
    root: attempt(() => document.toJS({ maxAliasCount: MAX_ALIASES })) ?? refuse(),
    offsetOf: (path) => nodeAt(text, path).range[0],
    withFields: (path, fields) =>
      Object.entries(fields).reduce((now, it) => withField(now, path, ...it), text),
    withMember: (path, { id, fields }) => withMember(text, path, id, fields),
    withoutMember: (path) => withoutMember(text, path),
  };
}

function withField(text: string, path: Path, key: string, value: unknown): string {
  const story = nodeAt(text, path) as YAMLMap.Parsed;
  const old = story.items.find((it) => String(it.key) === key);
  if (!old) return insert(text, story, story.items.at(-1), `${inline(key)}: ${inline(value)}`);
  if (old.value?.anchor)
    throw new UsageError(
      `"${key}" of ${path.join('.')} has a YAML anchor, so others would change with it. Write those out.`,
    );
  const quote = isScalar(old.value) && /^['"]/.exec(text[old.value.range[0]] ?? '')?.[0];
  const spelled =
    quote && /^[\w -]+$/.test(`${value}`) && !Array.isArray(value)
      ? `${quote}${value}${quote}`
      : inline(value);
  const [, gap = ' '] = /^:( +)[^\s#]/.exec(text.slice(old.key.range[1], endOf(text, old))) ?? [];
  return `${text.slice(0, old.key.range[1])}:${gap}${spelled}${text.slice(endOf(text, old))}`;
}

function withMember(text: string, path: Path, id: string, fields: Fields): string {
  const list = nodeAt(text, path.slice(0, -1));
  const after = memberOf(list, path.at(-1));
  const key = isMap(list) ? `${inline(id)}: ` : '';
  const block = stringify(isMap(list) ? { [id]: fields } : [fields], { lineWidth: 0 }).trimEnd();
  const [start, end] = list.range;
  const isEmptied =
    !after && /^\w+: *\[\][ \t]*$/m.exec(text.slice(text.lastIndexOf('\n', start) + 1))?.index === 0;
  if (isEmptied)
    return (
      text.slice(0, start).trimEnd() + `\n${block}`.replaceAll('\n', `${eolOf(text)}  `) + text.slice(end)
    );
  return insert(text, list, after, list.flow ? key + JSON.stringify(fields) : block);
}

function withoutMember(text: string, path: Path): string {
  const list = nodeAt(text, path.slice(0, -1));
  const members: Member[] = list.items;
  const index = members.indexOf(memberOf(list, path.at(-1)) as Member);
  const [before, member, next] = [members[index - 1], members[index] as Member, members[index + 1]];
  const cut = (from: number, to: number, kept = '') => text.slice(0, from) + kept + text.slice(to);
  if (before)
    return list.flow
      ? cut(endOf(text, before), endOf(text, member))
      : cut(lineEndOf(text, before), lineEndOf(text, member));
  if (next && list.flow) return cut(startOf(member), startOf(next));
  const lineStart = text.lastIndexOf('\n', list.range[0]) + 1;
  if (next) return cut(lineStart, lineEndOf(text, member) + eolOf(text).length);
  const top = text.slice(0, list.range[0]);
  return cut(/:\s*$/.test(top) ? top.trimEnd().length : top.length, endOf(text, list), top ? ' []' : '[]');
}

/** Adds a member after `last`. In a block, each of its lines is indented as that is. */
function insert(text: string, parent: Collection, last: Member | undefined, member: string): string {
  const [start] = parent.range;
  if (parent.flow) {
    const at = last ? endOf(text, last) : start + 1;
    return `${text.slice(0, at)}${last ? ', ' : ''}${member}${text.slice(at)}`;
  }
  const column = start - Math.max(text.lastIndexOf('\n', start), text.lastIndexOf('\r', start)) - 1;
  const at = lineEndOf(text, last as Member);
  return (
    text.slice(0, at) + `\n${member}`.replaceAll('\n', eolOf(text) + ' '.repeat(column)) + text.slice(at)
  );
}

function nodeAt(text: string, path: Path): Collection {
  let node = parse(text).contents;
  for (const at of path) {
    const member = isCollection(node) ? memberOf(node, at) : undefined;
    node = (isPair(member) ? member.value : member) ?? null;
  }
  if (isCollection(node)) return node;
  throw new UsageError(`${path.join('.')} comes from a YAML alias, and cannot be changed. Write it out.`);
}

function memberOf(list: Collection, at: Path[number] | undefined): Member | undefined {
  return isMap(list) ? list.items.find(({ key }) => String(key) === String(at)) : list.items[Number(at)];
}

function startOf(member: Member): number {
  return (isPair(member) ? member.key : member).range[0];
}

/** Of its last value, without the comments and the empty lines after that. */
function endOf(text: string, member: Member): number {
  const node = isPair(member) ? (member.value ?? member.key) : member;
  if (isCollection(node) && !node.flow) return endOf(text, node.items.at(-1) as Member);
  return text.slice(0, node.range[1]).trimEnd().length;
}

function lineEndOf(text: string, member: Member): number {
  const end = endOf(text, member);
  return end + text.slice(end).search(/[\r\n]|$/);
}
