import { join, sep } from 'node:path';
import { clip, plainText } from '../base/text.ts';
import type { CheckRun, CommandFailure } from '../loop/check-run.ts';
import { excerptOf } from '../loop/excerpt.ts';
import { keepFile } from '../store/kept-files.ts';
import type { Place } from '../store/place.ts';
import { siteOf } from '../store/site.ts';
import { awakeTimeout } from '../system/awake.ts';
import { guarded, runToEnd } from '../system/executor/executor.ts';
import { describeEnding } from '../system/executor/process.ts';
import { attempt, copyTree } from '../system/files.ts';
import { collectOutput, tailOf } from '../system/output.ts';
import { redact } from '../system/secrets.ts';
import { classify } from './classify.ts';
import { shownFailures, testReader } from './test-results.ts';

const NOT_FOUND = [
  // sh and bash, also under npm or make; zsh; make itself; cmd.exe under npm, in English and Chinese
  /^(?:\S*\bsh: |\S*\bbash: |.*\bbash\.exe: |\S+: (?=(?:line )?\d+: ))(?:(?:line )?\d+: )?(?:exec: )?(\/\S+|\w[\w.+-]*): (?:command )?not found$/m,
  /^zsh:\d*:? command not found: (\w[\w.+-]*)$/m,
  /^(?:make(?:\[\d+\])?|\S*env): ['‘]?(\w[\w.+-]*)['’]?: No such file or directory$/m,
  /^'(\w[\w.+-]*)' (?:is not recognized as an internal or external command|[不\ufffd])/m,
  /^\S*python[\d.]*: No module named (pytest|mypy|ruff|flake8|black|tox|coverage)$/m,
];
const PORT_TAKEN =
  /EADDRINUSE|address already in use|port \S+ (is|was) already (in use|allocated)|:\d+ is already used/i;
export const SHOWN_TESTS = 50;
const EXCERPT_LINES = 40;
const EXCERPT_LENGTH = 3000;

/** All the commands of one call share `timeMs`. */
export interface Allowance {
  timeMs: number;
  signal: AbortSignal;
}

/** Returns the way to run commands in turn, within the allowance. Each leaves a log named by `label`, and may have a limit of its own. */
export function commandRunner(
  place: Place,
  { timeMs, signal: cancel }: Allowance,
  label = 'check',
  site = siteOf(place),
) {
  const { folder, executor, redirect, sharePorts = (run) => run() } = site;
  const shared = awakeTimeout(timeMs);
  let count = 0;

  const runOnce = async (command: string, limitMs: number): Promise<CheckRun> => {
    const timeout = limitMs < timeMs ? AbortSignal.any([shared, awakeTimeout(limitMs)]) : shared;
    const signal = AbortSignal.any([timeout, cancel]);
    const [output, reader] = [collectOutput(), testReader(folder)];
    const onOutput = (chunk: Buffer) => [output.add(chunk), reader.add(chunk)];
    const exit = await guarded(executor, () =>
      runToEnd(executor, redirect(command), { cwd: folder, signal, onOutput }),
    );
    const isTimeout = exit.code !== 0 && timeout.aborted;
    const ending = isTimeout
      ? `timed out after ${Math.round((shared.aborted ? timeMs : limitMs) / 1000)} s`
      : describeEnding(exit);
    const text = redact(plainText(output.text()));
    const log = keepFile(place, 'logs', `${label}-${++count}.log`, `$ ${command}\n${text}\n[${ending}]\n`);
    const run = { command, outputTail: tailOf(text), tests: reader.results() };
    const sandboxRefusal = executor.sandbox?.refusalIn(text);
    if (exit.code === 0) return sandboxRefusal ? { ...run, dispensablePath: sandboxRefusal.path } : run;
    // The agent of a workspace reads it there, under the same path.
    const { main } = place;
    if (main) attempt(() => copyTree(join(main.project, log), join(place.project, log)));

    const failing = shownFailures(run.tests);
    const failure: CommandFailure = {
      kind: 'command_failed',
      command,
      ending,
      failureClass: isTimeout ? 'timeout' : failing.length > 0 ? 'test_failure' : classify(text),
      outputTail: clip(excerptOf(text, EXCERPT_LINES).join('\n'), EXCERPT_LENGTH),
      logPath: log,
      tests: failing.slice(0, SHOWN_TESTS),
      missingProgram: run.tests || isTimeout ? undefined : missingProgram(tailOf(text, 12), folder),
      sandboxRefusal,
    };
    return { ...run, failure: PORT_TAKEN.test(text) ? { ...failure, isPortTaken: true } : failure };
  };
  return (command: string, limitMs = timeMs) =>
    sharePorts(
      () => runOnce(command, limitMs),
      ({ failure }) => failure?.isPortTaken === true,
    );
}

/** A file in the project is not meant: the task may be to write it. */
function missingProgram(tail: string, folder: string): string | undefined {
  const name = NOT_FOUND.map((pattern) => pattern.exec(tail)?.[1]).find(Boolean);
  return name?.startsWith(folder + sep) ? undefined : name;
}
