import { SETTINGS_PATH } from '../base/paths.ts';
import { listSome, oneLine } from '../base/text.ts';

export type FailureClass =
  'type_error' | 'test_failure' | 'lint_error' | 'build_error' | 'timeout' | 'unknown';

/** One run of one command. */
export interface CheckRun {
  command: string;
  /** Nothing if it exited 0. */
  failure?: CommandFailure;
  outputTail: string;
  /** Nothing unless a runner that we know has reported. */
  tests?: TestResults;
  /** A path that the sandbox refused, though the command passed. */
  dispensablePath?: string;
}

export interface CommandFailure {
  kind: 'command_failed';
  command: string;
  /** "exit code 1", "killed by SIGSEGV" or "timed out after 540 s". */
  ending: string;
  failureClass: FailureClass;
  /** The part of the output that holds the cause, and its end. */
  outputTail: string;
  logPath: string;
  /** The first of those that failed. */
  tests?: string[];
  /** Nothing fails but what failed in the baseline. */
  isOld?: boolean;
  missingProgram?: string;
  /** Its output says that a port was in use. */
  isPortTaken?: boolean;
  sandboxRefusal?: SandboxRefusal;
}

/** A path that a command could have read or written, but for the sandbox. */
export interface SandboxRefusal {
  path: string;
  access: 'read' | 'write';
  /** It is among the command's last words, and so is likely why that ended. */
  isLast: boolean;
}

/** What a command said of its tests. Many runners name only the failures. */
export interface TestResults {
  /** Those that passed or failed. */
  ran: number;
  failed: number;
  skipped: number;
  passing: string[];
  failing: string[];
  skipping: string[];
  /** Files and packages that passed with no word of the tests in them. */
  wholes: string[];
  /** Files, packages and hooks that failed outside any test. */
  broken: string[];
  /** The file of each failure, for node --test, whose names leave that out. */
  failedIn: string[];
  /** How many runs of a runner came to their end. */
  suites: number;
  /** A runner said that it left tests out after a failure. */
  isCutShort: boolean;
}

/** Between a test's name and those of its groups. */
export const SEPARATOR = ' > ';

/** A runner may list a test under its own name, and its failure under those of its groups too. */
export function ownName(name: string): string {
  return name.split(SEPARATOR).at(-1) ?? name;
}

/** Whether any test is seen to have run, counted or not. */
export function hasRunTests({ tests }: Pick<CheckRun, 'tests'>): boolean {
  return Boolean(tests && (tests.ran > 0 || tests.wholes.length > 0 || tests.failing.length > 0));
}

/** Whether a run that failed has named all that failed in it. */
export function namesItsFailures({ failure, tests }: CheckRun): boolean {
  const names = tests ? tests.failing.length + tests.broken.length : 0;
  return Boolean(failure?.ending.startsWith('exit code')) && names > 0 && names >= (tests?.failed ?? 0);
}

export function missingProgramText({ command, missingProgram }: CommandFailure): string {
  return `The check ${quoted(command)} needs ${missingProgram}, which is not installed or not on the PATH.`;
}

/** Without its last full stop. */
export function sandboxRefusalText({ path, access }: SandboxRefusal): string {
  const what = access === 'write' ? 'that path or its folder' : 'that path';
  return `The sandbox did not let it ${access} ${path}. To allow that, add ${what} to "sandbox": {"${access}": […]} in ${SETTINGS_PATH}, and run \`omk-ralph trust\``;
}

export function failureText({ command, ending, tests = [], isOld, sandboxRefusal }: CommandFailure): string {
  const which = isOld ? ', only in tests that failed before the work' : '';
  const cause = sandboxRefusal ? `. ${sandboxRefusalText(sandboxRefusal)}` : '';
  return `${quoted(command)} failed (${ending})${which}${tests.length > 0 ? `: ${listSome(tests, 5)}` : ''}${cause}`;
}

export function quoted(command: string): string {
  return `\`${oneLine(command, 100)}\``;
}
