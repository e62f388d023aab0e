import { type AST, ParseError, parseTOML } from 'toml-eslint-parser';
import { eolOf } from '../base/encoding.ts';

// A TOML writer would drop the user's comments and layout, so Kimi's files are edited as text.

/** Throws a `SyntaxError` that names the place. */
export function parseToml(text: string): AST.TOMLProgram {
  try {
    // A space in place of the BOM keeps every offset.
    return parseTOML(text.replace(/^\ufeff/, ' '), { tomlVersion: '1.1' });
  } catch (error) {
    if (!(error instanceof ParseError)) throw error;
    throw new SyntaxError(`line ${error.lineNumber}, column ${error.column + 1}: ${error.message}`);
  }
}

/** Adds tables, each given as its lines, before the file's last line ends. */
export function appendTables(text: string, tables: string[][]): string {
  const end = text.replace(/[\r\n]+$/, '').length;
  return splice(text, end, end, tables.map((lines) => ['', '', ...lines].join(eolOf(text))).join(''));
}

export function splice(text: string, start: number, end: number, insert: string): string {
  return text.slice(0, start) + insert + text.slice(end);
}
