import { bare, type Fields } from '../../base/edited-json.ts';
import { isObject } from '../../base/fields.ts';
import { clip } from '../../base/text.ts';
import type { StoryFields } from '../../generated/story.js';

/** A story in our own words, whichever format it came from. */
export interface Story extends StoryFields {
  /** The file gives it no id, so this one is made from its title. */
  hasDerivedId?: boolean;
  steps?: string[];
  /** What else the file says about it. */
  context?: string[];
  /** It waits for the open stories of earlier stages. */
  stage?: number;
  /** Why it is not worked on. One that `isDropped` is not counted as open either. */
  held?: string;
  isDropped?: boolean;
  /** Set if a flag such as `passes` disagrees with `status`. The flag wins. */
  doubt?: string;
}

/** What can be written to a story. */
export type StoryEdit = Partial<{ [Key in Exclude<Field, 'steps'> | 'passes']: StoryFields[Key] }>;

/** The names that each field goes by. Where a story has several, the first wins and the rest are context. */
const NAMES = {
  id: ['id', 'storyId', 'taskId', 'featureId', 'key'],
  title: ['title', 'name', 'summary', 'task', 'story', 'feature', 'subject', 'text', 'content'],
  description: ['description', 'desc', 'details', 'body'],
  notes: ['notes'],
  acceptanceCriteria: ['acceptanceCriteria', 'acceptance', 'criteria', 'successCriteria', 'definitionOfDone'],
  steps: ['steps', 'subtasks', 'tasks', 'testSteps', 'checklist'],
  priority: ['priority'],
  dependsOn: ['dependsOn', 'dependencies', 'deps', 'blockedBy', 'requires', 'prerequisites'],
  targetFiles: ['targetFiles', 'files', 'filesToModify'],
  validationCommand: ['validationCommand', 'verifyCommand', 'testCommand'],
  noTestWrites: ['noTestWrites'],
};
export type Field = keyof typeof NAMES;

const PRIORITY_WORDS = ['critical', 'high', 'medium', 'low'];
const CONTEXT_LENGTH = 4000;

/** Looks up keys by any of their names, whatever their case and separators. */
export function keyFinder(fields: Fields): (names: string[]) => string | undefined {
  const keys = new Map(Object.keys(fields).map((key) => [bare(key), key]));
  return (names) => names.map((name) => keys.get(name.toLowerCase())).find((key) => key !== undefined);
}

/** The key under which a story has a field. */
export function keyOf(fields: Fields, field: Field): string | undefined {
  return keyFinder(fields)(NAMES[field]);
}

/** The story's fields under our names, and the `rest` under their own. */
export function sortFields(raw: Fields): { known: Partial<Record<Field, unknown>>; rest: Fields } {
  const rest = Object.fromEntries(Object.entries(raw).filter(([, value]) => value !== null));
  const find = keyFinder(rest);
  const known: Partial<Record<Field, unknown>> = {};
  for (const [field, names] of Object.entries(NAMES)) {
    const key = find(names);
    // Under another name, a command that is no text is only context.
    const isOdd = field === 'validationCommand' && isObject(rest[key ?? '']) && key !== field;
    if (key === undefined || isOdd) continue;
    known[field as Field] = rest[key];
    delete rest[key];
  }
  return { known, rest };
}

export function priorityOf(value: unknown): number | undefined {
  if (typeof value === 'number') return value;
  const word = String(value).trim().toLowerCase();
  const number = /^[+-]?\d*\.?\d+$|(?<=^p)\d+\b/.exec(word)?.[0];
  if (number) return Number(number);
  return PRIORITY_WORDS.includes(word) ? PRIORITY_WORDS.indexOf(word) : undefined;
}

/** Any value, for an agent to read. */
export function fieldText(value: unknown): string {
  if (Array.isArray(value)) return asList(value).join('; ');
  return isObject(value) ? contextLines(value).join('; ') : String(value ?? '');
}

export function asList(value: unknown): string[] {
  return (isObject(value) ? contextLines(value) : [value].flat().map(fieldText)).filter((it) => it.trim());
}

export function contextLines(fields: Fields): string[] {
  return Object.entries(fields).flatMap(([key, value]) => {
    const text = fieldText(value);
    return text.trim() ? `${key}: ${clip(text, CONTEXT_LENGTH)}` : [];
  });
}
