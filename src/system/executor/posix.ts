import { type IOType, spawn } from 'node:child_process';
import type { Writable } from 'node:stream';
import type { Command, Platform } from './process.ts';

/**
 * Descriptor 3 is a pipe from us that nothing is written to. When we close it, or die, even by SIGKILL,
 * `read` returns and the watcher kills the process group. Agents put their commands in groups of their own,
 * so where there is a /proc it first kills whatever has inherited this group's number. That stands in a variable,
 * and in the limit on file locks, which Linux does not use and `env -i` does not clear. dash calls it -w, and bash -x.
 */
const watched = (number: number, redirect: string) => `{
  trap '' HUP INT TERM
  read -r _ <&3
  for _ in 1 2 3; do
    found=$(grep -lsF ${number} /proc/[0-9]*/environ /proc/[0-9]*/limits)
    [ -n "$found" ] || break
    for file in $found; do pid=\${file#/proc/}; kill -KILL "\${pid%/*}"; done
  done
  kill -KILL 0
} >/dev/null 2>&1 &
export OMK_RALPH_GROUP_${number}=1
{ ulimit -S -w ${number} || ulimit -S -x ${number}; } 2>/dev/null
exec "$@" 3<&- ${redirect}`;

/** Each holds on for as long as `cat` runs. */
const KEEP_AWAKE = `command -v caffeinate >/dev/null && exec caffeinate -i -s cat
exec systemd-inhibit --what=idle:sleep --who=omk-ralph --why='An agent is at work' cat`;

export function argvOf(command: Command): string[] {
  return typeof command === 'string' ? ['/bin/sh', '-c', command] : command;
}

export const posix: Platform = {
  shell: () => '/bin/sh',
  keepAwake: (options) => spawn('/bin/sh', ['-c', KEEP_AWAKE], { ...options, detached: true }),
  spawn(command, options, mergesOutput) {
    const script = watched(Math.floor(1e14 * (1 + Math.random())), mergesOutput ? '2>&1' : '');
    const stdio = [...(options.stdio as (IOType | number)[]), 'pipe' as const];
    return spawn('/bin/sh', ['-c', script, 'sh', ...argvOf(command)], { ...options, stdio, detached: true });
  },
  askToEnd: (child) => (child.stdio[3] as Writable).on('error', () => {}).end(),
  kill: ({ pid }) => pid && process.kill(-pid, 'SIGKILL'),
};
