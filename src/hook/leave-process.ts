import { clip } from '../base/text.ts';
import { MESSAGE_VARIABLE, type Message } from '../notify/message.ts';
import { webhooks } from '../notify/webhooks.ts';
import { packagePath } from '../system/folders.ts';

/** Starts one of the scripts in hooks/, to outlive this run of the hook. */
export function leaveProcess(script: 'ralph.cjs' | 'notify.cjs', args: string[], env = {}): void {
  // Loaded only here: most runs of the hook start no process.
  const { spawn }: typeof import('node:child_process') = require('node:child_process');
  const options = { env: { ...process.env, ...env }, detached: true, windowsHide: true };
  const argv = [packagePath('hooks', script), ...args];
  const child = spawn(process.execPath, argv, { ...options, stdio: 'ignore' });
  child.on('error', () => {}).unref();
}

/** Sends it from a process of its own, so that no webhook holds Kimi up. */
export function leaveMessage(message: Message | undefined): void {
  if (message && webhooks().length > 0)
    leaveProcess('notify.cjs', [], {
      [MESSAGE_VARIABLE]: JSON.stringify({ ...message, text: clip(message.text, 20_000) }),
    });
}
