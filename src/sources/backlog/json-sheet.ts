import { getNodeValue, type JSONPath, type Node, parseTree } from 'jsonc-parser';
import { bare, type Fields, readEditedJson } from '../../base/edited-json.ts';
import { parseLeniently, positionIn } from '../../base/json-syntax.ts';
import { attempt } from '../../system/files.ts';
import type { Entry, Refuse, Sheet } from './format.ts';
import { nodeAt, withFields, withMember, withoutMember } from './json-edit.ts';
import { stateFields, stateKeys, stateOf } from './state-words.ts';
import { asList, contextLines, type Field, isObject, keyFinder, keyOf, type StoryEdit } from './story.ts';

const OWN_LISTS = ['userStories', 'stories'];
/** These names say that the entries are work. Under the others, the entries must show it. */
const WORK_LISTS = [...OWN_LISTS, 'tasks', 'backlog', 'todos', 'tickets'];
const GROUPS = ['phases', 'epics', 'milestones', 'sprints', 'categories', 'sections'];
const LISTS = [...WORK_LISTS, 'features', 'items', 'issues', 'subtasks', ...GROUPS, 'requirements', 'tests'];
const GATES = ['qualityGates', 'gates', 'qualityChecks', 'validationCommands', 'verifyCommands'];
const SHAPE =
  'expected {"userStories": [{"id": "US-001", "title": "…", "passes": false}]}, or another list of tasks';

interface Found extends Pick<Entry, 'fields' | 'context' | 'stage' | 'idPrefix'> {
  path: JSONPath;
}

export function readJsonSheet(text: string, refuse: Refuse): Sheet {
  const root = parse(text, refuse);
  const { path, holder, others } = findList(root) ?? refuse(SHAPE);
  const list = path.reduce((value, key) => (value as Fields)[key], root) as unknown[];
  const name = String(path.at(-1) ?? '');
  const found = storiesIn(list, { path, context: [] }, refuse);
  const all = found.map(({ fields }) => fields);
  const innermost = String(found[0]?.path.at(-2) ?? name);
  const namesWork = WORK_LISTS.some((it) => bare(it) === bare(innermost));
  if (!namesWork && !all.some(looksLikeWork)) refuse(SHAPE);

  const top = { ...(isObject(root) && root), ...holder };
  const find = keyFinder(top);
  const [gates = '', branch = ''] = [find(GATES), find(['branchName'])];
  const rest = Object.entries(top).filter(([key]) => ![...path, gates, branch, '$schema'].includes(key));
  const gateValues = isObject(top[gates]) ? Object.values(top[gates]) : [top[gates]];
  const isText = gateValues.flat().every((it) => typeof it === 'string');
  const states = [...new Set(all.flatMap(stateKeys))].map((key) => `"${key}"`);
  const spelled = (story: Fields, { passes, ...change }: StoryEdit): Fields => {
    const keyFor = (field: Field) => keyOf(story, field) ?? all.map((it) => keyOf(it, field)).find(Boolean);
    const given = Object.entries(change).filter(([, value]) => value !== undefined);
    return {
      ...Object.fromEntries(given.map(([field, value]) => [keyFor(field as Field) ?? field, value])),
      ...(passes !== undefined && stateFields(story, all, passes)),
    };
  };
  return {
    entries: found.map(({ path, ...entry }) => ({
      ...entry,
      state: stateOf(entry.fields),
      position: () => positionIn(text, nodeAt(parseTree(text) as Node, path).offset),
    })),
    format: `JSON, stories ${name ? `under "${path.join('.')}"` : 'at the top level'}, state in ${states.join(' and ') || '"passes"'}`,
    overview: contextLines(Object.fromEntries(isText ? rest : [...rest, [gates, top[gates]]])).join('\n'),
    hasPriorities: true,
    gates: isText ? asList(gateValues.flat()) : [],
    branchName: (typeof top[branch] === 'string' && top[branch].trim()) || undefined,
    notices: others.map((key) => `The list under "${key}" is not worked on.`),
    edit: (index, change) => withFields(text, found[index]?.path ?? [], spelled(all[index] ?? {}, change)),
    add(story, index = found.length - 1, isFormatted = false) {
      // snarktank/ralph expects notes in each of its stories.
      const fields = { ...spelled({}, story), ...(bare(name) === 'userstories' && { notes: '' }) };
      return withMember(text, found[index]?.path ?? [...path, -1], fields, isFormatted);
    },
    remove: (index) => withoutMember(text, found[index]?.path ?? []),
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
  return fault ? refuse(fault) : getNodeValue(root as Node);
}

/** The list is the file, or in it, or one level down, as under Task Master's tags. */
function findList(root: unknown): { path: string[]; holder: Fields; others: string[] } | undefined {
  if (Array.isArray(root)) return { path: [], holder: {}, others: [] };
  if (!isObject(root)) return undefined;
  const [key, ...others] = listKeys(root);
  const isOwn = (it = '') => OWN_LISTS.some((name) => bare(name) === bare(it));
  if (others.some(isOwn) && isOwn(key)) return undefined;
  const holdsState = (it: string) => (root[it] as Fields[]).some((entry) => stateKeys(entry).length > 0);
  if (key) return { path: [key], holder: root, others: others.filter(holdsState) };
  const wrappers = Object.keys(root).filter((it) => isObject(root[it]) && listKeys(root[it]).length > 0);
  const wrapper = wrappers.find((it) => it === 'master') ?? wrappers[0];
  const inner = wrapper === undefined ? undefined : findList(root[wrapper]);
  if (!inner || wrapper === undefined) return undefined;
  const unread = [...inner.others, ...wrappers.filter((it) => it !== wrapper)];
  return { ...inner, path: [wrapper, ...inner.path], others: unread };
}

/** The keys of the lists of objects that have a usual name, best first. An empty one comes last. */
function listKeys(fields: Fields): string[] {
  const find = keyFinder(fields);
  const keys = LISTS.flatMap((name) => find([name]) ?? []).filter((key) => Array.isArray(fields[key]));
  const lists = (isWanted: (list: unknown[]) => boolean) => keys.filter((key) => isWanted(fields[key] as []));
  const empty = lists((list) => list.length === 0);
  const isOwn = (key: string) => OWN_LISTS.some((name) => bare(name) === bare(key));
  const full = lists((list) => list.some(isObject));
  return [...new Set([...empty.filter(isOwn), ...full, ...empty])];
}

/** An entry that holds stories of its own, as a phase does, is replaced by them. */
function storiesIn(list: unknown[], outer: Omit<Found, 'fields'>, refuse: Refuse): Found[] {
  const name = bare(String(outer.path.at(-1) ?? ''));
  const mayHoldGroups = !OWN_LISTS.some((it) => bare(it) === name);
  return list.flatMap((fields, index) => {
    const path = [...outer.path, index];
    if (!isObject(fields)) return refuse(`${path.join('.')} is no object in { }, so it cannot be ticked`);
    const key = mayHoldGroups ? listKeys(fields)[0] : undefined;
    const inner = key ? (fields[key] as unknown[]) : [];
    const hasState = (it: unknown) => isObject(it) && stateKeys(it).length > 0;
    const isGroup = GROUPS.includes(name)
      ? inner.some(hasState) || !hasState(fields)
      : inner.some(hasState) && !hasState(fields);
    if (!key || !isGroup) return { ...outer, path, fields };
    const { [key]: _stories, ...own } = fields;
    const group = {
      path: [...path, key],
      context: [...outer.context, `Part of: ${contextLines(own).join('; ')}`],
      stage: name === 'phases' ? index : outer.stage,
      idPrefix: `${outer.idPrefix ?? ''}${index + 1}.`,
    };
    return storiesIn(inner, group, refuse);
  });
}

function looksLikeWork(fields: Fields): boolean {
  const isStated = stateKeys(fields).length > 0 && stateOf(fields).passes !== undefined;
  return isStated || (['acceptanceCriteria', 'steps'] as const).some((field) => keyOf(fields, field));
}
