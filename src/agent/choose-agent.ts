import { findHosts, hostTitle } from '../install/hosts.ts';
import { RalphError } from '../loop/error.ts';
import type { RunOptions } from '../loop/loop.ts';
import type { Agent } from './agent.ts';
import { commandAgent, kimiCliAgent } from './command-agent.ts';

/** Starts no agent yet. */
export async function chooseAgent({ agentCommand, acp, model, reviewModel }: RunOptions): Promise<Agent> {
  if (agentCommand) return commandAgent(agentCommand);
  // Loaded only here: the SDK takes longer to load than most commands take to run.
  const { acpAgent } = await import('./acp-agent.ts');
  const models = [model, reviewModel].filter((name) => name !== undefined);
  if (acp) return acpAgent({ name: `\`${acp}\``, command: acp, isKimi: false, models });

  const host = findHosts().find(({ program }) => program);
  if (!host?.program) {
    throw new RalphError(
      'refused',
      'No `kimi` on the PATH answers `--version`. Install Kimi Code, or name another agent with --acp or --agent-command.',
    );
  }
  if (host.name === 'kimi-cli') return kimiCliAgent(host.program);
  return acpAgent({ name: hostTitle(host), command: [host.program, 'acp'], isKimi: true, models });
}
