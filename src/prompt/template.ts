import notesFile from '../../prompts/ralph/notes.md';

export type Values = Record<string, string | number>;

/**
 * Fills `{{name}}` in one pass, so nothing in a value is ever expanded.
 * A line that holds only an empty value is left out.
 */
export function fill(template: string, values: Values): string {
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

/** One of the short texts in notes.md. */
export function note(name: string, values: Values = {}): string {
  const section = notesFile.split('\n## ').find((text) => text.startsWith(`${name}\n`));
  if (!section) throw new Error(`there is no note named ${name}`);
  return fill(section.slice(name.length).trimStart(), values);
}

/** The texts that apply, each after an empty line. */
export function paragraphs(texts: (string | false | undefined)[]): string {
  return texts.flatMap((text) => (text ? `\n${text}` : [])).join('\n');
}

export function bullets(items: string[]): string {
  return items.map((item) => `- ${item}`).join('\n');
}
