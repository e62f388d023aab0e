import { resolve } from 'node:path';
import { RalphError } from '../base/error.ts';
import { plainText } from '../base/text.ts';
import { awakeTimeout } from '../system/awake.ts';
import { listIfPresent } from '../system/files.ts';
import { runGit } from '../system/git.ts';
import { collectOutput, tailOf } from '../system/output.ts';
import { runInGroup } from '../system/process-group.ts';

export interface HookLimits {
  timeMs: number;
  signal: AbortSignal;
  /** The folder of the hooks, if known. Where it holds none, git needs no process group of its own. */
  hooks?: string;
}

/** Runs a git command that runs the user's hooks, which are ended like any check. Returns what it said if it failed. */
export async function gitWithHooks(folder: string, args: string[], { timeMs, signal, hooks }: HookLimits) {
  const output = collectOutput(4096);
  const limited = AbortSignal.any([signal, awakeTimeout(timeMs)]);
  // Housekeeping that git leaves running would be killed with the hooks, half done.
  const line = ['-c', 'maintenance.auto=false', ...args];
  if (hooks && listIfPresent(resolve(folder, hooks)).every((name) => name.endsWith('.sample'))) {
    const result = await runGit(folder, line, { signal: limited });
    return result.kind === 'ok' ? undefined : { wasEnded: limited.aborted, said: result.said };
  }
  const exit = await runInGroup(['git', ...line], { cwd: folder, signal: limited, onOutput: output.add });
  if (exit.code === 0) return undefined;
  const said = tailOf(plainText(output.text()));
  const wasEnded = exit.code === null;
  return {
    wasEnded,
    said: wasEnded ? `${said}\nIt was ended, as it or one of its hooks took too long.`.trim() : said,
  };
}

export async function requireGitWithHooks(...[folder, args, limits]: Parameters<typeof gitWithHooks>) {
  const failure = await gitWithHooks(folder, args, limits);
  if (failure === undefined || limits.signal.aborted) return;
  throw new RalphError(
    `\`git ${args[0]}\` failed in ${folder}: ${failure.said} Put that right, and run again.`,
  );
}
