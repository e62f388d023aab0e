import { type IOType, spawn } from 'node:child_process';
import type { Writable } from 'node:stream';
import type { Platform } from './process.ts';

/**
 * Descriptor 3 is a pipe from us that nothing is written to. When we close it, or die, even by SIGKILL,
 * `read` returns and the watcher kills the process group. Agents put their commands in groups of their own,
 * so where there is a /proc it first kills whatever has inherited this group's variable.
 */
const watched = (variable: string, redirect: string) => `{
  trap '' HUP INT TERM
  read -r _ <&3
  for _ in 1 2 3; do
    found=$(grep -ls ${variable}=1 /proc/[0-9]*/environ)
    [ -n "$found" ] || break
    for file in $found; do pid=\${file#/proc/}; kill -KILL "\${pid%/*}"; done
  done
  kill -KILL 0
} >/dev/null 2>&1 &
export ${variable}=1
exec "$@" 3<&- ${redirect}`;

export const posix: Platform = {
  spawn(command, options, mergesOutput) {
    const variable = `OMK_RALPH_GROUP_${process.pid}_${Math.random().toString(36).slice(2)}`;
    const argv = typeof command === 'string' ? ['/bin/sh', '-c', command] : command;
    const script = watched(variable, mergesOutput ? '2>&1' : '');
    const stdio = [...(options.stdio as (IOType | number)[]), 'pipe' as const];
    return spawn('/bin/sh', ['-c', script, 'sh', ...argv], { ...options, stdio, detached: true });
  },
  askToEnd: (child) => (child.stdio[3] as Writable).on('error', () => {}).end(),
  kill: ({ pid }) => pid && process.kill(-pid, 'SIGKILL'),
};
