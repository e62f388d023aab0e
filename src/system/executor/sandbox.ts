import type { SandboxRefusal } from '../../loop/check-run.ts';

export type Access = 'write' | 'read' | 'hidden';

/** A rule holds for all below its path, but for what has a rule of its own. Without any, a path can be read. */
export type PathRules = Record<string, Access>;

/** Keeps commands to one place of work. sandbox/ has the policy and the kinds. */
export interface Sandbox {
  /** The place of work, and what the settings add. */
  writable: string[];
  /** A command that runs `argv` inside. An agent's process also gets its own login and state. */
  wrap(argv: string[], isAgent?: boolean): string[];
  /** The same sandbox around another place of work, from which this one can only be read. */
  movedTo(rules: PathRules): Sandbox;
  /** What a failed command was refused, going by its output. */
  refusalIn(output: string): SandboxRefusal | undefined;
  /** Runs `action`, which starts commands inside. Then it undoes what this kind of sandbox could not prevent. */
  guard<T>(action: () => Promise<T>): Promise<T>;
}
