import { UsageError } from '../base/error.ts';
import { type Flag, flagName, isSwitch, OPPOSITES, OPTION_HELP, type Options, readFlags } from './options.ts';

export type Invocation =
  | { command: 'start'; task: string; options: Options }
  | { command: 'steer'; text: string; options: Options }
  | { command: 'resume'; text?: string; options: Options }
  | { command: 'status' | 'cancel'; options: Options };

const KEYS = new Map(Object.keys({ ...OPTION_HELP, ...OPPOSITES }).map((key) => [flagName(key), key]));
const NAME = `(?:${[...KEYS.keys()].join('|')})(?=[=\\s]|$)`;
const STEER = /^steer(?:[,:\s]+|$)/i;
const CLOSING_QUOTES: Record<string, string> = { '"': '"', "'": "'", '“': '”', '‘': '’' };

/**
 * Reads what follows `/skill:omk-ralph`, or the `parts` around skills that were named mid-sentence.
 * Options count only as a run at the very start or end of a part. With `unquotes`, a task may be in quotes.
 */
export function parseInvocation(parts: string | string[], { unquotes = false } = {}): Invocation {
  const all = [parts].flat().map((part) => part.trim());
  // A message is all text, also where it ends in something like `--no-verify`.
  const steerAt = all.findIndex((part) => STEER.test(part));
  if (steerAt !== -1)
    return { command: 'steer', text: all.slice(steerAt).join(' ').replace(STEER, ''), options: {} };
  const read = all.map((part) => (unquotes ? readQuoted : readPart)(part));
  const options = readFlags(read.flatMap(({ flags }) => flags));
  const texts = read.map(({ text }) => text).filter(Boolean);
  const word = texts.at(-1)?.toLowerCase();
  if (word === 'status' || word === 'cancel' || word === 'resume') return { command: word, options };
  return { command: 'start', task: word === '--help' ? '' : texts.join(' '), options };
}

interface Part {
  text: string;
  flags: Flag[];
}

function readPart(text: string): Part {
  const { leading, trailing } = findRuns(text);
  return { text: text.slice(leading.end, trailing.start).trim(), flags: flagsOf(leading, trailing) };
}

/** Inside quotes that hold the whole task, nothing is an option. */
function readQuoted(text: string): Part {
  const leading = readRun(text, 0);
  const { value, end, problem } = readValue(text, leading.end);
  const trailing = readRun(text, text.length - text.slice(end).trimStart().length);
  if (text.charAt(leading.end) in CLOSING_QUOTES && !problem && trailing.end === text.length)
    return { text: value.trim(), flags: flagsOf(leading, trailing) };
  // A quotation within it, as in "say "hi" to Bo", has closed too early.
  const part = readPart(text);
  return { ...part, text: part.text.replace(/^"([^"]*\s".*)"$/s, '$1') };
}

function flagsOf(leading: OptionRun, trailing: OptionRun): Flag[] {
  const problem = leading.problem ?? trailing.problem;
  if (problem) throw new UsageError(`${problem}. If it is part of the task, put it in \`backticks\`.`);
  return [...leading.flags, ...trailing.flags];
}

/** The command that a text begins with, what follows it, and whether that is only options. */
export function commandWord(text: string): { word: string; rest: string; isAlone: boolean } | undefined {
  const [, word, rest = ''] = /^\s*(status|cancel|resume)\b[,.:!]?\s*(.*)$/is.exec(text) ?? [];
  return word ? { word: word.toLowerCase(), rest, isAlone: readRun(rest, 0).end === rest.length } : undefined;
}

/** The text without the options at its ends. */
export function withoutOptions(input: string): string {
  const text = input.trim();
  const { leading, trailing } = findRuns(text);
  return text.slice(leading.end, trailing.start).trim();
}

/** A word of the task that looks like an option, as a typo or missing quotes leave one. Backticks keep it text. */
export function strayOption(task: string): string | undefined {
  // `--preview` is one letter from `--review`, and no slip.
  const words = task.replace(/`[^`]*`|--preview/g, '').match(/(?<!\S)--[\w-]{1,40}(?=[=\s]|$)/g);
  const known = new Set([...KEYS.keys()].flatMap(singleDeletions));
  return words?.find(
    (word) => word.startsWith('--max-') || singleDeletions(word).some((it) => known.has(it)),
  );
}

/** The word, and it without each of its letters. Two words that differ by one slip share one of these. */
function singleDeletions(word: string): string[] {
  return [word, ...[...word].map((_, at) => word.slice(0, at) + word.slice(at + 1))];
}

function findRuns(text: string): { leading: OptionRun; trailing: OptionRun } {
  const leading = readRun(text, 0);
  let trailing: OptionRun = { start: text.length, end: text.length, flags: [] };
  let readUpTo = leading.end;
  for (const { index } of text.matchAll(new RegExp(`(?<=\\s)${NAME}`, 'g'))) {
    if (index < readUpTo) continue;
    const run = readRun(text, index);
    readUpTo = run.end;
    if (run.end === text.length) trailing = run;
  }
  return { leading, trailing };
}

interface OptionRun {
  start: number;
  end: number;
  flags: Flag[];
  problem?: string;
}

function readRun(text: string, start: number): OptionRun {
  const run: OptionRun = { start, end: start, flags: [] };
  for (;;) {
    const [head, name] = matchAt(`(${NAME})(?:=|\\s*)`, text, run.end) ?? [];
    if (!head || !name) return run;
    const key = KEYS.get(name) ?? name;
    const from = run.end + head.length;
    const { value, end, problem }: Value =
      isSwitch(key) && !head.endsWith('=') ? { value: 'true', end: from } : readValue(text, from);
    if (problem) run.problem ??= `${name} ${problem}`;
    run.flags.push([key, value]);
    run.end = end + (matchAt('\\s*', text, end)?.[0].length ?? 0);
  }
}

interface Value {
  value: string;
  end: number;
  problem?: string;
}

function readValue(text: string, start: number): Value {
  const closing = CLOSING_QUOTES[text.charAt(start)];
  if (!closing) {
    const value = matchAt(`(?!${NAME})\\S+`, text, start)?.[0] ?? '';
    return { value, end: start + value.length, problem: value ? undefined : 'needs a value' };
  }
  // Only a quote that ends a word closes, so 'Bo's importer' is one value.
  const inside = matchAt(`[^]*?(?<!\\\\)(?=${closing}(?:\\s|$))`, text, start + 1)?.[0];
  if (inside === undefined) {
    return { value: '', end: text.length, problem: 'has a value with no closing quote' };
  }
  return { value: inside.replaceAll(`\\${closing}`, closing), end: start + inside.length + 2 };
}

function matchAt(source: string, text: string, index: number): RegExpExecArray | null {
  const pattern = new RegExp(source, 'y');
  pattern.lastIndex = index;
  return pattern.exec(text);
}
