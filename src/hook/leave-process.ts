import { HOME_FLAG } from '../../hooks/rules.ts';

/** Starts the hook again, to outlive this run of it. */
export function leaveProcess(home: string, args: string[], env: Record<string, string> = {}): void {
  // Loaded only here: most runs of the hook start no process.
  const { spawn }: typeof import('node:child_process') = require('node:child_process');
  spawn(process.execPath, [__filename, HOME_FLAG, home, ...args], {
    env: { ...process.env, ...env },
    detached: true,
    stdio: 'ignore',
    windowsHide: true,
  })
    .on('error', () => {})
    .unref();
}
