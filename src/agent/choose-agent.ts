import { RalphError } from '../base/error.ts';
import { findHosts, hostTitle } from '../kimi/hosts.ts';
import type { RunOptions } from '../loop/loop.ts';
import { findProgram } from '../system/folders.ts';
import type { Agent } from './agent.ts';
import { commandAgent, kimiCliAgent } from './command-agent.ts';

/** `command` speaks ACP. Where that is an `adapter`'s and only the agent itself is installed, npx fetches it. */
const NAMED_AGENTS = {
  claude: {
    name: 'Claude Code',
    command: 'claude-agent-acp',
    adapter: '@agentclientprotocol/claude-agent-acp',
    loginHint: 'Run `claude` and log in, or set ANTHROPIC_API_KEY',
  },
  codex: {
    name: 'Codex',
    command: 'codex-acp',
    adapter: '@agentclientprotocol/codex-acp',
    loginHint: 'Run `codex login`',
    // Its own sandbox has no network and no caches, and does not start inside most others.
    inSandbox: 'INITIAL_AGENT_MODE=agent-full-access',
  },
  gemini: {
    name: 'Gemini CLI',
    command: 'gemini --acp',
    loginHint: 'Run `gemini` and log in, or set GEMINI_API_KEY',
  },
} as const;

type NamedAgent = Record<'name' | 'command' | 'loginHint', string> & { adapter?: string; inSandbox?: string };

/** Finds the agent, and returns the way to make one. */
export async function chooseAgent(options: Partial<RunOptions>): Promise<() => Agent> {
  const { agent = 'kimi', agentCommand, acp, model, reviewModel, fallbackModel } = options;
  if (agentCommand) return () => commandAgent(agentCommand);
  // Loaded only here: the SDK takes longer to load than most commands take to run.
  const { acpAgent } = await import('./acp-agent.ts');
  const models = [model, reviewModel, fallbackModel].filter((name) => name !== undefined);
  if (acp)
    return () => acpAgent({ name: `\`${acp}\``, command: acp, loginHint: 'Log in to that agent', models });
  if (agent !== 'kimi') {
    const { name, loginHint, inSandbox = '' }: NamedAgent = NAMED_AGENTS[agent];
    const command = commandOf(agent, NAMED_AGENTS[agent]);
    return () => acpAgent({ name, command, sandboxedCommand: `${inSandbox} ${command}`, loginHint, models });
  }

  const host = findHosts().find(({ program }) => program);
  if (!host?.program) {
    throw new RalphError(
      'No `kimi` on the PATH answers `--version`. Install Kimi Code, or name another agent with --agent.',
    );
  }
  const { program } = host;
  if (host.name === 'kimi-cli') return () => kimiCliAgent(program);
  const loginHint = 'Run `kimi login`, or check the API key in its config';
  return () =>
    acpAgent({ name: hostTitle(host), command: [program, 'acp'], isKimi: true, loginHint, models });
}

function commandOf(program: string, { name, command, adapter }: NamedAgent): string {
  if (adapter && findProgram(command)) return command;
  if (findProgram(program)) return adapter ? `npx --yes ${adapter}` : command;
  throw new RalphError(`There is no \`${program}\` on the PATH. Install ${name}, or name another agent.`);
}
