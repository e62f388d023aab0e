import { join } from 'node:path';
import { timerMs } from '../base/duration.ts';
import { plainText } from '../base/text.ts';
import type { CheckResult, CommandFailure } from '../loop/claim.ts';
import type { Options } from '../loop/options.ts';
import { keepFile } from '../store/kept-files.ts';
import type { Place } from '../store/place.ts';
import { contentDigest } from '../system/content-digest.ts';
import { collectOutput, tailOf } from '../system/output.ts';
import { describeEnding, runInGroup } from '../system/process-group.ts';
import { redact } from '../system/secrets.ts';
import { classify } from './classify.ts';
import { loadSnapshot, protectedChanges } from './protect.ts';

/** All the commands of one call share `timeMs`. */
export interface Allowance {
  timeMs: number;
  signal: AbortSignal;
}

/** Runs a claim's checks in order, up to the first that fails. */
export async function runChecks(place: Place, options: Options, allowance: Allowance): Promise<CheckResult> {
  const { verify = [], protect = [] } = options;
  const before = await protectionFailure(place, protect);
  if (before) return before;
  const outputTails = await runCommands(place, verify, allowance);
  if (!Array.isArray(outputTails)) return outputTails;
  // A command may have passed by rewriting them, as `jest -u` does.
  const after = verify.length > 0 && (await protectionFailure(place, protect));
  if (after) return after;
  const receipt = { atMs: Date.now(), commands: verify, tree: await contentDigest(place.project) };
  return { kind: 'passed', receipt, outputTails };
}

/** The first failure, or the tail of each command's output. */
export async function runCommands(place: Place, commands: string[], { timeMs, signal: cancel }: Allowance) {
  const timeout = AbortSignal.timeout(timerMs(timeMs));
  const outputTails: string[] = [];
  for (const [index, command] of commands.entries()) {
    const output = collectOutput();
    const signal = AbortSignal.any([timeout, cancel]);
    const exit = await runInGroup(command, { cwd: place.project, signal, onOutput: output.add });
    const isTimeout = exit.code !== 0 && timeout.aborted;
    const ending = isTimeout ? `timed out after ${Math.round(timeMs / 1000)} s` : describeEnding(exit);
    const text = redact(plainText(output.text()));
    const log = keepFile(place, 'logs', `check-${index + 1}.log`, `$ ${command}\n${text}\n[${ending}]\n`);
    const logPath = place.main ? join(place.main.project, log) : log;
    const outputTail = tailOf(text);
    if (exit.code !== 0) {
      const failureClass = isTimeout ? 'timeout' : classify(text);
      return {
        kind: 'command_failed',
        command,
        ending,
        failureClass,
        outputTail,
        logPath,
      } satisfies CommandFailure;
    }
    outputTails.push(outputTail);
  }
  return outputTails;
}

async function protectionFailure(place: Place, globs: string[]): Promise<CheckResult | undefined> {
  const changes = globs.length > 0 ? await protectedChanges(place.project, globs, loadSnapshot(place)) : [];
  return changes.length > 0 ? { kind: 'protected_changed', changes } : undefined;
}
