import {
  createScanner,
  getNodeValue,
  type Node,
  type ParseError,
  parseTree,
  printParseErrorCode,
} from 'jsonc-parser';
import { decodeText, firstBadCharacter } from './encoding.ts';

export type Fields = Record<string, unknown>;

export interface EditedJson {
  /** When there is a `problem`, only what could be guessed. */
  fields: Fields;
  problem?: string;
  hasComments: boolean;
  /** "line 3, column 5: " for a field of the file, or nothing for one that it lacks. */
  locate(key: string): string;
}

const MAX_DEPTH = 100;
const SYNTAX_PROBLEMS: Record<string, string> = {
  InvalidSymbol: 'text that is not JSON (names and text need straight double quotes)',
  InvalidEscapeCharacter: 'a backslash that is not doubled',
  InvalidCharacter: 'a tab or other control character inside quotes',
  UnexpectedEndOfString: 'a closing quote is missing',
  CloseBraceExpected: 'a closing } is missing',
  CloseBracketExpected: 'a closing ] is missing',
  EndOfFileExpected: 'more text follows the closing }',
};

/**
 * Reads a JSON object as people and editors save it: any BOM, UTF-16, comments and trailing commas.
 * A key that differs from one of `knownKeys` only in case or separators is read as that key.
 */
export function readEditedJson(bytes: Uint8Array, knownKeys: string[]): EditedJson {
  const text = decodeText(bytes);
  const badOffset = firstBadCharacter(bytes, text);
  const at = (offset: number): string => positionIn(text, offset);
  const { hasComments, tooDeepAt } = survey(text);
  const errors: ParseError[] = [];
  const root = tooDeepAt === undefined ? parseTree(text, errors, { allowTrailingComma: true }) : undefined;

  const spellings = new Map(knownKeys.map((key) => [bare(key), key]));
  const entries = new Map<string, { value: unknown; node: Node }>();
  let conflict: string | undefined;
  for (const property of root?.type === 'object' ? (root.children ?? []) : []) {
    const [name, node] = property.children ?? [];
    if (!name || !node) continue;
    const key = spellings.get(bare(name.value)) ?? name.value;
    const value: unknown = getNodeValue(node);
    const earlier = entries.get(key);
    if (earlier && JSON.stringify(earlier.value) !== JSON.stringify(value)) {
      conflict ??= `${at(name.offset)}"${key}" is there twice, with different values`;
    }
    entries.set(key, { value, node });
  }

  const findProblem = (): string | undefined => {
    if (badOffset !== undefined) return `${at(badOffset)}not UTF-8 text; save the file as UTF-8`;
    if (tooDeepAt !== undefined) return `${at(tooDeepAt)}nested more than ${MAX_DEPTH} levels deep`;
    if (text.trim() === '') return `${at(0)}the file is empty`;
    if (errors[0]) return at(errors[0].offset) + describe(errors[0]);
    return root?.type === 'object' ? conflict : `${at(root?.offset ?? 0)}expected an object in { }`;
  };
  return {
    fields: Object.fromEntries([...entries].map(([key, { value }]) => [key, value])),
    problem: findProblem(),
    hasComments,
    locate(key) {
      const entry = entries.get(key);
      return entry ? at(entry.node.offset) : '';
    },
  };
}

/** The parser recurses, so depth is measured first. */
function survey(text: string): { hasComments: boolean; tooDeepAt?: number } {
  const scanner = createScanner(text);
  let hasComments = false;
  let depth = 0;
  while (scanner.getPosition() < text.length) {
    scanner.scan();
    const offset = scanner.getTokenOffset();
    const start = text[offset];
    if (start === '/') hasComments = true;
    if (start === '{' || start === '[') depth++;
    if (start === '}' || start === ']') depth = Math.max(0, depth - 1);
    if (depth > MAX_DEPTH) return { hasComments, tooDeepAt: offset };
  }
  return { hasComments };
}

function describe({ error }: ParseError): string {
  const code = printParseErrorCode(error);
  return SYNTAX_PROBLEMS[code] ?? code.replace(/\B[A-Z]/g, ' $&').toLowerCase();
}

export function positionIn(text: string, offset: number): string {
  const lines = text.slice(0, offset).split(/\r\n|\r|\n/);
  return `line ${lines.length}, column ${(lines.at(-1)?.length ?? 0) + 1}: `;
}

export function bare(key: string): string {
  return key.toLowerCase().replace(/[\s_-]/g, '');
}
