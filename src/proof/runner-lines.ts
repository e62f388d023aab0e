import { SEPARATOR } from '../loop/check-run.ts';
import {
  add,
  addOnce,
  count,
  cutShort,
  noCounts,
  type Outcome,
  type Rule,
  type Stream,
  summary,
  sumUp,
  tally,
} from './runner-stream.ts';

// The runners whose lines depend on each other, so that an entry of patterns in runners.ts cannot read them.

const FILE_NAME = /^\S+\.[cm]?[jt]sx?$/;
const TAP_VERSION = /^TAP version \d+$/;

export const NODE_AND_TAP: Rule[] = [
  [TAP_VERSION, (stream) => [sumUp(stream, 'tap'), Object.assign(stream, { tapeTitle: undefined })]],
  [
    /^[#ℹ] tests +\d+$/,
    (stream) => {
      stream.listedSkips = stream.unsummed.tap.skipped;
      stream.unsummed.tap = noCounts();
      stream.tapeTitle = undefined;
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
    /^( *)(not )?ok \d+ (- )?(.*?)( # (?:SKIP|TODO|skip|todo)\b.*)?(?: # time=.*)?$/,
    (stream, indent, not, dash, name, skip) => {
      const fullName = !dash && stream.tapeTitle ? `${stream.tapeTitle} (${name})` : name;
      nested(stream, indent, fullName, outcomeOf(skip, not));
    },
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

export const JEST_AND_VITEST: Rule[] = [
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

export const MOCHA: Rule[] = [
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

export const PYTHON: Rule[] = [
  [
    /^(?:=+ )?(\d+ [a-z ]+(?:, \d+ [a-z ]+)*|no tests ran) in [\d.]+s(?: \([\d:]+\))?(?: =+)?$/,
    (stream, text) => {
      stream.unsummed.dots = noCounts();
      const titles = stream.pytestTitles.splice(0);
      const { failing, broken } = stream.results;
      for (const title of failing.length > stream.summed.failing ? [] : titles) {
        const [, file] = /^ERROR collecting (.*)/.exec(title) ?? [];
        if (!file) add(stream, 'failing', title.replace(/^ERROR at \w+ of /, ''));
        else if (!broken.includes(file)) add(stream, 'broken', file);
      }
      summary(stream, text);
    },
  ],
  [/^_+ (?!_ )(.*[^ _].*) _+$/, (stream, title) => stream.pytestTitles.push(title)],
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

export const GO: Rule[] = [
  [
    /^ *--- (PASS|FAIL|SKIP): (\S+) \(/,
    (stream, word, name) => stream.goTests.push([outcomeOf(word === 'SKIP', word === 'FAIL'), name]),
  ],
  [/^\? {3}\t\S+\t\[no test files\]$/, (stream) => summary(stream, '')],
  [/^=== RUN |^testing: warning: no tests to run$/, (stream) => Object.assign(stream, { isGoVerbose: true })],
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

export const CARGO: Rule[] = [
  [/^test result: \w+\. (.*)$/, summary],
  [
    /^(?:test )?(.+?)(?: \(line \d+\))?(?: - should panic)? (?:\.\.\.|---) (ok$|FAILED$|ignored\b)/,
    (stream, name, word) => add(stream, outcomeOf(word === 'ignored', word === 'FAILED'), name),
  ],
  [/^error: test failed, to rerun/, cutShort],
  // Only --no-fail-fast prints this.
  [/^error: \d+ targets? failed:/, ({ results }) => Object.assign(results, { isCutShort: false })],
];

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

/** Tape names each test in a comment, the first at once after its version line. Other runners put their plan there. */
export function noteTapeTitle(stream: Stream, comment: string): void {
  const { tapeTitle, previousLine } = stream;
  // What a test prints after its title looks the same, and a number in that may differ from run to run.
  const isPrinted = previousLine.startsWith('# ') && /\d/.test(comment);
  if (tapeTitle === undefined ? TAP_VERSION.test(previousLine) : !isPrinted) stream.tapeTitle = comment;
}

export function mochaTitle(stream: Stream, text: string): true {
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

function outcomeOf(isSkipped: unknown, isFailed: unknown): Outcome {
  return isSkipped ? 'skipping' : isFailed ? 'failing' : 'passing';
}
