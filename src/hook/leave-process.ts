import { join } from 'node:path';
import { PACKAGE_ROOT } from '../system/package.ts';

/** Starts one of the scripts in hooks/, to outlive this run of the hook. */
export function leaveProcess(
  script: 'ralph.cjs' | 'notify.cjs',
  args: string[],
  env: NodeJS.ProcessEnv = {},
): void {
  // Loaded only here: most runs of the hook start no process.
  const { spawn }: typeof import('node:child_process') = require('node:child_process');
  spawn(process.execPath, [join(PACKAGE_ROOT, 'hooks', script), ...args], {
    env: { ...process.env, ...env },
    detached: true,
    stdio: 'ignore',
    windowsHide: true,
  })
    .on('error', () => {})
    .unref();
}
