import { oneLine } from '../base/text.ts';

// Which of a project's files are the checks' side of it, and not the work.

const TEST_FOLDER =
  /(^|\/)(tests?|specs?|e2e|testdata|fixtures?|golden|expected|__(tests|mocks|snapshots|fixtures)__)\//i;
const TEST_NAME =
  /(^|[/._-])(tests?|spec|conftest|expected)\.[\w.]+$|(^|\/)tests?[_-][^/]*$|[a-z]Tests?\.\w+$|\.(snap|golden)$/;
/** Loaded by a runner without any test naming it, or found in place of the runner. */
const LOADED_UNASKED =
  /(^|\/)(conftest\.py|(site|user)customize\.py|__mocks__\/.*|(jest|vitest)[.-]setup\.\w+)$|^_?(pytest|unittest)(\.py$|\/)/;
/** The settings of compilers and linters, which the work may need to change as well. */
const TOOL_SETTINGS =
  /(^|\/)([jt]sconfig[\w.-]*\.json|(vite|babel|eslint|prettier|playwright|ava|karma)\.conf(ig)?\.\w+|\.(babelrc|swcrc|eslint\w+|prettier\w+|oxlintrc|c8rc|nycrc|taprc|coveragerc|flake8|golangci|rspec)(\.\w+)?|biome\.jsonc?|\.?(ruff|clippy)\.toml|\.?mypy\.ini|pyrightconfig\.json|noxfile\.py|\.?[jJ]ustfile|Taskfile\.ya?ml|Rakefile|turbo\.json|phpunit\.xml[.\w]*)$/;

const CODE = /\.([cm]?[jt]sx?|py|rs|go|rb|php|java|kt|sh)$/;
const HOLDS_TESTS =
  /^(describe|suite|it|test)(\.\w+)?\(\s*['"`]|^class \w+\((unittest\.)?TestCase\)|^def test_\w+\(.*\n( +.*\n|\n)*? +assert /m;
/** Signs that a new file of tests changes something that other tests share. */
const REACHES_OUT =
  /(?<!self|this|module|exports)(\.\w+|\]) *= |^(before|after)\w*\(|\b(TestMain|func init|setattr|defineProperty|Object\.assign|Reflect\.set|load_tests|pytest_\w+|_?exit|patch|mock\.method|sinon|eval|exec)\b|\.only\b/m;

/** Rust and vitest keep tests in the file that they test. */
const INLINE_TESTS =
  /^(?:#\[cfg\(test\)\]\s*(?:pub )?mod \w+ \{|#\[test\]\s*(?:#\[.*\]\s*)*fn .*\{|if \(import\.meta\.vitest\) \{)(?:.*\}$|\r?\n[\s\S]*?^\})/gm;
const EXAMPLES = /^ *\/\/[/!] +assert.*|^ *>>> .*\n *[^\s>"'].*/gm;

export function isTestPath(path: string): boolean {
  return TEST_FOLDER.test(path) || isNamedForChecks(path);
}

/** By its name alone, so that by-products in a folder of tests are left out. */
export function isNamedForChecks(path: string): boolean {
  const isTest = TEST_NAME.test(path) && !/\.(log|md|xml|pyc|map)$/.test(path);
  return isTest || LOADED_UNASKED.test(path) || TOOL_SETTINGS.test(path);
}

export function isCode(path: string): boolean {
  return CODE.test(path);
}

export function holdsTests(text: string): boolean {
  return HOLDS_TESTS.test(text) && !text.includes('import.meta.vitest');
}

/** Such a file is a test if a check executes it. */
export function assertsAtOnce(text: string): boolean {
  return /^(console\.)?assert\b/m.test(text);
}

/** Whether a new file could make the old tests pass. Data and helpers can only if they failed for want of it. */
export function mayAffectOldTests(path: string, read: () => string, haveFailed: boolean): boolean {
  if (LOADED_UNASKED.test(path) || TOOL_SETTINGS.test(path)) return true;
  if (!isCode(path)) return haveFailed;
  return REACHES_OUT.test(read()) || (haveFailed && !TEST_NAME.test(path));
}

export function inlineTests(text: string): string {
  return text.match(INLINE_TESTS)?.join('\n') ?? '';
}

/** The code of `text`, with the tests that `original` had in it. */
export function withInlineTests(text: string, original: string): string {
  return `${text.replace(INLINE_TESTS, '')}\n${inlineTests(original)}\n`;
}

/** What the documentation's examples expect, which cargo and doctest run. */
export function examples(text: string): string[] {
  return (text.match(EXAMPLES) ?? []).map((example) => oneLine(example, 200));
}
