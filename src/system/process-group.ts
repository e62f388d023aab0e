import type { ChildProcess, StdioOptions } from 'node:child_process';
import type { Readable, Writable } from 'node:stream';
import { forgetReadings } from './readings.ts';
import { childEnv } from './secrets.ts';

export interface Exit {
  code: number | null;
  signal: NodeJS.Signals | null;
}

/** A shell command, or a program with its arguments. */
export type Command = string | string[];

export interface GroupOptions {
  cwd: string;
  env?: Record<string, string>;
  /** A file descriptor, or `pipe` to write to. */
  stdin?: number | 'pipe';
  /** Sends errors to stdout, which keeps the two in order. */
  mergesOutput?: boolean;
}

type GroupRun = GroupOptions & { signal: AbortSignal; onOutput(chunk: Buffer): void };

export interface Group {
  stdin: Writable | null;
  stdout: Readable;
  stderr: Readable;
  /** When the command itself has ended. What it started may still be running. */
  exited: Promise<Exit>;
  /** Resolves when the output has ended, or soon if something left behind holds it open. */
  drained(): Promise<void>;
  /** Resolves when all is dead and the output has been read. */
  kill(): Promise<void>;
}

/** How long to wait for the watcher, and for output from a process that escaped it. */
const GRACE_MS = 1500;
const DRAIN_MS = 250;

/**
 * Descriptor 3 is a pipe from us that nothing is written to. When we close it, or die, even by SIGKILL,
 * `read` returns and the watcher kills the group. Agents put their commands in groups of their own,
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

export function startGroup(command: Command, { cwd, env, stdin, mergesOutput }: GroupOptions): Group {
  // Loaded only here: most runs of the hook start no process.
  const { spawn, spawnSync }: typeof import('node:child_process') = require('node:child_process');
  const options = { cwd, env: childEnv(env), windowsHide: true };
  const stdio: StdioOptions = [stdin ?? 'ignore', 'pipe', 'pipe'];
  const isWindows = process.platform === 'win32';
  let child: ChildProcess;
  if (isWindows) {
    const [program = '', ...args] = typeof command === 'string' ? [command] : command;
    const isScript = /\.(cmd|bat)$/i.test(program) && typeof command !== 'string';
    const shell = typeof command === 'string' || isScript;
    child = spawn(isScript ? `"${program}"` : program, args, { ...options, stdio, shell });
  } else {
    const variable = `OMK_RALPH_GROUP_${process.pid}_${Math.random().toString(36).slice(2)}`;
    const argv = typeof command === 'string' ? ['/bin/sh', '-c', command] : command;
    const script = watched(variable, mergesOutput ? '2>&1' : '');
    const detached = { ...options, detached: true };
    child = spawn('/bin/sh', ['-c', script, 'sh', ...argv], { ...detached, stdio: [...stdio, 'pipe'] });
  }
  child.stdin?.on('error', () => {});

  const force = (): void => {
    try {
      if (child.pid && !isWindows) process.kill(-child.pid, 'SIGKILL');
      else if (child.exitCode === null) spawnSync('taskkill', ['/pid', String(child.pid), '/t', '/f']);
    } catch {
      // The group is gone already.
    }
    for (const stream of child.stdio) stream?.destroy();
  };
  const closed = new Promise((resolve) => child.on('close', resolve).on('error', resolve));
  return {
    stdin: child.stdin,
    stdout: child.stdout as Readable,
    stderr: child.stderr as Readable,
    exited: new Promise((resolve, reject) => {
      child.on('error', reject).on('exit', (code, signal) => resolve({ code, signal }));
    }),
    drained: () =>
      new Promise((resolve) => {
        if (child.stdout?.readableEnded) resolve();
        child.stdout?.on('end', resolve);
        setTimeout(resolve, DRAIN_MS).unref();
      }),
    async kill() {
      (child.stdio[3] as Writable | undefined)?.on('error', () => {}).end();
      const timer = setTimeout(force, GRACE_MS);
      await closed;
      clearTimeout(timer);
    },
  };
}

/** Runs a command, and leaves nothing of it running when it exits, is aborted, or we die. */
export async function runInGroup(command: Command, options: GroupRun): Promise<Exit> {
  const { signal, onOutput } = options;
  const group = startGroup(command, { ...options, mergesOutput: true });
  for (const stream of [group.stdout, group.stderr]) stream.on('data', onOutput);
  if (signal.aborted) void group.kill();
  signal.addEventListener('abort', group.kill);
  try {
    return await group.exited;
  } finally {
    signal.removeEventListener('abort', group.kill);
    await group.kill();
    forgetReadings();
  }
}

export function describeEnding({ code, signal }: Exit): string {
  return code === null ? `killed by ${signal}` : `exit code ${code}`;
}
