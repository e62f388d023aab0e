import { spawn } from 'node:child_process';
import { childEnv } from './secrets.ts';

/** Each holds on for as long as `cat` runs, which ends with our pipe, even after SIGKILL. */
const SCRIPT = `command -v caffeinate >/dev/null && exec caffeinate -i -s cat
exec systemd-inhibit --what=idle:sleep --who=omk-ralph --why='An agent is at work' cat`;

/** Keeps the machine from sleeping, where it has a program for that. Returns the way to let go. */
export function stayAwake(): () => void {
  const options = { env: childEnv(), detached: true, windowsHide: true };
  const child = spawn('/bin/sh', ['-c', SCRIPT], { ...options, stdio: ['pipe', 'ignore', 'ignore'] });
  child.on('error', () => {}).unref();
  return () => child.stdin.destroy();
}
