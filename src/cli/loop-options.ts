import type { Command } from 'commander';
import { type Flag, flagName, OPTION_HELP, type Options, readFlags } from '../loop/options.ts';

/** Gives `command` the loop options, and returns the way to read them once it has been parsed. */
export function addLoopOptions(command: Command): () => Options {
  const flags: Flag[] = [];
  for (const [key, [value, help]] of Object.entries(OPTION_HELP)) {
    command.option(`${flagName(key)} <${value}>`, help, (given) => flags.push([key, given]));
  }
  return () => readFlags(flags);
}
