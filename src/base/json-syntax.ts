import {
  createScanner,
  getNodeValue,
  type Node,
  type ParseError,
  parseTree,
  printParseErrorCode,
} from 'jsonc-parser';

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

/** Parses JSON with comments and trailing commas. With a `problem`, `root` is only what could be guessed. */
export function parseLeniently(text: string): { root?: Node; problem?: string; hasComments: boolean } {
  const { hasComments, tooDeepAt } = survey(text);
  const at = (offset: number, problem: string) => ({
    hasComments,
    problem: positionIn(text, offset) + problem,
  });
  if (tooDeepAt !== undefined) return at(tooDeepAt, `nested more than ${MAX_DEPTH} levels deep`);
  if (text.trim() === '') return at(0, 'the file is empty');
  const errors: ParseError[] = [];
  const root = parseTree(text, errors, { allowTrailingComma: true });
  return { root, hasComments, ...(errors[0] && at(errors[0].offset, describe(errors[0]))) };
}

/** The library's own objects have no prototype, so that `String` throws on them. */
export function valueIn(node: Node): unknown {
  return structuredClone(getNodeValue(node));
}

export function positionIn(text: string, offset: number): string {
  const lines = text.slice(0, offset).split(/\r\n|\r|\n/);
  return `line ${lines.length}, column ${(lines.at(-1)?.length ?? 0) + 1}: `;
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
