import type { Readable, Writable } from 'node:stream';
import { attempt } from '../files.ts';
import type { Env } from '../git.ts';
import { childEnv } from '../secrets.ts';
import { argvOf, posix } from './posix.ts';
import type { Command, Exit } from './process.ts';
import type { Sandbox } from './sandbox.ts';
import { windows } from './windows.ts';

/** Starts every agent, check and git hook. Nothing that it starts outlives us. */
export interface Executor {
  /** What its commands get over our own environment. */
  env: Env;
  sandbox?: Sandbox;
  start(command: Command, options: StartOptions): ProcessGroup;
}

export interface StartOptions {
  cwd: string;
  env?: Env;
  /** A file descriptor, or `pipe` to write to. */
  stdin?: number | 'pipe';
  /** Sends errors to stdout, which keeps the two in order. */
  mergesOutput?: boolean;
  isAgent?: boolean;
}

export interface ProcessGroup {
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

type RunOptions = StartOptions & { signal: AbortSignal; onOutput(chunk: Buffer): void };

/** How long to wait for a group to end by itself, and for output from a process that has escaped it. */
const GRACE_MS = 1500;
const DRAIN_MS = 250;

export const platform = process.platform === 'win32' ? windows : posix;

/** Runs commands as the user would. */
export const hostExecutor: Executor = { env: {}, start: startGroup };

export function withEnv({ env: earlier, sandbox: same }: Executor, more: Env, sandbox = same): Executor {
  const env = { ...earlier, ...more };
  return {
    env,
    sandbox,
    start: (command, options) =>
      startGroup(sandbox?.wrap(argvOf(command), options.isAgent) ?? command, {
        ...options,
        env: { ...env, ...options.env },
      }),
  };
}

/** For an action that starts commands with the executor. */
export function guarded<T>({ sandbox }: Executor, action: () => Promise<T>): Promise<T> {
  return sandbox ? sandbox.guard(action) : action();
}

/** Runs a command, and leaves nothing of it running when it exits or is aborted. */
export async function runToEnd(executor: Executor, command: Command, options: RunOptions): Promise<Exit> {
  const { signal, onOutput } = options;
  const group = executor.start(command, { ...options, mergesOutput: true });
  for (const stream of [group.stdout, group.stderr]) stream.on('data', onOutput);
  if (signal.aborted) void group.kill();
  signal.addEventListener('abort', group.kill);
  try {
    return await group.exited;
  } finally {
    signal.removeEventListener('abort', group.kill);
    await group.kill();
  }
}

/** Keeps the machine from sleeping, where it has a program for that. Returns the way to let go. */
export function stayAwake(): () => void {
  const child = platform.keepAwake({
    env: childEnv(),
    windowsHide: true,
    stdio: ['pipe', 'ignore', 'ignore'],
  });
  child.on('error', () => {}).unref();
  return () => child.stdin?.destroy();
}

function startGroup(command: Command, { cwd, env, stdin, mergesOutput = false }: StartOptions): ProcessGroup {
  const child = platform.spawn(
    command,
    { cwd, env: childEnv(env), windowsHide: true, stdio: [stdin ?? 'ignore', 'pipe', 'pipe'] },
    mergesOutput,
  );
  child.stdin?.on('error', () => {});
  const force = (): void => {
    attempt(() => platform.kill(child));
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
      platform.askToEnd(child);
      const timer = setTimeout(force, GRACE_MS);
      await closed;
      clearTimeout(timer);
    },
  };
}
