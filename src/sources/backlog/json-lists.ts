import type { JSONPath } from 'jsonc-parser';
import { bare, type Fields } from '../../base/edited-json.ts';
import { isObject } from '../../base/fields.ts';
import type { Entry, Refuse } from './format.ts';
import { meaningOf, stateFrom, stateKeys, stateOf } from './state-words.ts';
import { contextLines, keyFinder, keyOf } from './story.ts';

const OWN_LISTS = ['userStories', 'stories'];
/** These names say that the entries are work. Under the others, the entries must show it. */
const WORK_LISTS = [...OWN_LISTS, 'tasks', 'backlog', 'todos', 'tickets'];
const GROUPS = ['phases', 'epics', 'milestones', 'sprints', 'categories', 'sections'];
export const LISTS = [
  ...WORK_LISTS,
  'features',
  'items',
  'issues',
  'subtasks',
  ...GROUPS,
  'requirements',
  'tests',
];

export interface Found extends Omit<Entry, 'position'> {
  path: JSONPath;
}

/** Where a file keeps its stories: in the `lists`, beside the other fields of their `holder`. */
export interface StoryListLocation {
  lists: string[][];
  holder: Fields;
  /** Lists that look like work too. */
  unread: string[];
}

const isOneOf = (names: string[], name: unknown) => names.some((it) => bare(it) === bare(String(name)));
const hasState = (value: unknown) => isObject(value) && stateKeys(value).length > 0;

/** Whether its stories stand under their ids. One nameless object with a state may be the project itself. */
function isKeyed(fields: Fields): boolean {
  const members = Object.values(fields);
  if (!members.every(isObject) || !members.some(hasState)) return false;
  return members.length > 1 || members.some((it) => keyOf(it, 'title') ?? keyOf(it, 'description'));
}

/** They are the file, or in it, or one level down, as under Task Master's tags. */
export function findStoryLists(root: unknown, depth = 0): StoryListLocation | undefined {
  if (Array.isArray(root)) return { lists: [[]], holder: {}, unread: [] };
  if (!isObject(root)) return undefined;
  const [key, second] = listKeys(root);
  if (isOneOf(OWN_LISTS, key) && isOneOf(OWN_LISTS, second)) return undefined;
  const byState = Object.keys(root).filter((it) => Array.isArray(root[it]) && stateInName(it));
  const keys = byState.length > 1 && (!key || byState.includes(key)) ? byState : key ? [key] : [];
  const isWork = (it: string) => !keys.includes(it) && Array.isArray(root[it]) && root[it].some(hasState);
  if (keys.length > 0)
    return { lists: keys.map((it) => [it]), holder: root, unread: Object.keys(root).filter(isWork) };

  const wrappers =
    depth > 0
      ? []
      : Object.keys(root).filter((it) => !hasState(root[it]) || listKeys(root[it] as Fields).length > 0);
  const shelves = wrappers.flatMap((name) => {
    const location = isObject(root[name]) && findStoryLists(root[name], 1);
    return location ? { name, ...location } : [];
  });
  const chosen = shelves.find(({ name }) => name === 'master') ?? shelves[0];
  // Stories under their ids may each have a list of steps.
  if (isKeyed(root) && (!chosen || Object.values(root).every(hasState)))
    return { lists: [[]], holder: {}, unread: [] };
  if (!chosen) return undefined;
  const unread = [...chosen.unread, ...shelves.filter((it) => it !== chosen).map(({ name }) => name)];
  return { ...chosen, lists: chosen.lists.map((path) => [chosen.name, ...path]), unread };
}

/** Refuses what is no list of work. */
export function storiesOn(root: unknown, { lists }: StoryListLocation, refuse: Refuse): Found[] {
  const found = lists.flatMap((path) => {
    const list = path.reduce((value, key) => (value as Fields)[key], root);
    const name = path.at(-1) ?? '';
    const state = lists.length > 1 ? stateFrom(stateInName(name), `it is under "${name}"`) : {};
    return storiesIn(
      list,
      { path, context: [], state, idPrefix: lists.length > 1 ? `${name}.` : undefined },
      refuse,
    );
  });
  const isWork = ({ path, fields, state }: Found) =>
    isOneOf(WORK_LISTS, path.at(-2)) ||
    state.passes !== undefined ||
    keyOf(fields, 'acceptanceCriteria') ||
    keyOf(fields, 'steps');
  return found.length === 0 || found.some(isWork) ? found : refuse();
}

/** As in "notStarted" or "completedFeatures". */
function stateInName(name: string) {
  const word = bare(name).replace(/(features|tasks|stories|items)$/, '');
  return word ? meaningOf(word) : undefined;
}

/** The keys of the lists of objects that have a usual name, best first. An empty one comes last, unless it is ours. */
function listKeys(fields: Fields): string[] {
  const find = keyFinder(fields);
  const keys = LISTS.flatMap((name) => find([name]) ?? []).filter((key) => Array.isArray(fields[key]));
  const empty = keys.filter((key) => (fields[key] as unknown[]).length === 0);
  const full = keys.filter((key) => (fields[key] as unknown[]).some(isObject));
  return [...new Set([...empty.filter((key) => isOneOf(OWN_LISTS, key)), ...full, ...empty])];
}

/** An entry that holds stories of its own, as a phase does, is replaced by them. */
function storiesIn(list: unknown, outer: Omit<Found, 'fields'>, refuse: Refuse): Found[] {
  const name = outer.path.at(-1);
  const members = Array.isArray(list) ? [...list.entries()] : Object.entries(list as Fields);
  return members.flatMap(([at, fields], index): Found | Found[] => {
    const path = [...outer.path, at];
    if (!isObject(fields)) return refuse(`${path.join('.')} is no object in { }, so it cannot be ticked`);
    const own = stateOf(fields);
    const key = isOneOf(OWN_LISTS, name) ? undefined : listKeys(fields)[0];
    const areTickable = key !== undefined && (fields[key] as unknown[]).some(hasState);
    const isGroup = isOneOf(GROUPS, name) ? areTickable || !own : areTickable && !own;
    if (!key || !isGroup) {
      const state = outer.state.isDropped && !own?.passes ? outer.state : (own ?? outer.state);
      const isNamed = keyOf(fields, 'title') ?? keyOf(fields, 'description');
      const byKey = typeof at === 'string' && {
        ...(!keyOf(fields, 'id') && { id: at }),
        ...(!isNamed && { title: at }),
      };
      return { ...outer, path, state, fields: { ...byKey, ...fields }, ...(byKey && { idPrefix: `${at}.` }) };
    }
    const { [key]: stories, ...about } = fields;
    const group = {
      path: [...path, key],
      state: own?.isDropped ? { ...own, held: `its group's ${own.held}` } : outer.state,
      context: [...outer.context, `Part of: ${contextLines(about).join('; ')}`],
      stage: isOneOf(['phases'], name) ? index : outer.stage,
      idPrefix: `${outer.idPrefix ?? ''}${index + 1}.`,
    };
    return storiesIn(stories, group, refuse);
  });
}
