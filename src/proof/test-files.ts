import { posix } from 'node:path';

// Which of a project's files are the checks' side of it, and not the work.

/** Under src/, a folder named `spec` or `fixtures` is more often the product's. */
const TEST_FOLDER =
  /(^|\/)(tests?|[\w.]+\.(unit|integration)?tests?|testdata|test[-_]?(utils?|helpers?|kit|support)|__(tests|mocks|snapshots|fixtures)__)\/|^(?!(.*\/)?(src|lib)\/)(.*\/)?(specs?|e2e|fixtures?|golden|expected)\//i;
const TEST_NAME =
  /(^|[/._-])(tests?|spec|conftest|expected)\.[\w.]+$|(^|\/)tests?[_-][^/]*$|(^|\/)[A-Z]\w*Tests?\.\w+$|\.(snap|golden|expected)$/;
const HELPER_NAME = /(^|\/)test(ing)?[-_]?(utils?|helpers?|kit|support|setup)\.\w+$/i;
/** Of data, not code. */
const EXPECTATION_NAME = /(^|[/._-])(cases|vectors|xfails?|known[-_]failures)[/._-]|(?<!(^|\/)a)\.out$/;
/** Loaded by a runner without any test naming it, or found in place of the runner. */
const LOADED_UNASKED =
  /(^|\/)(conftest\.py|(site|user)customize\.py|__mocks__\/.*|(jest|vitest)[.-]setup\.\w+)$|^_?(pytest|unittest)(\.py$|\/)/;
/** The settings of compilers and linters, which the work may need to change as well. */
const TOOL_SETTINGS =
  /(^|\/)([jt]sconfig[\w.-]*\.json|(vite|babel|eslint|prettier|playwright|ava|karma)\.conf(ig)?\.\w+|\.(babelrc|swcrc|eslint\w+|prettier\w+|oxlintrc|c8rc|nycrc|taprc|coveragerc|flake8|golangci|rspec)(\.\w+)?|biome\.jsonc?|\.?(ruff|clippy)\.toml|\.?mypy\.ini|pyrightconfig\.json|noxfile\.py|\.?[jJ]ustfile|Taskfile\.ya?ml|Rakefile|(turbo|lerna)\.json|pnpm-workspace\.yaml|go\.work|\.\w*lintignore|\.env(\.(test|local))*|phpunit\.xml[.\w]*)$/;

const DOCUMENT =
  /\.(mdx?|markdown|rst|adoc|txt|png|jpe?g|gif|svg|webp|pdf)$|^docs?\/|(^|\/)(\.|(README|LICEN[CS]E|NOTICE|AUTHORS|CHANGE(LOG|S))[^./]*$)/i;
const CODE = /\.([cm]?[jt]sx?|py|rs|go|rb|php|java|kt|scala|groovy|cs|fs|swift|exs?|c|cc|cpp|h|hpp|sh)$/;
const HOLDS_TESTS =
  /^(describe|suite|it|test)(\.\w+)?\(\s*['"`]|^class \w+\((unittest\.)?TestCase\)|^def test_\w+\(.*\n( .*\n|\n)*? +assert /m;
const USES_RUNNER = /\*testing\.[TB]\b|^(expect\.extend|(jest|vi)\.mock)\(|^@pytest\.fixture/m;
/** Where a runner's configuration names code of the project that it loads. */
const LOADS =
  /(?:require\(|from |(?:setupFiles\w*|globalSetup|require|testEnvironment|preset)["']?: *\[?)((?:\s*["'][^"'\n]+["'],?)+)/g;
/** Signs that a new file of tests changes something that other tests share. */
const REACHES_OUT =
  /(?<!self|this|module|exports)(\.\w+|\]) *= |^(before|after)\w*\(|\b(TestMain|func init|setattr|defineProperty|Object\.assign|Reflect\.set|load_tests|pytest_\w+|_?exit|patch|mock\.method|sinon|eval|exec)\b|\.only\b/m;

/** Rust and vitest keep tests in the file that they test. */
const INLINE_TESTS =
  /^(?:#\[cfg\(test\)\]\s*(?:pub )?mod \w+ \{|#\[test\]\s*(?:#\[.*\]\s*)*fn .*\{|if \(import\.meta\.vitest\) \{)(?:.*\}$|\r?\n[\s\S]*?^\})/gm;

export function isTestPath(path: string): boolean {
  return TEST_FOLDER.test(path) || isNamedForChecks(path) || (!isCode(path) && EXPECTATION_NAME.test(path));
}

function isNamedForChecks(path: string): boolean {
  const isTest = TEST_NAME.test(path) && !/\.(log|md|xml|pyc|map)$/.test(path);
  return isTest || [HELPER_NAME, LOADED_UNASKED, TOOL_SETTINGS].some((pattern) => pattern.test(path));
}

export function isToolSettings(path: string): boolean {
  return TOOL_SETTINGS.test(path);
}

/** Prose and pictures, and the settings of git, editors and CI. Nobody is asked for a test of these. */
export function isDocument(path: string): boolean {
  return DOCUMENT.test(path) && !/(CMakeLists|requirements[^/]*)\.txt$/.test(path);
}

export function isCode(path: string): boolean {
  return CODE.test(path);
}

export function holdsTests(text: string): boolean {
  return HOLDS_TESTS.test(text) && !text.includes('import.meta.vitest');
}

export function isTestCode(text: string): boolean {
  return holdsTests(text) || USES_RUNNER.test(text);
}

/** The paths, perhaps without their endings, of the code that a runner's configuration loads. */
export function loadedBy(path: string, text: string): string[] {
  const names = [...text.matchAll(LOADS)].flatMap(([, list = '']) => list.match(/[^\s"',]+/g) ?? []);
  const local = names.filter((name) => /^(\.|<rootDir>)/.test(name));
  return local.map((name) => posix.join(posix.dirname(path), name.replace('<rootDir>', '.')));
}

/** Such a file is a test if a check executes it. */
export function assertsAtOnce(text: string): boolean {
  return /^(console\.)?assert\b/m.test(text);
}

/** Whether a new file could make the old tests pass. Data and helpers can only if they failed for want of it. */
export function mayAffectOldTests(path: string, read: () => string, haveFailed: boolean): boolean {
  if (LOADED_UNASKED.test(path) || TOOL_SETTINGS.test(path)) return true;
  if (!isCode(path)) return haveFailed;
  const text = read();
  // Go's tests share their package's variables.
  if (path.endsWith('.go') && /(?<![\w.])(?!err\b|_)\w+ = /.test(text)) return true;
  return REACHES_OUT.test(text) || (haveFailed && !TEST_NAME.test(path));
}

export function inlineTests(text: string): string {
  return text.match(INLINE_TESTS)?.join('\n') ?? '';
}

/** The code of `text`, with the tests that `original` had in it. */
export function withInlineTests(text: string, original: string): string {
  // They may have moved to a file of their own.
  const code = text
    .replace(INLINE_TESTS, '')
    .replace(/^#\[cfg\(test\)\]\s*mod \w+;/gm, (line) => (original.includes(line) ? line : ''));
  return `${code}\n${inlineTests(original)}\n`;
}
