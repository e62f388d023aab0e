import type { Node } from 'jsonc-parser';
import { decodeText, firstBadCharacter } from './encoding.ts';
import { parseLeniently, positionIn, valueIn } from './json-syntax.ts';

export type Fields = Record<string, unknown>;

export interface EditedJson {
  /** When there is a `problem`, only what could be guessed. */
  fields: Fields;
  problem?: string;
  hasComments: boolean;
  /** "line 3, column 5: " for a field of the file, or nothing for one that it lacks. */
  locate(key: string): string;
}

/**
 * Reads a JSON object as people and editors save it: any BOM, UTF-16, comments and trailing commas.
 * A key that differs from one of `knownKeys` only in case or separators is read as that key.
 */
export function readEditedJson(bytes: Uint8Array, knownKeys: string[]): EditedJson {
  const text = decodeText(bytes);
  const badOffset = firstBadCharacter(bytes, text);
  const at = (offset: number): string => positionIn(text, offset);
  const { root, problem, hasComments } = parseLeniently(text);

  const spellings = new Map(knownKeys.map((key) => [bare(key), key]));
  const entries = new Map<string, { value: unknown; node: Node }>();
  let conflict: string | undefined;
  for (const property of root?.type === 'object' ? (root.children ?? []) : []) {
    const [name, node] = property.children ?? [];
    if (!name || !node) continue;
    const key = spellings.get(bare(name.value)) ?? name.value;
    const value: unknown = valueIn(node);
    const earlier = entries.get(key);
    if (earlier && JSON.stringify(earlier.value) !== JSON.stringify(value)) {
      conflict ??= `${at(name.offset)}"${key}" is there twice, with different values`;
    }
    entries.set(key, { value, node });
  }

  const encoding = badOffset !== undefined && `${at(badOffset)}not UTF-8 text; save the file as UTF-8`;
  const shape = root?.type === 'object' ? conflict : `${at(root?.offset ?? 0)}expected an object in { }`;
  return {
    fields: Object.fromEntries([...entries].map(([key, { value }]) => [key, value])),
    problem: encoding || (problem ?? shape),
    hasComments,
    locate(key) {
      const entry = entries.get(key);
      return entry ? at(entry.node.offset) : '';
    },
  };
}

export function bare(key: string): string {
  return key.toLowerCase().replace(/[\s_-]/g, '');
}
