import notesFile from '../../prompts/ralph/notes.md';
import type { NoteArguments } from '../generated/notes.js';

export type NoteName = keyof NoteArguments;

/** A note's name, and then its values if it has any. */
export type NoteCall = { [Name in NoteName]: [Name, ...NoteArguments[Name]] }[NoteName];

/**
 * Fills `{{name}}` in one pass, so nothing in a value is ever expanded.
 * A line that holds only an empty value is left out.
 */
export function fill(template: string, values: Record<string, string | number>): string {
  const filled = template.replace(
    /^\{\{(\w+)\}\}\n|\{\{(\w+)\}\}/gm,
    (_match, line?: string, inline?: string) => {
      const name = line ?? inline ?? '';
      const value = values[name];
      if (value === undefined) throw new Error(`a prompt has no value for {{${name}}}`);
      return line && value !== '' ? `${value}\n` : String(value);
    },
  );
  return filled.trimEnd();
}

/** One of the short texts in notes.md. The build turns that file into the types of these arguments. */
export function note(...[name, values]: NoteCall): string {
  const section = notesFile.split('\n## ').find((text) => text.startsWith(`${name}\n`)) ?? '';
  return fill(section.slice(name.length).trimStart(), values ?? {});
}

/** The texts that apply, each after an empty line. */
export function paragraphs(texts: (string | false | undefined)[]): string {
  return texts.flatMap((text) => (text ? `\n${text}` : [])).join('\n');
}

export function bullets(items: string[]): string {
  return items.map((item) => `- ${item}`).join('\n');
}
