import type { TestResults } from '../loop/check-run.ts';

// What is known of a runner's tests so far, and the ways to add to it.

const MOST_NAMES = 50_000;

export type Outcome = 'passing' | 'failing' | 'skipping';
type Counts = Record<'ran' | 'failed' | 'skipped', number>;

/** One stream of lines, part of the way through. */
export interface Stream {
  results: TestResults;
  /** Counted line by line, in case no summary follows. */
  unsummed: Record<'tap' | 'dots', Counts>;
  /** The groups that the next test stands in. */
  groups: { indent: number; name: string; hasTests?: boolean }[];
  previousLine: string;
  /** Counted from their own lines, as mocha's TAP has no total of them. */
  listedSkips: number;
  /** Tape's present test. Most of its assertions have the same words. */
  tapeTitle?: string;
  /** Jest's present file. */
  file?: string;
  /** Mocha spreads a failure's name over several lines, below its summary. */
  mocha?: { next: number; total: number; title?: string[] };
  /** Go names a package after its tests. */
  goTests: [Outcome, string][];
  isGoVerbose?: boolean;
  /** The titles of pytest's reports, which are the only names under -rs. */
  pytestTitles: string[];
  /** The rules of a runner that has begun. No others apply until it ends. */
  only?: Rule[];
  /** What names a failure in the list that is being printed. */
  listed?: RegExp;
  /** How many names there were at the last summary. */
  summed: Record<Outcome, number>;
}

export type Rule = [RegExp, (stream: Stream, ...groups: string[]) => unknown];

const WORDS: [RegExp, (keyof Counts)[]][] = [
  [/^(pass|passed|passing|xpassed|succeeded|flaky)$/, ['ran']],
  [/^(fail|failed|failing|cancelled|timed)$/, ['ran', 'failed']],
  [/^(errors?|failures?)$/, ['failed']],
  [/^(skip|skipped|pending|todo|ignored|xfailed|expected|incomplete)$/, ['skipped']],
];
/** A total takes in the tests that were skipped. */
const TOTAL = /^(specs?|examples?|tests?|run)$/;

export function newStream(): Stream {
  const names = { passing: [], failing: [], skipping: [], wholes: [], broken: [], failedIn: [] };
  const results = { ...noCounts(), ...names, suites: 0, isCutShort: false };
  return {
    results,
    unsummed: { tap: noCounts(), dots: noCounts() },
    groups: [],
    previousLine: '',
    listedSkips: 0,
    goTests: [],
    pytestTitles: [],
    summed: { passing: 0, failing: 0, skipping: 0 },
  };
}

/** Takes in the tests that no summary has counted. */
export function sumUp(stream: Stream, form: 'tap' | 'dots'): void {
  const { ran, failed, skipped } = stream.unsummed[form];
  stream.unsummed[form] = noCounts();
  if (ran + skipped > 0) summary(stream, `${ran - failed} passed, ${failed} failed, ${skipped} skipped`);
}

export function summary(stream: Stream, text: string): void {
  const { passing, failing, skipping } = stream.results;
  const summed = { passing: passing.length, failing: failing.length, skipping: skipping.length };
  Object.assign(stream, { groups: [], mocha: undefined, listed: undefined, summed });
  stream.results.suites++;
  tally(stream, text);
}

/** Adds the counts in a text such as "3 passed, 1 test failed" or "Tests run: 5, Failures: 1". */
export function tally({ results }: Stream, text: string): void {
  const pairs = text.toLowerCase().replace(/(\w+): +(\d+)/g, '$2 $1');
  const [counts, skippedBefore] = [
    [...pairs.matchAll(/(\d+) (?:tests? (?=[a-z]))?([a-z]+)/g)],
    results.skipped,
  ];
  for (const [, n, word = ''] of counts) {
    for (const key of WORDS.find(([pattern]) => pattern.test(word))?.[1] ?? []) results[key] += Number(n);
  }
  const [, total] = counts.find(([, , word = '']) => TOTAL.test(word)) ?? [];
  if (total) results.ran += Number(total) - (results.skipped - skippedBefore);
}

export function count(counts: Counts, outcome: Outcome, step = 1): void {
  counts[outcome === 'skipping' ? 'skipped' : 'ran'] += step;
  if (outcome === 'failing') counts.failed += step;
}

export function add(
  { results }: Stream,
  list: Outcome | 'wholes' | 'broken' | 'failedIn',
  name: string,
): void {
  if (results[list].length < MOST_NAMES) results[list].push(name);
}

/** For runners that repeat a failure. */
export function addOnce(stream: Stream, list: 'failing' | 'broken' | 'wholes', name: string): void {
  if (!stream.results[list].includes(name)) add(stream, list, name);
}

export function cutShort({ results }: Stream): void {
  results.isCutShort = true;
}

export function noCounts(): Counts {
  return { ran: 0, failed: 0, skipped: 0 };
}
