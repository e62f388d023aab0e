import { RalphError } from '../base/error.ts';
import { findHosts, hostTitle } from '../kimi/hosts.ts';
import type { RunOptions } from '../loop/loop.ts';
import type { Agent } from './agent.ts';
import { commandAgent, kimiCliAgent } from './command-agent.ts';

/** Finds the agent, and returns the way to make one. */
export async function chooseAgent(options: Partial<RunOptions>): Promise<() => Agent> {
  const { agentCommand, acp, model, reviewModel, fallbackModel } = options;
  if (agentCommand) return () => commandAgent(agentCommand);
  // Loaded only here: the SDK takes longer to load than most commands take to run.
  const { acpAgent } = await import('./acp-agent.ts');
  const models = [model, reviewModel, fallbackModel].filter((name) => name !== undefined);
  if (acp) return () => acpAgent({ name: `\`${acp}\``, command: acp, isKimi: false, models });

  const host = findHosts().find(({ program }) => program);
  if (!host?.program) {
    throw new RalphError(
      'No `kimi` on the PATH answers `--version`. Install Kimi Code, or name another agent with --acp or --agent-command.',
    );
  }
  const { program } = host;
  if (host.name === 'kimi-cli') return () => kimiCliAgent(program);
  return () => acpAgent({ name: hostTitle(host), command: [program, 'acp'], isKimi: true, models });
}
