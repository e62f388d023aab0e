import type { RunOptions } from '../loop/loop.ts';
import type { Agent } from './agent.ts';
import type { chooseAgent } from './choose-agent.ts';

export interface Role {
  agent: Agent;
  model?: string;
  fallbackModel?: string;
}

/** Who works and who reviews. Unless the reviewer is named, one agent does both, each in a fresh context. */
export interface Team {
  worker: Role;
  reviewer: Role;
  close(): Promise<unknown>;
}

/** Finds the agents, and returns the way to make a team of them. */
export async function chooseTeam(
  choose: typeof chooseAgent,
  options: Partial<RunOptions>,
): Promise<() => Team> {
  const { model, fallbackModel, reviewModel, reviewAcp: acp, reviewAgentCommand: agentCommand } = options;
  const newReviewer =
    options.review !== false && (acp ?? agentCommand) && (await choose({ acp, agentCommand, reviewModel }));
  const newWorker = await choose((acp ?? agentCommand) ? { ...options, reviewModel: undefined } : options);
  return () => {
    const worker = { agent: newWorker(), model, fallbackModel };
    const reviewer = newReviewer
      ? { agent: newReviewer(), model: reviewModel }
      : { ...worker, model: reviewModel ?? model };
    const agents = [...new Set([worker.agent, reviewer.agent])];
    return { worker, reviewer, close: () => Promise.all(agents.map((agent) => agent.close())) };
  };
}

/** Those that the user has given. */
export function agentCommands({
  agentCommand,
  acp,
  reviewAgentCommand,
  reviewAcp,
}: Partial<RunOptions>): string[] {
  return [agentCommand, acp, reviewAgentCommand, reviewAcp].filter((command) => command !== undefined);
}
