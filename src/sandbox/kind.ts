import type { Access } from '../system/executor/sandbox.ts';

/** A real path that exists. In a list, each comes after those above it. */
export type Rule = [path: string, access: Access];

/** One way in which a system confines a process. */
export interface SandboxKind {
  name: string;
  platform: NodeJS.Platform;
  /** The one on the PATH that it needs. */
  program: string;
  /** Whether an agent's own sandbox still works inside it. */
  nests: boolean;
  /** Whether a part of a writable folder can be kept from being written. */
  hasExceptions: boolean;
  /** What a refused write looks like in a command's output. */
  writeError: RegExp;
  /** Throws if it cannot work here. `rules` are those that every command has. */
  open(program: string, rules: Rule[]): Promise<Confinement>;
}

export interface Confinement {
  /** The arguments to put before a command's own. */
  prefix(rules: Rule[]): string[];
  close?(): Promise<unknown>;
}
