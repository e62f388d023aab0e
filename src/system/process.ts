import { readFileSync } from 'node:fs';
import { errorCode } from './files.ts';

export function isRunning(pid: number): boolean {
  if (pid === process.pid) return true;
  try {
    process.kill(pid, 0);
  } catch (error) {
    return errorCode(error) === 'EPERM';
  }
  try {
    // A killed process takes signals until its parent reaps it, which in a container may be never.
    return !/\) Z [^)]*$/.test(readFileSync(`/proc/${pid}/stat`, 'latin1'));
  } catch {
    return true;
  }
}

/** `pid`, if it is a running process other than this one. */
export function otherRunning(pid: number | undefined): number | undefined {
  return pid && pid !== process.pid && isRunning(pid) ? pid : undefined;
}
