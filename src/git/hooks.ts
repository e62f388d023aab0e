import { plainText } from '../base/text.ts';
import type { Site } from '../store/place.ts';
import { awakeTimeout } from '../system/awake.ts';
import { runToEnd } from '../system/executor/executor.ts';
import { collectOutput, tailOf } from '../system/output.ts';

/** Runs a git command that runs the user's hooks, which are ended like any check. Returns what it said if it failed. */
export async function gitWithHooks(
  { folder, executor }: Site,
  args: string[],
  { timeMs, signal }: { timeMs: number; signal: AbortSignal },
): Promise<string | undefined> {
  const output = collectOutput(4096);
  // Housekeeping that git leaves running would be killed with the hooks, half done.
  const { code } = await runToEnd(executor, ['git', '-c', 'maintenance.auto=false', ...args], {
    cwd: folder,
    signal: AbortSignal.any([signal, awakeTimeout(timeMs)]),
    onOutput: output.add,
  });
  if (code === 0) return undefined;
  const ending = code === null ? '\nIt was ended, as it or one of its hooks took too long.' : '';
  return (tailOf(plainText(output.text())) + ending).trim() || 'Git and its hooks gave no reason.';
}
