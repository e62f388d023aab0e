import type { CheckResult } from '../loop/decide.ts';
import type { Options } from '../loop/options.ts';
import { plainText } from '../loop/text.ts';
import type { Place } from '../store/place.ts';
import { classify } from './classify.ts';
import { collectOutput, saveLog } from './output-log.ts';
import { runInGroup } from './process-group.ts';
import { loadSnapshot, protectedChanges } from './protect.ts';
import { contentDigest } from './tree.ts';

const TAIL_LINES = 40;
const TAIL_LENGTH = 3000;

/** Runs a claim's checks in order, up to the first that fails. All of them share `timeoutMs`. */
export async function runChecks(
  place: Place,
  { verify = [], protect = [] }: Options,
  timeoutMs: number,
  cancel: AbortSignal,
): Promise<CheckResult> {
  const timeout = AbortSignal.timeout(Math.ceil(timeoutMs));
  const before = protectionFailure(place, protect);
  if (before) return before;
  for (const [index, command] of verify.entries()) {
    const output = collectOutput();
    const signal = AbortSignal.any([timeout, cancel]);
    const { code, signal: killer } = await runInGroup(command, {
      cwd: place.project,
      signal,
      onOutput: output.add,
    });
    const isTimeout = code !== 0 && timeout.aborted;
    let ending = code === null ? `killed by ${killer}` : `exit code ${code}`;
    if (isTimeout) ending = `timed out after ${Math.round(timeoutMs / 1000)} s`;
    const text = plainText(output.text());
    const logPath = saveLog(place, `check-${index + 1}`, `$ ${command}\n${text}\n[${ending}]\n`);
    if (code !== 0) {
      const failureClass = isTimeout ? 'timeout' : classify(text);
      const outputTail = text.trimEnd().slice(-TAIL_LENGTH).split('\n').slice(-TAIL_LINES).join('\n');
      return { kind: 'command_failed', command, ending, failureClass, outputTail, logPath };
    }
  }
  // A command may have passed by rewriting them, as `jest -u` does.
  const after = verify.length > 0 && protectionFailure(place, protect);
  if (after) return after;
  return {
    kind: 'passed',
    receipt: { atMs: Date.now(), commands: verify, tree: contentDigest(place.project) },
  };
}

function protectionFailure(place: Place, globs: string[]): CheckResult | undefined {
  const changes = globs.length > 0 ? protectedChanges(place.project, globs, loadSnapshot(place)) : [];
  return changes.length > 0 ? { kind: 'protected_changed', changes } : undefined;
}
