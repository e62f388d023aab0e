const WIDTH = 80;
const LIST_OF_TEXTS = /^(.*\[)\r?\n((?:[ \t]*".*",?\r?\n)+)[ \t]*(\],?)/gm;

/** Indented JSON as Prettier and Biome lay it out: a list of texts is on one line where it fits. */
export function withShortLists(json: string): string {
  return json.replace(LIST_OF_TEXTS, (spread, opening, items: string, closing) => {
    const line = opening + items.trim().replace(/\r?\n\s*/g, ' ') + closing;
    return line.replaceAll('\t', '  ').length <= WIDTH ? line : spread;
  });
}
