/** RALPH-BLOCKED.md is either about the project's one task, or about a queue's parked items. */
export function isSingleTaskNote(note: string): boolean {
  return note !== '' && !/^\s*(# These \w+ need you|Your answer to )/m.test(note);
}

/** It is surely a task's. One that was written over by hand may be either's. */
export function isBlockersNote(note: string): boolean {
  return /^\s*# The run is blocked/m.test(note);
}

/**
 * What a person has added to a note whose own lines are `ours`, by the id of the item that it is for.
 * That is the one which it begins with, as in "US-2: blue", or else the one that it stands under, or else all.
 */
export function readAnswers(note: string, ours: string[], ids: string[]): Map<string, string> {
  const known = ours.map((line) => line.trim()).filter(Boolean);
  const longestFirst = known.toSorted((a, b) => b.length - a.length);
  const idAt = (text: string) => ids.find((id) => text.startsWith(`${id}:`) || text === id);
  const answers = new Map<string, string[]>();
  let section: string | undefined;
  let addressee: string | undefined;
  for (const raw of withOwnLines(note, longestFirst).split(/\r\n?|\n/)) {
    const line = raw.trim();
    // An answer may stand on the same line as its question.
    const start = known.includes(line)
      ? line
      : (longestFirst.find((it) => it.length > 12 && line.startsWith(it)) ?? '');
    // The first release wrote a list with advice below it. An item's reason may look like either, or begin with "#12".
    if (start.startsWith('## ')) section = idAt(start.slice(3));
    else if (start.startsWith('- ')) section = idAt(start.slice(2)) ?? section;
    else if (/^(# These|Put right what they need)/.test(start)) section = undefined;
    // A heading that the user has marked or reworded still begins its item's section.
    const headed =
      !start && line.startsWith('#') && ids.find((id) => line.split(/[\s:*`~[\]]+/).includes(id));
    if (headed) section = headed;
    const bare = line.replace(/^([-*+]|\d+\.)\s+/, '').replace(/^([*_`]+)(.+?)\1/, '$2');
    const named = start ? undefined : idAt(bare);
    addressee = start || headed ? section : (named ?? addressee);
    if (headed) continue;
    const text =
      start || named
        ? (named ? bare.slice(named.length + 1) : line.slice(start.length)).trim()
        : raw.trimEnd();
    for (const id of addressee ? [addressee] : ids) answers.set(id, [...(answers.get(id) ?? []), text]);
  }
  const joined = [...answers].map(
    ([id, lines]) =>
      [
        id,
        lines
          .join('\n')
          .replace(/\n{3,}/g, '\n\n')
          .trim(),
      ] as const,
  );
  return new Map(joined.filter(([, text]) => text));
}

/** Undoes what an editor has done to our lines by wrapping them, or by changing a heading's level. */
function withOwnLines(note: string, ours: string[]): string {
  return ours.reduce((text, line) => {
    if (text.includes(line) && !line.startsWith('#')) return text;
    const words = line.split(/\s+/).map((word) => word.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&'));
    const pattern = words.join('\\s+(?:> )?').replace(/^#+/, '#+');
    return text.replace(new RegExp(`^[ \\t]*${pattern}`, 'm'), () => line);
  }, note);
}
