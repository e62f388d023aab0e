import { oneLine } from '../base/text.ts';
import { CARGO, GO, JEST_AND_VITEST, MOCHA, NODE_AND_TAP, PYTHON } from './runner-lines.ts';
import type { Outcome, Rule } from './runner-stream.ts';

// Every test runner that we know. test/rules/proof/runs/ holds their real output.

interface Runner {
  /** Its names in a command, as a pattern. */
  program: string;
  /** For a program with other jobs: the argument that has it run tests. */
  argument?: RegExp;
  /** Its files of settings, and the part of each that is about tests, if not all of it is. */
  configs?: [file: RegExp, section?: RegExp][];
  /** Tests that stand outside any file of tests. More may come, and each must stay as it is. */
  declares?: [file: RegExp, test: RegExp];
  format?: Format;
  /** Where a format is not enough. */
  rules?: Rule[];
}

/** The lines of a runner's output. Each pattern's one group is a test's name, or a text with counts. */
export interface Format {
  /** From this line to the summary, no other runner's lines count, as they would be the tests' own output. */
  begins?: RegExp;
  /** Ends a run. */
  summary: RegExp;
  /** Further lines with counts. */
  counts?: RegExp;
  /** The outcomes that the summary does not count. */
  countedByName?: Outcome[];
  passing?: RegExp;
  failing?: RegExp;
  skipping?: RegExp;
  /** For failures whose lines look like others, but for the heading above them. */
  list?: { after: RegExp; failing: RegExp; before?: RegExp };
  /** A file or a hook that failed outside any test. */
  broken?: RegExp;
  /** A set of tests that ran, with no word of how many. */
  whole?: RegExp;
  /** Tests were left out after a failure. */
  cutShort?: RegExp;
}

export const RUNNERS: Runner[] = [
  { program: 'node|tsx', argument: /--test(\s|$)/, configs: [[/node\.config\.json/]], rules: NODE_AND_TAP },
  { program: 'tape?', rules: NODE_AND_TAP },
  { program: 'jest', configs: [[/jest\.config\.[^/]*/]], rules: JEST_AND_VITEST },
  { program: 'vitest', configs: [[/vitest\.(config|workspace|projects)\.[^/]*/]], rules: JEST_AND_VITEST },
  { program: '_?mocha', configs: [[/\.mocharc\.[^/]*|mocha\.opts/]], rules: MOCHA },
  { program: 'unittest', rules: PYTHON },
  {
    program: 'pytest|tox',
    configs: [
      [/\.?pytest\.(ini|toml)/],
      [/pyproject\.toml|setup\.cfg|tox\.ini/, /^\[(tool[.:])?pytest\b.*\n(?:(?!\[).*\n)*/gm],
    ],
    rules: PYTHON,
  },
  { program: 'doctest', declares: [/\.py$/, /^ *>>> .*\n *[^\s>"'].*/gm] },
  { program: 'go', argument: /\stest\b/, rules: GO },
  {
    program: 'cargo',
    argument: /\stest\b/,
    configs: [
      [/Cargo\.toml/, /^ *(test|doctest|harness|autotests|default-members) *=.*\n/gm],
      [/\.cargo\/config(\.toml)?/],
    ],
    declares: [/\.rs$/, /^ *\/\/[/!] +assert.*/gm],
    rules: CARGO,
  },
  {
    program: 'nextest',
    configs: [[/nextest\.toml/]],
    format: {
      begins: /^ +Starting \d+ tests? across \d+ binar/,
      summary: /^ +Summary \[.*\] [\d/]+ tests? run: (.*)$/,
      passing: /^ +(?:TRY \d+ )?(?:PASS|LEAK) \[.*?\] (?:\(.*?\) )?(.*)$/,
      failing: /^ +(?:FAIL|TIMEOUT|ABORT|SIG\w+) \[.*?\] (?:\(.*?\) )?(.*)$/,
      cutShort: /^ +Cancel+ing due to test failure/,
    },
  },
  {
    program: 'ctest',
    configs: [
      [
        /CMakeLists\.txt/,
        /^\s*enable_testing\b|\b(DISABLED|WILL_FAIL|SKIP_RETURN_CODE|(SKIP|PASS)_REGULAR_EXPRESSION)\b.*/gm,
      ],
      [/CTestCustom\.cmake(\.in)?/],
    ],
    declares: [/CMakeLists\.txt$/, /^\s*add_test *\([^)]*\)/gim],
    format: {
      begins: /^Test project (\/|[A-Z]:|build\b)/,
      summary: /^\d+% tests passed|^No tests were found/,
      countedByName: ['passing', 'failing', 'skipping'],
      passing: /^ *\d+\/\d+ Test +#\d+: (.*?) \.* +Passed/,
      skipping: /^ *\d+\/\d+ Test +#\d+: (.*?) \.*\*{3}(?:Skipped|Not Run \(Disabled\))/,
      failing: /^ *\d+\/\d+ Test +#\d+: (.*?) \.*[\w ]*\*{3}/,
    },
  },
  {
    program: 'mvnw?',
    argument: /\s(test|verify|package|install)\b/,
    configs: [
      [/pom\.xml/, /<(skip(Tests|ITs)|maven\.test\.[\w.]+|testFailureIgnore|test|groups|excludedGroups)>.*/g],
      [
        /pom\.xml/,
        /(?<=(surefire|failsafe)-plugin<(?:(?!<\/plugin>).){0,300})<configuration>.*?<\/configuration>/gs,
      ],
      [/\.mvn\/maven\.config|junit-platform\.properties/],
    ],
    format: {
      // Under -q only a failing run has counts, and a fix would seem to have lost every test.
      begins: /^\[INFO\] Results:$/,
      summary: /^\[\w+\] (Tests run: \d+, Failures.*)$/,
      list: { after: /^\[ERROR\] (?:Failures|Errors):$/, failing: /^\[ERROR\] {3}([\w$][^\s:]*)/ },
    },
  },
  {
    program: 'gradlew?',
    argument: /\s\S*([tT]est|check|build)\b/,
    configs: [
      [
        /build\.gradle(\.kts)?/,
        /^.*\b(ignoreFailures|(in|ex)clude(Tags|TestsMatching)|[tT]est\W+(enabled|onlyIf|exclude))\b.*/gm,
      ],
      [/junit-platform\.properties/],
    ],
    format: {
      summary: /^> Task \S*:(?:test\w*Test|test|[a-z]+Test) (?:FAILED|SKIPPED|NO-SOURCE)$/,
      whole: /^> Task (\S*:(?:test\w*Test|test|[a-z]+Test))(?: UP-TO-DATE| FROM-CACHE)?$/,
      failing: /^(\S.* > .*) FAILED$/,
    },
  },
  {
    program: 'dotnet',
    argument: /\stest\b/,
    configs: [
      [/[^/]*\.runsettings|xunit\.runner\.json/],
      [/[^/]*\.([cf]sproj|props)/, /<(VSTest\w+|IsTestProject>false).*/g],
    ],
    format: {
      summary:
        /^(?:(?:Passed|Failed|Skipped)! +- |Test summary: )(.*?)(?:, [dD]uration.*)?$|^(?:Total tests|Test run summary): |^No test (?:is available|matches)/,
      counts: /^ {2,5}((?:[Pp]assed|[Ff]ailed|[Ss]kipped|succeeded): \d+)$/,
      passing: /^ {2}Passed (\S.*?) \[[^[]*\]$/,
      failing: /^(?: {2}Failed|failed) (\S.*?) [[(](?:< )?\d+ ?m?s?[^[(]*[\])]$/,
    },
  },
  {
    program: 'rspec',
    configs: [[/\.rspec(-local)?/]],
    format: {
      summary: /^(\d+ examples?, \d+ failures?(?:, \d+ pending)?)/,
      failing: /^rspec \S+ # (.*)$/,
      broken: /^An error occurred while loading (\S+)\.(?: |$)/,
    },
  },
  {
    program: 'phpunit',
    configs: [[/phpunit(\.dist)?\.xml(\.dist)?/]],
    format: {
      begins: /^PHPUnit \d.* by Sebastian Bergmann/,
      summary: /^(?:OK \((?=\d+ test)|(?=Tests: \d+, Assertions))(.*)$|^No tests executed/,
      failing: /^ ✘ (.*)$/,
      list: {
        after: /^There w\w+ \d+ (?:failure|error)s?:$/,
        failing: /^\d+\) (\S+::\w+(?: with data set (?:#\d+|".*?"))?)/,
        before: /^There w\w+ \d+ .*:$/,
      },
    },
  },
  {
    program: 'playwright',
    argument: /\stest\b/,
    configs: [[/playwright\.config\.[^/]*/]],
    format: {
      begins: /^Running \d+ tests? using \d+ workers?/,
      summary: /^ {2}(\d+ passed) \(.*\)$/,
      counts: /^ {2}(\d+ (?:skipped|flaky))$/,
      passing: /^ {2}(?:✓|ok) +\d+ (.*) \([\d.]+\w+\)$/,
      skipping: /^ {2}- +\d+ (.*)$/,
      list: { after: /^ {2}(\d+ failed)$/, failing: /^ {4}(\S.* › .*?)[ ─]*$/ },
      cutShort: /^ {2}\d+ (did not run|interrupted)$/,
    },
  },
  {
    program: 'bun',
    argument: /bun test\b/,
    format: {
      begins: /^bun test v\d/,
      summary: /^Ran \d+ tests? across \d+ files?|^No tests found!/,
      counts: /^ (\d+ (?:pass|fail|skip|todo))$/,
      passing: /^(?:\(pass\)|✓) (.*?)(?: \[[\d.]+m?s\])?$/,
      failing: /^(?:\(fail\)|✗) (.*?)(?: \[[\d.]+m?s\])?$/,
      broken: /^# (Unhandled error between tests)$/,
    },
  },
  {
    program: 'deno',
    argument: /\stest\b/,
    configs: [[/deno\.jsonc?/, /"test" *: *(\{[^}]*\}|".*")|^ {2}"exclude" *: *\[[^\]]*\]/gm]],
    format: {
      summary: /^(?:ok|FAILED) \| (\d+ passed.*)$/,
      passing: /^(\S.*) \.\.\. ok \(\d+\w+\)$/,
      skipping: /^(\S.*) \.\.\. ignored \(\d+\w+\)$/,
      failing: /^(\S.*) => \S+:\d+:\d+$/,
      broken: /^(\S+) \(uncaught error\)$/,
    },
  },
  {
    program: 'jasmine',
    configs: [[/jasmine\.(json|[cm]?js)/]],
    format: {
      summary: /^(\d+ specs?, \d+ failures?.*)$|^No specs found$/,
      list: { after: /^Failures:$/, failing: /^\d+\) (.*)$/, before: /^Pending:$/ },
    },
  },
  {
    program: 'ava',
    configs: [[/ava\.config\.[^/]*/]],
    format: {
      summary: /^ {2}(?:\d+ tests? passed|(\d+ tests? failed))$/,
      counts: /^ {2}(\d+ tests? (?:skipped|todo))$/,
      countedByName: ['passing'],
      skipping: /^ {2}- \[(?:skip|todo)\] (.*)$/,
      failing:
        /^ {2}(?:✘ \[fail\]:|✖(?!.*(?: exited with |\([\d.]+ms\)$))) (.*?)(?: (?:Error thrown in test|Rejected promise returned by test)?)?$/,
      broken: /^ {2}[✘✖] (\S+) exited with a non-zero exit code/,
      cutShort: /^ {2}`--fail-fast` is on\. At least/,
    },
  },
];

const CALLS = RUNNERS.map(({ program, argument }) => ({
  call: new RegExp(`(^|[\\s/])(${program})(\\s|$)`),
  argument,
}));
/** A target, a package's script or a file that is named for tests. */
const NAMED_FOR_TESTS =
  /\b(npm|pnpm|yarn|bun|make|just|task|rake|composer|turbo|lerna)\b.*\s(test|unit|spec|e2e)|\b(node|tsx|python[\d.]*|sh|bash) [^-\s]*(test|spec)/;

export function runsTests(command: string): boolean {
  const isCalled = CALLS.some(
    ({ call, argument }) => call.test(command) && (argument?.test(command) ?? true),
  );
  return isCalled || NAMED_FOR_TESTS.test(command);
}

/** The tests that a file declares to a runner which `reached` names, such as the examples in its comments. */
export function declaredTests(path: string, text: string, reached: string): string[] {
  return RUNNERS.flatMap(({ program, declares }) =>
    declares?.[0].test(path) && new RegExp(`\\b(${program})`).test(reached)
      ? (text.match(declares[1]) ?? []).map((test) => oneLine(test, 200))
      : [],
  );
}
