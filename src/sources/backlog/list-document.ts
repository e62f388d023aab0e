import { bare, type Fields } from '../../base/edited-json.ts';
import { isObject } from '../../base/fields.ts';
import { positionIn } from '../../base/json-syntax.ts';
import { listSome } from '../../base/text.ts';
import type { BacklogDocument, ListText, Path, Refuse } from './format.ts';
import { hasState, pathOfWork, storiesAt, unreadLists, valueAt } from './lists.ts';
import { stateFields, stateKeys } from './state-words.ts';
import { asList, contextLines, type Field, keyFinder, keyOf, type StoryEdit } from './story.ts';

const GATES = ['qualityGates', 'gates', 'qualityChecks', 'validationCommands', 'verifyCommands'];
const LIKE_A_STATE = /complet|done|finish|pass|closed|status|state|check/i;

const quotedKeys = (keys: string[]) =>
  listSome(
    [...new Set(keys)].map((key) => `"${key}"`),
    5,
  );

/** With `chosen`, such as "v2" or "plan.tasks", only what stands under that key is read. */
export function readListDocument(
  text: string,
  file: ListText,
  chosen: string,
  refuse: Refuse,
): BacklogDocument {
  const { root } = file;
  const from = pathNamed(root, chosen) ?? refuse(`nothing stands under "${chosen}"`);
  const path = pathOfWork(root, from);
  const found = storiesAt(root, path, refuse);
  const all = found.map(({ fields }) => fields);

  // What stands beside the work, on the way down to it.
  const workKeys = new Set(found.map((it) => it.path[path.length]));
  const top: Fields = Object.fromEntries(
    [...path, undefined].flatMap((step, depth) => {
      const holder = valueAt(root, path.slice(0, depth));
      const isWork = (key: string) => (step === undefined ? workKeys.has(key) : key === step);
      return isObject(holder) ? Object.entries(holder).filter(([key]) => !isWork(key)) : [];
    }),
  );
  const find = keyFinder(top);
  const [gates = '', branch = ''] = [find(GATES), find(['branchName'])];
  const gateValues = (isObject(top[gates]) ? Object.values(top[gates]) : [top[gates]]).flat();
  const hasGates = gateValues.every((it) => typeof it === 'string');
  const read = [...(hasGates ? [gates] : []), branch, '$schema'];
  const states = quotedKeys(all.flatMap(stateKeys));
  const stateLikeKeys = found.some(({ state }) => Object.keys(state).length > 0)
    ? ''
    : quotedKeys(all.flatMap(Object.keys).filter((key) => LIKE_A_STATE.test(key)));
  const where = path.length > 0 ? `under "${path.join('.')}"` : 'at the top level';
  const others = unreadLists(root, found)
    .filter((it) => from.every((key, depth) => String(key) === it[depth]))
    .map((it) => it.join('.'));

  const withFileKeys = (story: Fields, { passes, ...change }: StoryEdit): Fields => {
    const keyFor = (field: Field) => keyOf(story, field) ?? all.map((it) => keyOf(it, field)).find(Boolean);
    const given = Object.entries(change).filter(([, value]) => value !== undefined);
    return {
      ...Object.fromEntries(given.map(([field, value]) => [keyFor(field as Field) ?? field, value])),
      ...(passes !== undefined && stateFields(story, all, passes)),
    };
  };
  return {
    entries: found.map((entry) => ({
      ...entry,
      position: () => positionIn(text, file.offsetOf(entry.path)),
    })),
    format: `${file.syntax}, stories ${where}, state in ${states || '"passes"'}`,
    overview: contextLines(
      Object.fromEntries(Object.entries(top).filter(([key]) => !read.includes(key))),
    ).join('\n'),
    hasPriorities: true,
    isStrict: true,
    gates: hasGates ? asList(gateValues) : [],
    branchName: (typeof top[branch] === 'string' && top[branch].trim()) || undefined,
    notices: stateLikeKeys
      ? [`No story has a state, so all are open: ${stateLikeKeys} is not read as one.`]
      : [],
    unreadWork: {
      places: others.map((it) => `the list under "${it}"`),
      key: others.find((it) => !hasState(valueAt(root, pathNamed(root, it) ?? []))),
    },
    edit: (index, change) =>
      file.withFields(found[index]?.path ?? [], withFileKeys(all[index] ?? {}, change)),
    add(story, index, isFormatted = false) {
      // Not into a list such as "completed".
      const last = found.findLast(({ state, fields }) => !state.passes || stateKeys(fields).length > 0);
      const after = index === undefined ? (last ?? found.at(-1)) : found[index];
      // snarktank/ralph expects notes in each of its stories.
      const fields = {
        ...withFileKeys({}, story),
        ...(bare(`${path[0]}`) === 'userstories' && { notes: '' }),
      };
      return file.withMember(after?.path ?? [...path, -1], { fields, id: story.id ?? '' }, isFormatted);
    },
    remove: (index) => file.withoutMember(found[index]?.path ?? []),
  };
}

/** A key may have a dot in it, as "v1.2" has. */
function pathNamed(value: unknown, name: string): Path | undefined {
  if (name === '') return [];
  const keys = typeof value === 'object' ? Object.keys(value ?? {}) : [];
  const key = keys.find((it) => it === name) ?? keys.find((it) => name.startsWith(`${it}.`));
  const rest = key !== undefined && pathNamed(valueAt(value, [key]), name.slice(key.length + 1));
  return rest ? [Array.isArray(value) ? Number(key) : key, ...rest] : undefined;
}
