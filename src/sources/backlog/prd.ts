import { isUtf8 } from 'node:buffer';
import { findNodeAtLocation, type JSONPath, parseTree } from 'jsonc-parser';
import { bare, type Fields, readEditedJson } from '../../base/edited-json.ts';
import { decodeText } from '../../base/encoding.ts';
import { UsageError } from '../../base/error.ts';
import { coerce, validateFields } from '../../base/fields.ts';
import { positionIn } from '../../base/json-syntax.ts';
import { listSome } from '../../base/text.ts';
import * as format from '../../generated/story.js';
import { attempt } from '../../system/files.ts';

const MAX_STORIES = 10_000;
const LISTS = ['userStories', 'stories'];
const SPELLINGS = new Map(Object.keys(format.properties).map((key) => [bare(key), key]));

export type Story = format.StoryFields;

export interface Prd {
  stories: Story[];
  branchName?: string;
}

/** Reads any of the three dialects, and names the place of what is wrong. */
export function readPrd(name: string, bytes: Buffer | undefined): Prd {
  if (!bytes) throw new UsageError(`${name} does not exist. \`omk-ralph init\` makes an empty backlog.`);
  const refuse = (problem: string, path: JSONPath = []): never => {
    const text = decodeText(bytes);
    const root = path.length > 0 ? parseTree(text) : undefined;
    const node = root && findNodeAtLocation(root, [listKeyIn(text), ...path]);
    const position = node ? positionIn(text, node.offset) : '';
    throw new UsageError(`${name}, ${position}${problem}. Correct the file and try again.`);
  };
  const { fields, problem } = readPlain(bytes) ?? readEditedJson(bytes, [...LISTS, 'branchName']);
  const shape =
    'expected {"userStories": [{"id": "US-001", "title": "…", "passes": false}]}, or "stories" for "userStories"';
  if (problem) return refuse(problem.endsWith('object in { }') ? shape : problem);
  const [list, other] = LISTS.map((key) => fields[key]).filter((it) => it !== undefined);
  if (!Array.isArray(list) || other) return refuse(shape);
  if (list.length > MAX_STORIES) return refuse(`there are ${list.length} stories, over the limit of 10,000`);

  const indexes = new Map<string, number>();
  const stories = list.map((raw, index) => {
    const result = validateFields(asMeant(raw), format);
    if (result.kind === 'invalid')
      return refuse(`in story ${index + 1}, "${result.key}" ${result.complaint}`, [index]);
    const { id } = result.value;
    const earlier = indexes.get(id);
    if (earlier !== undefined)
      return refuse(`stories ${earlier + 1} and ${index + 1} both have the id "${id}"`, [index]);
    indexes.set(id, index);
    return result.value;
  });
  for (const [index, { id, dependsOn }] of stories.entries()) {
    const unknown = dependsOn?.find((other) => !indexes.has(other));
    if (unknown !== undefined) refuse(`"${id}" depends on "${unknown}", which is no story's id`, [index]);
  }
  const cycle = findCycle(stories);
  const circle = cycle && listSome(cycle, 20).replaceAll(', ', ' → ');
  if (cycle)
    refuse(`these stories depend on each other in a circle: ${circle}`, [indexes.get(cycle[0] ?? '') ?? 0]);
  const branchName = typeof fields.branchName === 'string' ? fields.branchName.trim() : '';
  return { stories, branchName: branchName || undefined };
}

/** The open stories by priority, then by their place in the file, each with the open stories that it waits for. */
export function openStories({ stories }: Prd): (Story & { waitsFor: string[] })[] {
  const open = stories.filter(({ passes }) => !passes);
  const ids = new Set(open.map(({ id }) => id));
  const rank = ({ priority }: Story) => priority ?? Number.MAX_SAFE_INTEGER;
  return open
    .sort((a, b) => rank(a) - rank(b))
    .map((story) => ({ ...story, waitsFor: story.dependsOn?.filter((id) => ids.has(id)) ?? [] }));
}

/** The key of the list of stories, as the file spells it. */
export function listKeyIn(text: string, root = parseTree(text)): string {
  const keys = root?.children?.map((property) => String(property.children?.[0]?.value)) ?? [];
  return keys.find((key) => LISTS.some((list) => bare(list) === bare(key))) ?? 'userStories';
}

/** The usual file, which needs none of the lenient reader's care. That takes half a second over 10,000 stories. */
function readPlain(bytes: Buffer): { fields: Fields; problem?: undefined } | undefined {
  const text = bytes.toString();
  const keys: string[] = text.match(/"\s*((user[\s_-]*)?stories|branch[\s_-]*name)\s*"(?=\s*:)/gi) ?? [];
  const isUsual = keys.every(
    (key, index) => /^"(userStories|stories|branchName)"$/.test(key) && keys.indexOf(key) === index,
  );
  if (!isUsual || !isUtf8(bytes) || !text.startsWith('{')) return undefined;
  return attempt(() => ({ fields: JSON.parse(text) }));
}

function asMeant(raw: unknown): Fields {
  const entries = Object.entries(typeof raw === 'object' && raw !== null ? raw : {});
  const spelled = entries.map(([key, value]) => [SPELLINGS.get(bare(key)) ?? key, value]);
  const fields = coerce(Object.fromEntries(spelled), format);
  const asId = (id: unknown) => (typeof id === 'number' || typeof id === 'string' ? String(id).trim() : id);
  if ('id' in fields) fields.id = asId(fields.id);
  if (Array.isArray(fields.dependsOn))
    fields.dependsOn = fields.dependsOn.map(asId).filter((id) => id !== '');
  if (typeof fields.priority === 'string') {
    const word = fields.priority.trim().toLowerCase();
    const named = ['critical', 'high', 'medium', 'low'].indexOf(word);
    fields.priority = /^p?\d+$/.test(word) ? Number(word.replace('p', '')) : named === -1 ? word : named;
  }
  if (Array.isArray(fields.notes)) fields.notes = fields.notes.join('\n');
  return fields;
}

/** Ids round a cycle, the first again at the end. Without recursion: a chain may be 10,000 long. */
function findCycle(stories: Story[]): string[] | undefined {
  const needs = new Map(stories.map(({ id, dependsOn = [] }) => [id, [...dependsOn]]));
  for (const { id } of stories) {
    const path = [id];
    const onPath = new Set(path);
    for (let last = path.at(-1); last !== undefined; last = path.at(-1)) {
      const next = needs.get(last)?.pop();
      if (next === undefined) onPath.delete(path.pop() ?? '');
      else if (onPath.has(next)) return [...path.slice(path.indexOf(next)), next];
      else {
        path.push(next);
        onPath.add(next);
      }
    }
  }
  return undefined;
}
