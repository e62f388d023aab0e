import { type Node, parseTree } from 'jsonc-parser';
import { bare, type Fields, readEditedJson } from '../../base/edited-json.ts';
import { isObject } from '../../base/fields.ts';
import { parseLeniently, positionIn, valueIn } from '../../base/json-syntax.ts';
import { listSome } from '../../base/text.ts';
import { attempt } from '../../system/files.ts';
import type { BacklogDocument, Refuse } from './format.ts';
import { nodeAt, withFields, withMember, withoutMember } from './json-edit.ts';
import { findStoryLists, LISTS, storiesOn } from './json-lists.ts';
import { stateFields, stateKeys } from './state-words.ts';
import { asList, contextLines, type Field, keyFinder, keyOf, type StoryEdit } from './story.ts';

const GATES = ['qualityGates', 'gates', 'qualityChecks', 'validationCommands', 'verifyCommands'];
const LIKE_A_STATE = /complet|done|finish|pass|closed|status|state|check/i;

export function readJsonDocument(text: string, refuse: Refuse): BacklogDocument {
  const root = parse(text, refuse);
  const location = findStoryLists(root) ?? refuse();
  const found = storiesOn(root, location, refuse);
  const all = found.map(({ fields }) => fields);
  const [firstList = []] = location.lists;

  const top = firstList.length > 0 ? { ...(root as Fields), ...location.holder } : {};
  const find = keyFinder(top);
  const [gates = '', branch = ''] = [find(GATES), find(['branchName'])];
  const gateValues = (isObject(top[gates]) ? Object.values(top[gates]) : [top[gates]]).flat();
  const hasGates = gateValues.every((it) => typeof it === 'string');
  const read = [...location.lists.flat(), ...(hasGates ? [gates] : []), branch, '$schema'];
  const quoted = (keys: string[]) =>
    listSome(
      [...new Set(keys)].map((key) => `"${key}"`),
      5,
    );
  const states = quoted(all.flatMap(stateKeys));
  const strangers =
    states || location.lists.length > 1
      ? ''
      : quoted(all.flatMap(Object.keys).filter((key) => LIKE_A_STATE.test(key)));
  const where =
    firstList.length > 0
      ? `under ${quoted(location.lists.map((path) => path.join('.')))}`
      : 'at the top level';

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
      position: () => positionIn(text, nodeAt(parseTree(text) as Node, path).offset),
    })),
    format: `JSON, stories ${where}, state in ${states || '"passes"'}`,
    overview: contextLines(
      Object.fromEntries(Object.entries(top).filter(([key]) => !read.includes(key))),
    ).join('\n'),
    hasPriorities: true,
    isStrict: true,
    gates: hasGates ? asList(gateValues) : [],
    branchName: (typeof top[branch] === 'string' && top[branch].trim()) || undefined,
    notices: [
      ...location.unread.map((key) => `The list under "${key}" is not worked on.`),
      ...(strangers ? [`No story has a state, so all are open: ${strangers} is not read as one.`] : []),
    ],
    edit: (index, change) => withFields(text, found[index]?.path ?? [], spelled(all[index] ?? {}, change)),
    add(story, index, isFormatted = false) {
      const last = location.lists.length > 1 ? found.findLast(({ state }) => !state.passes) : undefined;
      const after = index === undefined ? (last ?? found.at(-1)) : found[index];
      // snarktank/ralph expects notes in each of its stories.
      const fields = {
        ...spelled({}, story),
        ...(bare(firstList[0] ?? '') === 'userstories' && { notes: '' }),
      };
      return withMember(text, after?.path ?? [...firstList, -1], { fields, id: story.id ?? '' }, isFormatted);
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
  return fault ? refuse(fault) : valueIn(root as Node);
}
