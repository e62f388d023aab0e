import { bare, type Fields } from '../../base/edited-json.ts';
import { coerce, isObject, validateFields } from '../../base/fields.ts';
import { firstLine, listSome, oneLine, shortHash } from '../../base/text.ts';
import * as format from '../../generated/story.js';
import type { BacklogDocument, Entry, EntryFault, Refuse } from './format.ts';
import { findCycle } from './order.ts';
import { meaningOf, stateKeys } from './state-words.ts';
import {
  asList,
  contextLines,
  fieldText,
  keyFinder,
  keyOf,
  priorityOf,
  type Story,
  sortFields,
} from './story.ts';

/** Makes stories of what a format has found: each with an id of its own, and dependencies that can be met. */
export function storiesOf(
  { entries, isStrict }: BacklogDocument,
  refuse: Refuse,
): { stories: Story[]; notices: string[] } {
  const refuseAt = (index: number, problem: string, fault?: EntryFault) =>
    refuse(`${entries[index]?.position()}${problem}`, fault);
  const unclear = new Set<string>();
  const stories = entries.map((entry, index): Story => {
    const result = validateFields(normalizeEntry(entry, unclear), format);
    if (result.kind === 'valid') return result.value;
    const fault = result.key === 'title' ? 'no_title' : undefined;
    return refuseAt(index, `in story ${index + 1}, "${result.key}" ${result.complaint}`, fault);
  });

  // Every story with a duplicate id is renamed, so that a new story cannot take over an older one's id.
  const lasts = new Map(stories.map(({ id }, index) => [id, index]));
  const shared = new Set(stories.flatMap(({ id }, index) => (lasts.get(id) === index ? [] : id)));
  const indexes = new Map<string, number>();
  const suffixes = new Map<string, number>();
  for (const [index, story] of stories.entries()) {
    const { idPrefix, context } = entries[index] as Entry;
    const { id, title, hasDerivedId } = story;
    const isTaken = indexes.has(id) && hasDerivedId;
    if (isTaken || (shared.has(id) && (hasDerivedId || idPrefix || !isStrict))) {
      const stem = idPrefix && !hasDerivedId ? idPrefix + id : derivedId(title, context[0]);
      Object.assign(story, { id: stem, hasDerivedId: true });
      while (indexes.has(story.id)) {
        suffixes.set(stem, (suffixes.get(stem) ?? 1) + 1);
        story.id = `${stem}-${suffixes.get(stem)}`;
      }
    }
    const earlier = indexes.get(story.id);
    if (earlier !== undefined)
      refuseAt(index, `stories ${earlier + 1} and ${index + 1} both have the id "${id}"`);
    indexes.set(story.id, index);
  }

  const titles = new Map(stories.map(({ id, title }) => [title, id]));
  const unknownIds = new Set<string>();
  for (const [index, story] of stories.entries()) {
    const { fields, idPrefix = '' } = entries[index] as Entry;
    const idOf = (name: string) =>
      [idPrefix + name, name].find((id) => indexes.has(id)) ??
      (name === story.title ? undefined : titles.get(name));
    const unknown = story.dependsOn?.filter((name) => !idOf(name)) ?? [];
    story.dependsOn &&= story.dependsOn.flatMap((name) => idOf(name) ?? []);
    if (unknown.length === 0) continue;
    // A sentence is no mistyped id, and under its other names the field often lists packages.
    const mistyped = unknown.find((name) => !/\s\S+\s/.test(name));
    if (mistyped && isStrict && bare(keyOf(fields, 'dependsOn') ?? '') === 'dependson')
      refuseAt(index, `"${story.id}" depends on "${mistyped}", which is no story's id`);
    story.context = [...(story.context ?? []), `Depends on: ${unknown.join(', ')}`];
    for (const name of unknown) unknownIds.add(`"${oneLine(name, 60)}"`);
  }
  const parts = waitForChildren(stories, entries, indexes);
  const cycle = findCycle(stories);
  if (cycle) {
    const circle = listSome(cycle, 20).replaceAll(', ', ' → ');
    refuseAt(indexes.get(cycle[0] ?? '') ?? 0, `these stories depend on each other in a circle: ${circle}`);
  }

  const stageOf = (id: string) => stories[indexes.get(id) ?? 0]?.stage ?? 0;
  const outOfOrder = stories.find(({ id, dependsOn }) =>
    dependsOn?.some((other) => stageOf(other) > stageOf(id)),
  );
  if (outOfOrder) for (const story of stories) story.stage = undefined;
  const notices = [
    unclear.size > 0 && `A priority of ${listSome([...unclear], 5)} is not understood, and counts as none.`,
    unknownIds.size > 0 && `No story has the id ${listSome([...unknownIds], 5)}, so nothing waits for that.`,
    parts.length > 0 && `These come after their parts, which are stories too: ${listSome(parts, 5)}.`,
    outOfOrder && `${outOfOrder.id} depends on a later story, so only the dependencies that are named count.`,
  ];
  return { stories, notices: notices.filter((it) => typeof it === 'string') };
}

/** The ids that a field of dependencies names. In beads' objects, a `type` says how they are linked. */
function linksOf(value: unknown, wanted: 'blocks' | 'parent-child'): string[] {
  const links = [value].flat().flatMap((link) => {
    const key = isObject(link) && keyFinder(link)(['dependsOnId', 'id', 'taskId']);
    const [type, id] = key ? [link.type ?? 'blocks', link[key]] : ['blocks', link];
    return (type === 'parent-child' || /^(related|discovered|relates)/.test(`${type}`) ? type : 'blocks') ===
      wanted
      ? asList(id)
      : [];
  });
  return links.map((name) => name.trim());
}

/** An epic that stands beside its own tasks is done last, unless they wait for it. Returns the ids of those that are open. */
function waitForChildren(stories: Story[], entries: Entry[], indexes: Map<string, number>): string[] {
  const parts = new Map<Story, string[]>();
  for (const [index, { fields }] of entries.entries()) {
    const named = fields[keyFinder(fields)(['parent', 'parentId']) ?? ''];
    const [id = ''] = [
      ...asList(named),
      ...linksOf(fields[keyOf(fields, 'dependsOn') ?? ''], 'parent-child'),
    ];
    const parent = stories[indexes.get(id) ?? -1];
    const part = stories[index] as Story;
    if (!parent || parent.passes || part.isDropped) continue;
    if (!parts.has(parent)) parts.set(parent, [...(parent.dependsOn ?? [])]);
    parts.get(parent)?.push(part.id);
  }
  if (findCycle(stories.map((it) => ({ ...it, dependsOn: parts.get(it) ?? it.dependsOn })))) return [];
  for (const [parent, ids] of parts) parent.dependsOn = ids;
  return [...parts.keys()].map(({ id }) => id);
}

function normalizeEntry({ fields, state, stage, context }: Entry, unclearPriorities: Set<string>): Fields {
  const { known, rest } = sortFields(fields);
  for (const key of stateKeys(fields)) if (meaningOf(fields[key])) delete rest[key];
  const priority = priorityOf(known.priority);
  if (priority === undefined && fieldText(known.priority) !== '') {
    unclearPriorities.add(JSON.stringify(known.priority));
    rest.priority = known.priority;
  }
  const text = (value: unknown) => (Array.isArray(value) ? asList(value).join('\n') : fieldText(value));
  const list = (value: unknown) => (value === undefined ? undefined : asList(value));
  const description = known.description === undefined ? undefined : text(known.description);
  const title = fieldText(known.title).trim() ? fieldText(known.title) : firstLine(description ?? '');
  const id = typeof known.id === 'object' ? known.id : fieldText(known.id).trim();
  const told = [...context, ...contextLines(rest)];
  const command = known.validationCommand;
  const meant = {
    ...known,
    ...(id ? { id } : { id: derivedId(title), hasDerivedId: true }),
    title: title || (state.passes && id) || undefined,
    description: known.title === undefined && description === title ? undefined : description,
    notes: known.notes === undefined ? undefined : text(known.notes),
    acceptanceCriteria: list(known.acceptanceCriteria),
    steps: list(known.steps),
    targetFiles: list(known.targetFiles),
    dependsOn: known.dependsOn === undefined ? undefined : linksOf(known.dependsOn, 'blocks'),
    validationCommand: Array.isArray(command) ? command.join(' && ') : command,
    context: told.length > 0 ? told : undefined,
    priority,
    stage,
    ...state,
  };
  return coerce(Object.fromEntries(Object.entries(meant).filter(([, value]) => value !== undefined)), format);
}

/** It comes from the title, so that it stays when other stories are added, moved or ticked. */
function derivedId(title: string, distinction = ''): string {
  const plain = title.normalize('NFKD').replace(/\s+/g, ' ').trim();
  const words = plain
    .toLowerCase()
    .replace(/\p{M}/gu, '')
    .match(/[a-z\d]+/g) ?? ['story'];
  return `${words.slice(0, 3).join('-').slice(0, 30)}-${shortHash(plain + distinction).slice(-4)}`;
}
