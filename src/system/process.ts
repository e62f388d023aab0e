import { readFileSync } from 'node:fs';
import { attempt, errorCode } from './files.ts';

/** A pid is used again in time, so `started` tells the process from a later one. */
export interface ProcessId {
  pid: number;
  started?: string;
}

export function isRunning(pid: number, started?: string): boolean {
  if (pid === process.pid && !started) return true;
  try {
    process.kill(pid, 0);
  } catch (error) {
    if (errorCode(error) !== 'EPERM') return false;
  }
  // A killed process takes signals until its parent reaps it, which in a container may be never.
  if (statusOf(pid)?.[0] === 'Z') return false;
  return !started || started === ((pid === process.pid ? thisProcess().started : startOf(pid)) ?? started);
}

/** Its pid, if it is a running process other than this one. */
export function otherRunning(id: ProcessId | undefined): number | undefined {
  return id && id.pid !== process.pid && isRunning(id.pid, id.started) ? id.pid : undefined;
}

let self: ProcessId | undefined;

export function thisProcess(): ProcessId {
  self ??= { pid: process.pid, started: startOf(process.pid) };
  return self;
}

/** Nothing where the system does not say, as on Windows. */
function startOf(pid: number): string | undefined {
  if (process.platform !== 'darwin') return statusOf(pid)?.[19];
  const { spawnSync }: typeof import('node:child_process') = require('node:child_process');
  const options = { encoding: 'utf8', env: { TZ: 'UTC' } } as const;
  return spawnSync('/bin/ps', ['-o', 'lstart=', '-p', String(pid)], options).stdout?.trim() || undefined;
}

/** Linux's fields after the program's name: the state first, and the clock tick of its start twentieth. */
function statusOf(pid: number): string[] | undefined {
  return attempt(() =>
    readFileSync(`/proc/${pid}/stat`, 'latin1')
      .replace(/^.*\) /s, '')
      .split(' '),
  );
}
