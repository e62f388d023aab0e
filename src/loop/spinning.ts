import { shortHash } from '../base/text.ts';

// A model can repeat tool calls inside one turn for ever, where no limit on iterations sees it.

/** A call is a repeat if it is one of this many different calls that came last. */
const FEW_CALLS = 8;
const KEPT_MARKS = 8;
/** Repeats in a row. The files are looked at only at each `look`, since that takes git. */
const REPEATS = { look: 4, warn: 8, stop: 16 };
/** Calls of any kind since a file changed. A read counts as a quarter of one. */
const CALLS = { look: 50, warn: 400, stop: 500 };
const READ_WEIGHT = 0.25;

const READS = /^(Read\w*|Grep|Glob|FetchURL|WebSearch|read|search|fetch)$/;
const WAITS = /^(WaitFor|TaskOutput)$/;
const WAITING_COMMAND = /\b(sleep|wait|watch)\b/i;

export interface ToolCall {
  name: string;
  input: unknown;
  /** Repeating it is natural now, as while a command runs in the background. */
  mayRepeat?: boolean;
}

export interface Spin {
  /** Digests of the last few different calls. */
  recent: string[];
  repeats: number;
  calls: number;
  /** How the files stood at the last few looks. Going back to one of those is no change. */
  marks: string[];
  needsLook?: boolean;
}

export interface Spinning {
  kind: 'warn' | 'stop';
  /** Such as "repeated the same few tool calls". */
  did: string;
}

export const NO_SPIN: Spin = { recent: [], repeats: 0, calls: 0, marks: [] };

export function countCall(spin: Spin, { name, input, mayRepeat }: ToolCall): Spin {
  // A command comes with a description, which the model words afresh.
  const { description, ...fields } = Object(input) as Record<string, unknown>;
  const digest = shortHash(JSON.stringify([name, fields]));
  const isWait = WAITS.test(name) || WAITING_COMMAND.test(String(fields.command ?? ''));
  const repeats = spin.recent.includes(digest) && !isWait && !mayRepeat ? spin.repeats + 1 : 0;
  const calls = spin.calls + (READS.test(name) ? READ_WEIGHT : 1);
  return {
    ...spin,
    recent: [...spin.recent.filter((it) => it !== digest), digest].slice(-FEW_CALLS),
    repeats,
    calls,
    needsLook:
      (repeats > 0 && repeats % REPEATS.look === 0) ||
      Math.floor(calls / CALLS.look) > Math.floor(spin.calls / CALLS.look),
  };
}

/** For a spin that `needsLook`. `mark` differs whenever the files do, and is missing if they cannot be read. */
export function judgeSpin(spin: Spin, mark: string | undefined): { spin: Spin; spinning?: Spinning } {
  const { repeats, calls, marks } = spin;
  if (mark === undefined || !marks.includes(mark))
    return { spin: { ...spin, repeats: 0, calls: 0, marks: [...marks, mark ?? ''].slice(-KEPT_MARKS) } };
  const did = repeats >= REPEATS.warn ? 'repeated the same few tool calls' : 'made hundreds of tool calls';
  if (repeats >= REPEATS.stop || calls >= CALLS.stop) return { spin, spinning: { kind: 'stop', did } };
  const isWarned = repeats === REPEATS.warn || Math.floor(calls) === CALLS.warn;
  return isWarned ? { spin, spinning: { kind: 'warn', did } } : { spin };
}

export function spinningText({ did }: Spinning): string {
  return `the agent ${did}, and no file changed`;
}
