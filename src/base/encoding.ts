/** The text of a file that a person saved: UTF-8 or UTF-16, with or without a BOM. */
export function decodeText(bytes: Uint8Array = new Uint8Array()): string {
  return new TextDecoder(encodingOf(bytes)).decode(bytes);
}

/** `text` in the encoding of `original`, to be saved in its place. */
export function encodeLike(original: Uint8Array, text: string): Buffer {
  const encoding = encodingOf(original);
  const hasBom =
    new TextDecoder(encoding, { ignoreBOM: true }).decode(original.subarray(0, 4))[0] === '\ufeff';
  const bytes = Buffer.from(hasBom ? `\ufeff${text}` : text, encoding === 'utf-8' ? 'utf8' : 'utf16le');
  return encoding === 'utf-16be' ? bytes.swap16() : bytes;
}

/** The line end that a text uses, going by its first. */
export function eolOf(text: string): string {
  return /\r\n?|\n/.exec(text)?.[0] ?? '\n';
}

/** Adds whole lines to a file, in its encoding and with its line ends. The old bytes stay, also any that are no text. */
export function withAppended(before: Buffer = Buffer.alloc(0), lines: string[]): Buffer {
  const text = decodeText(before);
  const added = [...(/[^\r\n]$/.test(text) ? [''] : []), ...lines, ''].join(eolOf(text));
  return Buffer.concat([before, encodeLike(before, added).subarray(encodeLike(before, '').length)]);
}

/** Where `decodeText` met bytes that are no text, such as Latin-1's, and put U+FFFD in their place. */
export function firstBadCharacter(bytes: Uint8Array, text: string): number | undefined {
  const index = text.indexOf('\ufffd');
  return index === -1 || encodeLike(bytes, text).equals(bytes) ? undefined : index;
}

/** UTF-16 begins with its BOM, or with the zero half of an ASCII character. */
function encodingOf([first, second]: Uint8Array): 'utf-8' | 'utf-16le' | 'utf-16be' {
  if ((first === 0xff && second === 0xfe) || (first && second === 0)) return 'utf-16le';
  return (first === 0xfe && second === 0xff) || (first === 0 && second) ? 'utf-16be' : 'utf-8';
}
