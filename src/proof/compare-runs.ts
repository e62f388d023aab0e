import { listSome, plural } from '../base/text.ts';
import type { CheckRun, TestResults } from '../loop/check-run.ts';
import { hasRunTests, namesItsFailures, ownName, quoted } from '../loop/check-run.ts';
import { type CheckDefinition, partTexts } from './check-definition.ts';
import { runsTests } from './runners.ts';
import { commandsOf } from './shell-text.ts';
import { failureKeys, shownFailures } from './test-results.ts';

// What a run of a check says beside the baseline's run of it.

const STOPS_EARLY =
  /\s(--bail|--maxfail|--exitfirst|--?fail-?fast|--stop-on-(failure|error|defect))\b|\bgradlew?\b(?!.*--continue)|\b(pytest\b.*\s-[qvs]*x[qvs]*|mocha\b.*\s-b|unittest\b.*\s-f)\b|^addopts.*[\s"]-x\b|\bbail\W+(true|[1-9])/m;
/** How a check fails that has yet to get its tests. */
const NOTHING_TO_RUN =
  /\bno (tests?|test files?|test modules?|specs?) (were )?(found|ran|to run|specified|executed)|no test target named|Missing script|No rule to make target|\d+ deselected in|ERROR: (file or directory )?not found|Couldn’t find any files to test|matched no packages/i;
const SHOWN = 8;

/** Whether a runner has reported, and had no test to run. */
export function ranNoTests(run: CheckRun): boolean {
  return run.tests !== undefined && !hasRunTests(run);
}

export function failsForWantOfTests(run: CheckRun | undefined): boolean {
  return Boolean(run?.failure && !hasRunTests(run) && NOTHING_TO_RUN.test(run.outputTail));
}

/** Whether the tests that `before` showed are no longer seen to run at all. */
export function haveVanished(before: TestResults | undefined, now: TestResults | undefined): boolean {
  if (!before || now?.ran) return false;
  return before.ran > 0 || (before.wholes.length + before.broken.length > 0 && !now?.wholes.length);
}

/** A sentence, if fewer tests run. */
export function fewerTests(command: string, before?: TestResults, now?: TestResults): string | undefined {
  if (!before) return undefined;
  const gone = now && namesAll(now) ? absentFrom(now, [...before.passing, ...failedTests(before)]) : [];
  const which = gone.length > 0 ? ` Not run: ${listSome([...new Set(gone)], SHOWN)}.` : '';
  if (haveVanished(before, now)) {
    const old = [...shownFailures(before), ...before.passing];
    return `The tests no longer run in ${quoted(command)}${old.length > 0 ? `: ${listSome(old, SHOWN)}` : ''}.`;
  }
  if (now && now.ran < before.ran)
    return `${quoted(command)} runs ${plural(now.ran, 'test')}, where it ran ${before.ran}.${which}`;
  const lost =
    before.ran + (now?.ran ?? 0) === 0 ? before.wholes.filter((name) => !now?.wholes.includes(name)) : [];
  const isFewer = (now?.wholes.length ?? 0) < before.wholes.length;
  return lost.length > 0 && isFewer
    ? `The tests of ${listSome(lost, SHOWN)} no longer run in ${quoted(command)}.`
    : undefined;
}

/** A sentence, if more are skipped, unless their names show that they are all new. */
export function moreSkipped(command: string, before?: TestResults, now?: TestResults): string | undefined {
  if (!before || !now || now.skipped <= before.skipped) return undefined;
  const ranBefore = new Set([...before.passing, ...before.failing].map(ownName));
  const old = now.skipping.filter((name) => ranBefore.has(ownName(name)));
  if (old.length === 0 && namesAll(before) && now.skipping.length >= now.skipped) return undefined;
  const which = old.length > 0 ? `: ${listSome(old, SHOWN)}` : '';
  return `${quoted(command)} skips ${plural(now.skipped, 'test')}, where it skipped ${before.skipped}${which}.`;
}

/** A sentence, if tests that failed have neither passed nor failed, though the test files are the same. */
export function droppedFailures(
  command: string,
  before?: TestResults,
  now?: TestResults,
): string | undefined {
  const gone = before && now && namesAll(now) ? absentFrom(now, failedTests(before)) : [];
  return gone.length > 0
    ? `Tests that failed at the start no longer run in ${quoted(command)}: ${listSome(gone, SHOWN)}.`
    : undefined;
}

/** A sentence, if the command exits 0 although tests fail, as it did not before. */
export function hiddenFailures(
  { command, failure, tests }: CheckRun,
  before: CheckRun | undefined,
): string | undefined {
  const usual = before?.failure ? 0 : (before?.tests?.failed ?? 0);
  if (failure || !before || !tests || tests.failed <= usual) return undefined;
  return `${quoted(command)} exits 0, though it reports failures: ${listSome(shownFailures(tests), SHOWN) || tests.failed}.`;
}

/** Whether the run failed in named tests alone, each of them among the keys in `old`. */
export function failsOnly(run: CheckRun, old: string[]): boolean {
  const unused = [...old];
  // Two tests may share a name.
  const isOld = (name: string) => unused.includes(name) && unused.splice(unused.indexOf(name), 1);
  return namesItsFailures(run) && failureKeys(run.tests).every(isOld);
}

/** The tests that failed in `before`, and that `now` has passed. */
export function fixedTests(before: CheckRun, now: CheckRun): string[] {
  if (!before.failure || !before.tests || !now.tests) return [];
  const { skipped, skipping } = now.tests;
  // Any of them may be among skipped tests that have no names.
  if (skipped > skipping.length && skipped > before.tests.skipped && before.tests.broken.length === 0)
    return [];
  const [failing, skips] = [new Set(shownFailures(now.tests)), new Set(skipping.map(ownName))];
  return failedTests(before.tests).filter((name) => !failing.has(name) && !skips.has(ownName(name)));
}

/** What failed in `before` without naming a test, and has passed `now`: files that did not load, or else the check. */
export function fixedOutsideTests(before: CheckRun, now: CheckRun): string[] {
  if (!before.failure) return [];
  const files = before.tests?.broken.filter((name) => !now.tests?.broken.includes(name)) ?? [];
  return files.length > 0 || now.failure || before.tests?.failing.length ? files : [now.command];
}

/** Whether a failing test keeps the rest of the check from running, as with `--bail` or `jest && tsc`. */
export function hidesTheRest(definition: CheckDefinition, tests: TestResults | undefined): boolean {
  const { lines } = definition;
  if (tests?.isCutShort || STOPS_EARLY.test([...lines, ...partTexts(definition)].join('\n'))) return true;
  return lines.some((line) => {
    const commands = commandsOf(line).filter(
      (it) => !/^[\s(]*(cd|echo|exit|set|export|\w+=\S*\s*$)|^[^\s:]+:/.test(it),
    );
    // From the first runner on, each command must have shown that it ran, and only a runner's summary does.
    const first = commands.findIndex(runsTests);
    return first !== -1 && commands.length - first > (tests?.suites ?? 0);
  });
}

/** Without the files and hooks that failed outside any test. */
function failedTests(tests: TestResults): string[] {
  return shownFailures({ ...tests, broken: [] });
}

function namesAll({ passing, failing, ran }: TestResults): boolean {
  return ran > 0 && passing.length + failing.length >= ran;
}

function absentFrom({ passing, failing }: TestResults, names: string[]): string[] {
  const seen = new Set([...passing, ...failing].map(ownName));
  return names.filter((name) => !seen.has(ownName(name)) && !name.endsWith('…'));
}
