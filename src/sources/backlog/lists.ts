import { bare, type Fields } from '../../base/edited-json.ts';
import { isObject } from '../../base/fields.ts';
import type { Entry, Path, Refuse } from './format.ts';
import { meaningOf, stateFrom, stateKeys, stateOf } from './state-words.ts';
import { asList, contextLines, keyFinder, keyOf } from './story.ts';

// Where the stories are in parsed JSON or YAML. A *list* is an array, or an object that has its members under their ids.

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

// The patterns match keys as `bare` gives them.
/** Entries under these keys may have a state, but are no work. */
const NO_WORK =
  /(risks|questions|decisions|assumptions|environments|team|members|agents|notes|(?<!back)log|history|settings|config)$/;
/** Entries under these keys are work, but not for now. */
const ARCHIVED = /^(archive|template|example)/;
const TO_DO = /^(bugs|current|next|upcoming|remaining)/;

export interface ListEntry extends Omit<Entry, 'position'> {
  path: Path;
  /** Its object in the parsed file. */
  value: Fields;
}

const isOneOf = (names: string[], name: unknown) => names.some((it) => bare(it) === bare(String(name)));
export const hasState = (value: unknown) => isObject(value) && stateKeys(value).length > 0;
const hasTitle = (value: unknown) =>
  isObject(value) && (keyOf(value, 'title') ?? keyOf(value, 'description'));
const childrenOf = (value: unknown): unknown[] =>
  typeof value === 'object' ? Object.values(value ?? {}) : [];
const hasStateBelow = (value: unknown): boolean =>
  childrenOf(value).some((it) => hasState(it) || hasStateBelow(it));
const hasNamedList = (value: unknown): boolean =>
  (isObject(value) && listKeys(value).length > 0) || childrenOf(value).some(hasNamedList);

export function valueAt(root: unknown, path: Path): unknown {
  return path.reduce((value, key) => (value as Fields)[key], root);
}

/** Goes down from `path` for as long as all the work lies under one key. */
export function pathOfWork(root: unknown, path: Path): Path {
  const value = valueAt(root, path);
  const [key, other] = isObject(value) && !isKeyedById(value, path.at(-1)) ? workKeys(value) : [];
  return key === undefined || other !== undefined ? path : pathOfWork(root, [...path, key]);
}

/** Refuses what is no list of work. */
export function storiesAt(root: unknown, path: Path, refuse: Refuse): ListEntry[] {
  const value = valueAt(root, path);
  const found = storiesIn(value, { path, context: [], state: {} }, refuse);
  const isWork = ({ path, fields, state }: ListEntry) =>
    isOneOf(WORK_LISTS, path.at(-2)) ||
    TO_DO.test(bare(String(path.at(-2)))) ||
    state.passes !== undefined ||
    keyOf(fields, 'acceptanceCriteria') ||
    keyOf(fields, 'steps');
  const isEmptied = found.length === 0 && (Array.isArray(value) || hasNamedList(value));
  return isEmptied || found.some(isWork) ? found : refuse();
}

/** The lists that hold open work, and were not read. */
export function unreadLists(root: unknown, found: ListEntry[]): Path[] {
  const read = new Set<unknown>(found.map(({ value }) => value));
  const groups = new Set(
    found.flatMap(({ path }) => path.map((_, length) => valueAt(root, path.slice(0, length)))),
  );
  const ids = new Set(found.flatMap(({ fields }) => asList(fields[keyOf(fields, 'id') ?? ''])));
  const namesStories = (value: unknown) => Array.isArray(value) && value.some((it) => ids.has(String(it)));
  const isOpenWork = (member: unknown, name: string) => {
    const isToDo = isOneOf(WORK_LISTS, name) || TO_DO.test(bare(name)) || stateOfListName(name) === 'open';
    if (!isObject(member)) return isToDo && typeof member === 'string' && !ids.has(member);
    if (
      read.has(member) ||
      groups.has(member) ||
      (Object.values(member).some(namesStories) && isOneOf(GROUPS, name))
    )
      return false;
    const state = stateOf(member);
    if (!state) return isToDo && hasTitle(member) && !hasStateBelow(member);
    return state.passes === false || ((isToDo || isOneOf(LISTS, name)) && !state.passes && !state.isDropped);
  };
  const search = (value: unknown, path: Path): Path[] => {
    const name = String(path.at(-1) ?? '');
    if (read.has(value) || typeof value !== 'object' || value === null || NO_WORK.test(bare(name))) return [];
    const isList = Array.isArray(value) || isKeyedById(value as Fields, name);
    const isLoneTask =
      TO_DO.test(bare(name)) && hasState(value) && hasTitle(value) && !ids.has(String((value as Fields).id));
    if ((isList ? childrenOf(value) : isLoneTask ? [value] : []).some((it) => isOpenWork(it, name)))
      return [path];
    return Object.entries(value).flatMap(([key, child]) => search(child, [...path, key]));
  };
  return search(root, []);
}

/** Whether an object maps ids to stories. A single member with a state may be the project itself. */
function isKeyedById(fields: Fields, name: unknown): boolean {
  const members = Object.values(fields);
  if (members.length === 0 || !members.every(isObject)) return false;
  if (isOneOf(LISTS, name)) return members.some((it) => hasState(it) || hasTitle(it));
  if (members.length === 1) return members.some((it) => hasState(it) && hasTitle(it) && !hasNamedList(it));
  return members.some(hasState) && members.every((it) => hasState(it) || !hasStateBelow(it));
}

/** The keys under which an object keeps its work. */
function workKeys(fields: Fields): string[] {
  const keys = Object.keys(fields).filter((key) => !NO_WORK.test(bare(key)) && !ARCHIVED.test(bare(key)));
  const [named, second] = listKeys(fields);
  if ([named, second].every((key = '') => isOneOf(OWN_LISTS, key) && Array.isArray(fields[key]))) return [];
  const byState = keys.filter((key) => Array.isArray(fields[key]) && stateOfListName(key));
  if (byState.length > 1 && (!named || byState.includes(named))) return byState;
  if (named) return [named];
  const groups = keys.filter((key) => hasNamedList(fields[key]));
  // The others are Task Master's tags, each the plan of another branch.
  if (groups.includes('master')) return ['master'];
  return groups.length > 0 ? groups : keys.filter((key) => hasStateBelow(fields[key]));
}

/** The state that a key such as "notStarted" or "completedFeatures" gives its entries. */
function stateOfListName(name: string) {
  const word = bare(name).replace(/(features|tasks|stories|items|(?<=todo)s)$/, '');
  return /^\p{L}{3}/u.test(word) ? meaningOf(word) : undefined;
}

/** The keys of the lists that have a usual name, best first. An empty one comes last, unless it is ours. */
function listKeys(fields: Fields): string[] {
  const find = keyFinder(fields);
  const keys = LISTS.flatMap((name) => find([name]) ?? []);
  const empty = keys.filter((key) => Array.isArray(fields[key]) && fields[key].length === 0);
  const full = keys.filter((key) => childrenOf(fields[key]).flat().some(isObject));
  // Under "tests" or "requirements", an object is more often a description than a list.
  const isSure = (key: string) =>
    Array.isArray(fields[key]) || (hasStateBelow(fields[key]) && !isOneOf(['tests', 'requirements'], key));
  const unsure = full.filter((key) => isOneOf([...WORK_LISTS, ...GROUPS], key));
  return [
    ...new Set([
      ...empty.filter((key) => isOneOf(OWN_LISTS, key)),
      ...full.filter(isSure),
      ...empty,
      ...unsure,
    ]),
  ];
}

type Parent = Omit<ListEntry, 'fields' | 'value'>;

function storiesIn(value: unknown, outer: Parent, refuse: Refuse): ListEntry[] {
  const name = outer.path.at(-1);
  if (Array.isArray(value) || (isObject(value) && isKeyedById(value, name))) {
    const members = Array.isArray(value) ? [...value.entries()] : Object.entries(value);
    return members.flatMap(([at, member], index) =>
      isObject(member)
        ? storiesOfMember(member, index, { ...outer, path: [...outer.path, at] }, refuse)
        : refuse(
            `${[...outer.path, at].join('.')} is no object with a title, so it cannot be ticked`,
            'no_object',
          ),
    );
  }
  if (!isObject(value)) return [];
  const keys = workKeys(value);
  return keys.flatMap((key, index) => {
    const meaning = stateOfListName(key);
    const group = keys.length > 1 && {
      state: meaning ? stateFrom(meaning, `it is under "${key}"`) : outer.state,
      context: meaning ? outer.context : [...outer.context, `Part of: ${key}`],
      stage: isOneOf(['phases'], name) ? index : outer.stage,
      idPrefix: `${outer.idPrefix ?? ''}${key}.`,
    };
    return storiesIn(value[key], { ...outer, ...group, path: [...outer.path, key] }, refuse);
  });
}

/** A member that holds stories of its own, as a phase does, is replaced by them. */
function storiesOfMember(
  fields: Fields,
  index: number,
  outer: Parent,
  refuse: Refuse,
): ListEntry | ListEntry[] {
  const [name = 'items', at] = [outer.path.at(-2), outer.path.at(-1)];
  const own = stateOf(fields);
  const isAmongGroups = isOneOf(GROUPS, name) || !isOneOf(LISTS, name);
  const keys =
    isAmongGroups && !keyOf(fields, 'acceptanceCriteria') ? workKeys(fields) : listKeys(fields).slice(0, 1);
  const lists = Object.fromEntries(
    keys
      .filter((key) => key !== keyOf(fields, 'steps') || isOneOf(LISTS, key))
      .map((key) => [key, fields[key]]),
  );
  const areTickable = Object.values(lists).some(hasStateBelow);
  const isGroup = isAmongGroups ? areTickable || !own : areTickable && !own;
  if (Object.keys(lists).length === 0 || !isGroup || isOneOf(OWN_LISTS, name)) {
    const state = outer.state.isDropped && !own?.passes ? outer.state : (own ?? outer.state);
    if (typeof at !== 'string') return { ...outer, state, fields, value: fields };
    const byKey = { ...(!keyOf(fields, 'id') && { id: at }), ...(!hasTitle(fields) && { title: at }) };
    return { ...outer, state, fields: { ...byKey, ...fields }, value: fields, idPrefix: `${at}.` };
  }
  const about = Object.fromEntries(Object.entries(fields).filter(([key]) => !(key in lists)));
  const group = {
    path: outer.path,
    state: own?.isDropped ? { ...own, held: `its group's ${own.held}` } : outer.state,
    context: [...outer.context, `Part of: ${contextLines(about).join('; ')}`],
    stage: isOneOf(['phases'], name) ? index : outer.stage,
    idPrefix: `${outer.idPrefix ?? ''}${index + 1}.`,
  };
  return Object.entries(lists).flatMap(([key, list]) =>
    storiesIn(list, { ...group, path: [...group.path, key] }, refuse),
  );
}
