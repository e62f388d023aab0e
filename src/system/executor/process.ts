import type { ChildProcess, IOType, SpawnOptions } from 'node:child_process';

/** A shell command, or a program with its arguments. */
export type Command = string | string[];

export interface Exit {
  code: number | null;
  signal: NodeJS.Signals | null;
}

/** How one kind of system starts a command so that all which it starts can be ended with it. */
export interface Platform {
  /** The one that Kimi's agent runs its commands in, so that a check does there what it does for us. */
  shell(): string;
  /** Keeps the machine from sleeping until its stdin ends, which it does even if we are killed. */
  keepAwake(options: SpawnOptions): ChildProcess;
  /** With `mergesOutput`, errors go to stdout, which keeps the two in order. */
  spawn(
    command: Command,
    options: SpawnOptions & { stdio: (IOType | number)[] },
    mergesOutput: boolean,
  ): ChildProcess;
  /** May return before all is dead. */
  askToEnd(child: ChildProcess): void;
  /** Throws if nothing is left to kill. */
  kill(child: ChildProcess): void;
}

export function describeEnding({ code, signal }: Exit): string {
  return code === null ? `killed by ${signal}` : `exit code ${code}`;
}
