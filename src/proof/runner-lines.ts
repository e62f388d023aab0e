import type { TestResults } from '../loop/check-run.ts';

// What the lines of each test runner mean. test/rules/proof/runs/ holds their real output.

export const SEPARATOR = ' > ';
const MOST_NAMES = 50_000;

type Outcome = 'passing' | 'failing' | 'skipping';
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
  /** Jest's present file. */
  file?: string;
  /** Mocha spreads a failure's name over several lines, below its summary. */
  mocha?: { next: number; total: number; title?: string[] };
  /** Go names a package after its tests. */
  goTests: [Outcome, string][];
  isGoVerbose?: boolean;
}

type Rule = [RegExp, (stream: Stream, ...groups: string[]) => unknown];

const FILE_NAME = /^\S+\.[cm]?[jt]sx?$/;
const WORDS: [RegExp, (keyof Counts)[]][] = [
  [/^(pass|passed|passing|xpassed)$/, ['ran']],
  [/^(fail|failed|failing|cancelled)$/, ['ran', 'failed']],
  [/^errors?$/, ['failed']],
  [/^(skip|skipped|pending|todo|ignored|xfailed|expected)$/, ['skipped']],
];

const NODE_AND_TAP: Rule[] = [
  [/^TAP version \d+$/, (stream) => sumUp(stream, 'tap')],
  [
    /^[#ℹ] tests +\d+$/,
    (stream) => {
      stream.listedSkips = stream.unsummed.tap.skipped;
      stream.unsummed.tap = noCounts();
      summary(stream, `${stream.listedSkips} skipped`);
    },
  ],
  [
    /^[#ℹ] (?:skipped|skip|todo) +(\d+)$/,
    (stream, n) => {
      stream.results.skipped += Math.max(0, Number(n) - stream.listedSkips);
      stream.listedSkips = Math.max(0, stream.listedSkips - Number(n));
    },
  ],
  [/^[#ℹ] (pass|fail|cancelled) +(\d+)$/, (stream, word, n) => tally(stream, `${n} ${word}`)],
  [/^( *)(?:# Subtest:|▶) (.*)$/, (stream, indent, name) => openGroup(stream, indent, name)],
  [/^( *)(?:not )?ok \d+ - (.*?)(?: # .*)? \{$/, (stream, indent, name) => openGroup(stream, indent, name)],
  [
    /^( *)(not )?ok \d+ (?:- )?(.*?)( # (?:SKIP|TODO|skip|todo)\b.*)?(?: # time=.*)?$/,
    (stream, indent, not, name, skip) => nested(stream, indent, name, outcomeOf(skip, not)),
  ],
  [
    /^( *)([✔✖﹣⚠]) (.*) \(\d+\.\d+ms\)( # .*)?$/,
    (stream, indent, mark, name, skip) =>
      // The failures are listed once more at the end.
      stream.previousLine.startsWith('test at ') ||
      nested(stream, indent, name, outcomeOf(skip, mark !== '✔')),
  ],
  [/^(?: +location: '|test at )(.*):\d+:\d+'?$/, (stream, file) => add(stream, 'failedIn', file)],
  [/^Bail out!/, cutShort],
];

const JEST_AND_VITEST: Rule[] = [
  [/^Tests: +(.*\d+ total)$/, summary],
  [/^ *Tests {2}(\d+ .*) \(\d+\)$/, summary],
  [
    /^Test Suites: (?:\d+ failed, )?(?:(\d+) skipped, )?(?:\d+ passed, )?(\d+) of (\d+) total$/,
    (stream, skipped, ran, total) => Number(skipped) + Number(ran) < Number(total) && cutShort(stream),
  ],
  [/^ *Errors {2}\d+ errors?$/, (stream) => addOnce(stream, 'broken', 'unhandled errors')],
  [/^ *FAIL {2}(.*) \[ .* \]$/, (stream, file) => addOnce(stream, 'broken', file)],
  [/^ *FAIL {2}(.* > .*)$/, (stream, name) => addOnce(stream, 'failing', name)],
  [/^ ?(?:FAIL|PASS) +(\S.*?)(?: \([\d.]+ m?s.*\))?$/, (stream, file) => Object.assign(stream, { file })],
  [/^ {2}● Test suite failed to run$/, (stream) => addOnce(stream, 'broken', stream.file ?? '')],
  [
    /^ {2}● (?!Console$)(.*)$/,
    (stream, name) => addOnce(stream, 'failing', [stream.file, ...name.split(' › ')].join(SEPARATOR)),
  ],
  // Mocha's are alike. A line of vitest's that counts tests is about a file.
  [/^ +[✓✔√] (?!.*\(\d+ tests?\b)(.*?)(?: \(?\d+ ?m?s\)?)?$/, (stream, name) => add(stream, 'passing', name)],
  [/^ +(?:↓|○ skipped|✎ todo) (?!.*\(\d+ tests?\b)(.*)$/, (stream, name) => add(stream, 'skipping', name)],
];

const MOCHA: Rule[] = [
  [/^ *(\d+ passing) \(\d+\w+\)$/, summary],
  [/^ *(\d+ pending)$/, tally],
  [
    /^ *(\d+) failing$/,
    (stream, count) => {
      tally(stream, `${count} failing`);
      stream.mocha = { next: 1, total: Number(count) };
    },
  ],
  [
    /^ {2}(\d+)\) (.*)$/,
    (stream, number, text) => {
      if (stream.mocha?.next !== Number(number) || stream.mocha.next > stream.mocha.total) return;
      stream.mocha.next++;
      stream.mocha.title = [];
      mochaTitle(stream, text);
    },
  ],
  [/^(?: {2})+- (\S.*)$/, (stream, name) => stream.mocha || add(stream, 'skipping', name)],
];

const PYTHON: Rule[] = [
  [
    /^(?:=+ )?(\d+ [a-z ]+(?:, \d+ [a-z ]+)*) in [\d.]+s(?: \([\d:]+\))?(?: =+)?$/,
    (stream, text) => {
      stream.unsummed.dots = noCounts();
      summary(stream, text);
    },
  ],
  [/^!+ (?:stopping after|Interrupted|_pytest\.outcomes\.Exit)/, cutShort],
  // A dash leads to the message, unless it is among the parameters in brackets.
  [
    /^(?:FAILED|ERROR) (\S+?::[^[]*?(?:\[.*?(?:\].*?|$))?)(?: - .*)?$/,
    (stream, name) => addOnce(stream, 'failing', name),
  ],
  [/^ERROR (\S+\.py)(?: - .*)?$/, (stream, file) => addOnce(stream, 'broken', file)],
  [/^SUBFAILED/, (stream) => count(stream.results, 'failing', -1)],
  [
    /^(\S+::.*?) (PASSED|SKIPPED|XFAIL)\b/,
    (stream, name, word) => add(stream, word === 'PASSED' ? 'passing' : 'skipping', name),
  ],
  [
    /^(?:\S+\.\w+ )?([.FEsxX]+) +\[ *\d+%\]$/,
    (stream, marks) => {
      for (const mark of marks) count(stream.unsummed.dots, outcomeOf(/[sx]/.test(mark), /[FE]/.test(mark)));
    },
  ],
  [/^Ran (\d+) tests? in [\d.]+s$/, (stream, ran) => summary(stream, `${ran} passed`)],
  [
    /^(?:OK|FAILED) \((.*=\d+)\)$/,
    ({ results }, list) => {
      for (const [, word = '', n] of list.matchAll(/(\w[\w ]*)=(\d+)/g)) {
        if (/^(failures|errors|unexpected)/.test(word)) results.failed += Number(n);
        else [results.ran, results.skipped] = [results.ran - Number(n), results.skipped + Number(n)];
      }
    },
  ],
  [/^ERROR: (\S+) \(unittest\.loader\._FailedTest/, (stream, name) => notATest(stream, name)],
  [/^(?:FAIL|ERROR): (\w+ \([\w.]+\).*)$/, (stream, name) => add(stream, 'failing', name)],
  [
    /^(\w+ \([\w.]+\)) \.\.\. (ok|skipped|expected failure)/,
    (stream, name, word) => add(stream, word === 'ok' ? 'passing' : 'skipping', name),
  ],
];

const GO: Rule[] = [
  [
    /^ *--- (PASS|FAIL|SKIP): (\S+) \(/,
    (stream, word, name) => stream.goTests.push([outcomeOf(word === 'SKIP', word === 'FAIL'), name]),
  ],
  [/^=== RUN /, (stream) => Object.assign(stream, { isGoVerbose: true })],
  [/^panic: /, cutShort],
  [
    /^(ok {2}|FAIL)\t(\S+)(.*)$/,
    (stream, word, name, rest) => {
      // Without -v, only the failures are listed, and they say nothing of how many ran.
      const isVerbose = stream.isGoVerbose;
      stream.isGoVerbose = false;
      const tests = stream.goTests.splice(0);
      for (const [outcome, test] of tests) {
        add(stream, outcome, name + SEPARATOR + test);
        if (isVerbose) count(stream.results, outcome);
      }
      summary(stream, '');
      if (word === 'FAIL' && !tests.some(([outcome]) => outcome === 'failing')) add(stream, 'broken', name);
      else if (!isVerbose && !rest.includes('no tests to run')) add(stream, 'wholes', name);
    },
  ],
];

const CARGO: Rule[] = [
  [/^test result: \w+\. (.*)$/, summary],
  [
    /^(?:test )?(.+?)(?: \(line \d+\))?(?: - should panic)? (?:\.\.\.|---) (ok$|FAILED$|ignored\b)/,
    (stream, name, word) => add(stream, outcomeOf(word === 'ignored', word === 'FAILED'), name),
  ],
  [/^error: test failed, to rerun/, cutShort],
  // Only --no-fail-fast prints this.
  [/^error: \d+ targets? failed:/, ({ results }) => Object.assign(results, { isCutShort: false })],
];

const RULES = [NODE_AND_TAP, JEST_AND_VITEST, MOCHA, PYTHON, GO, CARGO].flat();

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
  };
}

/** Returns whether the line was a runner's. */
export function readLine(stream: Stream, line: string): boolean {
  if (stream.mocha?.title && line.startsWith(' ')) return mochaTitle(stream, line.trim());
  const rule = RULES.find(([pattern]) => pattern.test(line));
  rule?.[1](stream, ...(rule[0].exec(line) ?? []).slice(1).map((group) => group ?? ''));
  stream.previousLine = line;
  return rule !== undefined;
}

/** Takes in the tests that no summary has counted. */
export function sumUp(stream: Stream, form: 'tap' | 'dots'): void {
  const { ran, failed, skipped } = stream.unsummed[form];
  stream.unsummed[form] = noCounts();
  if (ran + skipped > 0) summary(stream, `${ran - failed} passed, ${failed} failed, ${skipped} skipped`);
}

function summary(stream: Stream, text: string): void {
  Object.assign(stream, { groups: [], mocha: undefined });
  stream.results.suites++;
  tally(stream, text);
}

function tally({ results }: Stream, text: string): void {
  for (const [, n, word = ''] of text.matchAll(/(\d+) (\w+)/g)) {
    for (const key of WORDS.find(([pattern]) => pattern.test(word))?.[1] ?? []) results[key] += Number(n);
  }
}

function count(counts: Counts, outcome: Outcome, step = 1): void {
  counts[outcome === 'skipping' ? 'skipped' : 'ran'] += step;
  if (outcome === 'failing') counts.failed += step;
}

function openGroup(stream: Stream, { length: indent }: string, name: string): void {
  stream.groups = [...stream.groups.filter((group) => group.indent < indent), { indent, name }];
}

/** A result whose indentation says which groups it stands in. */
function nested(stream: Stream, { length: indent }: string, name: string, outcome: Outcome): void {
  const isGroup = stream.groups.some(
    (group) => group.indent === indent && group.name === name && group.hasTests,
  );
  stream.groups = stream.groups.filter((group) => group.indent < indent);
  for (const group of stream.groups) group.hasTests = true;
  // Node counts a file that reports no test, because it exits or throws first, as one test.
  if (indent === 0 && !isGroup && FILE_NAME.test(name) && outcome !== 'skipping') {
    add(stream, outcome === 'failing' ? 'broken' : 'wholes', name);
    count(stream.results, outcome, -1);
  } else if (!isGroup || outcome === 'failing') {
    add(stream, outcome, [...stream.groups.map((group) => group.name), name].join(SEPARATOR));
  }
  if (!isGroup) count(stream.unsummed.tap, outcome);
}

function mochaTitle(stream: Stream, text: string): true {
  const { mocha } = stream;
  mocha?.title?.push(text.replace(/:$/, ''));
  if (!mocha?.title || !text.endsWith(':')) return true;
  const name = mocha.title.join(SEPARATOR);
  mocha.title = undefined;
  if (/"(before|after) (all|each)" hook/.test(name)) notATest(stream, name);
  else add(stream, 'failing', name);
  return true;
}

function notATest(stream: Stream, name: string): void {
  add(stream, 'broken', name);
  count(stream.results, 'failing', -1);
}

function add({ results }: Stream, list: Outcome | 'wholes' | 'broken' | 'failedIn', name: string): void {
  if (results[list].length < MOST_NAMES) results[list].push(name);
}

/** For runners that repeat a failure. */
function addOnce(stream: Stream, list: 'failing' | 'broken', name: string): void {
  if (!stream.results[list].includes(name)) add(stream, list, name);
}

function cutShort({ results }: Stream): void {
  results.isCutShort = true;
}

function outcomeOf(isSkipped: unknown, isFailed: unknown): Outcome {
  return isSkipped ? 'skipping' : isFailed ? 'failing' : 'passing';
}

function noCounts(): Counts {
  return { ran: 0, failed: 0, skipped: 0 };
}
