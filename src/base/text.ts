/** Shortens text to at most `length` UTF-16 units, without splitting a character. */
export function clip(text: string, length: number): string {
  return text.length <= length ? text : `${text.slice(0, length - 1).replace(/[\ud800-\udbff]$/, '')}…`;
}

export function oneLine(text: string, length: number): string {
  return clip(text.trim().replace(/\s+/g, ' '), length);
}

export function firstLine(text: string): string {
  return oneLine(text.trim().split('\n', 1)[0] ?? '', 300);
}

export function plural(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? '' : 's'}`;
}

export function capitalised(text: string): string {
  return text.charAt(0).toUpperCase() + text.slice(1);
}

/** Names the first few items and counts the rest. */
export function listSome(items: string[], most: number, total = items.length): string {
  const rest = total > most ? ` and ${total - most} more` : '';
  return items.slice(0, most).join(', ') + rest;
}

/** Lines in two columns. A label without values is left out. */
export function labelled(rows: [label: string, values: string[]][]): string[] {
  return rows.flatMap(([label, values]) =>
    values.map((value, index) => (index === 0 ? `${label}:` : '').padEnd(11) + value),
  );
}

/** A short, stable name for a text (64-bit FNV-1a), which spares the hook from loading node:crypto. */
export function shortHash(text: string): string {
  let hash = 0xcbf29ce484222325n;
  for (let index = 0; index < text.length; index++) {
    hash = BigInt.asUintN(64, (hash ^ BigInt(text.charCodeAt(index))) * 0x100000001b3n);
  }
  return hash.toString(16).padStart(16, '0');
}

// biome-ignore lint/suspicious/noControlCharactersInRegex: they are what is being removed
const NOT_TEXT = /\x1b(?:\[[0-?]*[ -/]*[@-~]|\(B)|[\0-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]/g;

/** Removes terminal escape codes, direction overrides and control characters, but for tabs and line ends. */
export function plainText(text: string): string {
  return text.replace(/\r\n?/g, '\n').replace(NOT_TEXT, '');
}

/** A forge takes these for a mention, an issue to close, or an order to its CI or a bot. An unseen space breaks each. */
export function inert(text: string): string {
  const active =
    /@(?=\w)|[#!](?=\d)|\bGH-(?=\d)|\/(issues|pulls?)\/(?=\d)|^\s*\/(?=\w)|\[(?=\w+[ -](ci|skip|actions)\])|skip(?=-checks)/gim;
  return text.replace(active, '$&\u200b');
}

/** One word for a POSIX shell, whatever it holds. */
export function shellWord(text: string): string {
  return `'${text.replaceAll("'", `'\\''`)}'`;
}
