import { clip } from '../base/text.ts';
import { MESSAGE_VARIABLE, type Message } from '../notify/message.ts';
import { webhooks } from '../notify/webhooks.ts';
import { packagePath } from '../system/folders.ts';
import type { Env } from '../system/git.ts';

/** Starts one of the package's scripts, to outlive this run of the hook. Returns its pid. */
export function spawnDetached(
  script: string,
  args: string[],
  { env, cwd }: { env?: Env; cwd?: string } = {},
): number | undefined {
  // Loaded only here: most runs of the hook start no process.
  const { spawn }: typeof import('node:child_process') = require('node:child_process');
  const options = { cwd, env: { ...process.env, ...env }, detached: true, windowsHide: true };
  const child = spawn(process.execPath, [packagePath(script), ...args], { ...options, stdio: 'ignore' });
  child.on('error', () => {}).unref();
  return child.pid;
}

/** Sends it from a process of its own, so that no webhook holds Kimi up. */
export function notifyDetached(message: Message | undefined): void {
  if (message && webhooks().length > 0)
    spawnDetached('hooks/notify.cjs', [], {
      env: { [MESSAGE_VARIABLE]: JSON.stringify({ ...message, text: clip(message.text, 20_000) }) },
    });
}
