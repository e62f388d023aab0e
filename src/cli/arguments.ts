import { isAbsolute, relative, resolve } from 'node:path';
import { type Command, InvalidArgumentError, Option } from 'commander';
import { UsageError } from '../base/error.ts';
import {
  type Flag,
  flagName,
  isSwitch,
  OPPOSITES,
  OPTION_HELP,
  type Options,
  readFlags,
} from '../loop/options.ts';
import { findPlace } from '../store/find-project.ts';
import type { Place } from '../store/place.ts';
import { withSlashes } from '../system/spelling.ts';

export function here(purpose: 'new' | 'existing'): Place {
  return findPlace(process.cwd(), purpose);
}

/** A path given in the shell, as the project's own. */
export function pathInProject({ project }: Place, path: string): string {
  const inside = withSlashes(relative(project, resolve(path)));
  if (!inside.startsWith('../') && !isAbsolute(inside)) return inside;
  throw new UsageError(`${path} is outside the project. Give a file inside ${project}.`);
}

export function wholeNumber(least: number, most = 1_000_000): (text: string) => number {
  return (text) => {
    if (/^\d+$/.test(text) && Number(text) >= least && Number(text) <= most) return Number(text);
    throw new InvalidArgumentError(`It must be a whole number from ${least} to ${most}.`);
  };
}

export function repeatable(value: string, earlier: string[] = []): string[] {
  return [...earlier, value];
}

/** Gives `command` the loop options, and returns the way to read them once it has been parsed. */
export function addLoopOptions(command: Command): () => Options {
  const flags: Flag[] = [];
  for (const [key, [value, help]] of Object.entries({ ...OPTION_HELP, ...OPPOSITES })) {
    command.option(isSwitch(key) ? flagName(key) : `${flagName(key)} <${value}>`, help);
    command.on(`option:${flagName(key).slice(2)}`, (given = 'true') => flags.push([key, given]));
  }
  return () => readFlags(flags);
}

/** Those of every command that calls an agent. */
export function addAgentOptions(command: Command): Command {
  return command
    .option('--model <name>', "the agent's model")
    .option('--review-model <name>', "the reviewer's model (default: the same)")
    .option('--fallback-model <name>', 'the model to work with while the first is refused')
    .option('--max-wait <duration>', 'how long to wait for a provider that refuses (default: 12h)')

    .addOption(agentName('--agent <name>', 'the agent (default: kimi)').conflicts(['acp', 'agentCommand']))
    .addOption(
      new Option('--agent-command <command>', 'any program that takes its prompt on stdin').conflicts('acp'),
    )
    .option('--acp <command>', 'any ACP agent')
    .addOption(
      agentName('--review-agent <name>', 'another agent for the reviewer alone').conflicts([
        'reviewAcp',
        'reviewAgentCommand',
      ]),
    )
    .addOption(
      new Option('--review-agent-command <command>', 'a program for the reviewer alone').conflicts(
        'reviewAcp',
      ),
    )
    .option('--review-acp <command>', 'an ACP agent for the reviewer alone')
    .option('--sandbox', 'refuse to run where no sandbox works')
    .option('--no-sandbox', 'run without a sandbox')
    .option('--idle-timeout <duration>', 'end a phase after this long without output (default: 15m)')
    .option('--hard-timeout <duration>', 'end a phase after this long (default: 2h)');
}

function agentName(flags: string, help: string): Option {
  return new Option(flags, help).choices(['kimi', 'claude', 'codex', 'gemini']);
}

export function commaList(text: string, earlier: string[] = []): string[] {
  return [...earlier, ...text.split(',').flatMap((item) => item.trim() || [])];
}
