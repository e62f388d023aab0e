import { minutesToMilliseconds } from 'date-fns/minutesToMilliseconds';
import { InterruptedError, RalphError } from '../base/error.ts';
import type { RunOptions } from '../loop/loop.ts';
import type { Place } from '../store/place.ts';
import { siteOf } from '../store/site.ts';
import { guarded } from '../system/executor/executor.ts';
import type { Agent } from './agent.ts';
import type { chooseAgent } from './choose-agent.ts';

/** Long enough for npx to fetch an adapter. */
const LOGIN_MS = minutesToMilliseconds(5);

export interface Role {
  agent: Agent;
  model?: string;
  fallbackModel?: string;
}

/** Who works and who reviews. Unless the reviewer is named, they are two processes of one agent. */
export interface Team {
  worker: Role;
  reviewer: Role;
  close(): Promise<unknown>;
}

/** Finds the agents, and returns the way to make a team of them. */
export async function chooseTeam(
  choose: typeof chooseAgent,
  options: Partial<RunOptions>,
  isReviewed: boolean,
): Promise<() => Team> {
  const own = ownReviewer(options);
  const newWorker = await choose(own ? { ...options, reviewModel: undefined } : options);
  const newReviewer = await chooseReviewer(own && isReviewed ? choose : async () => newWorker, options);
  return () => {
    const worker = { agent: newWorker(), model: options.model, fallbackModel: options.fallbackModel };
    const reviewer = newReviewer();
    return { worker, reviewer, close: () => Promise.all([worker.agent.close(), reviewer.agent.close()]) };
  };
}

export async function chooseReviewer(
  choose: typeof chooseAgent,
  options: Partial<RunOptions>,
): Promise<() => Role> {
  const own = ownReviewer(options);
  const newAgent = await choose(own ?? options);
  const { model, fallbackModel }: Partial<RunOptions> = own ?? options;
  return () => ({ agent: newAgent(), model: options.reviewModel ?? model, fallbackModel });
}

function ownReviewer(options: Partial<RunOptions>): Partial<RunOptions> | undefined {
  const { reviewAgent: agent, reviewAcp: acp, reviewAgentCommand: agentCommand, reviewModel } = options;
  return (agent ?? acp ?? agentCommand) ? { agent, acp, agentCommand, reviewModel } : undefined;
}

/** Throws if an agent lacks its login, or cannot be started. What may pass is left to the first phase, which waits for it. */
export async function tryLogins({ worker, reviewer }: Team, place: Place, interrupt: AbortSignal) {
  const { executor } = siteOf(place);
  const isAlike = reviewer.agent.name === worker.agent.name && reviewer.model === worker.model;
  for (const agent of isAlike ? [worker.agent] : [worker.agent, reviewer.agent]) {
    const signal = AbortSignal.any([interrupt, AbortSignal.timeout(LOGIN_MS)]);
    const result = await guarded(executor, async () =>
      agent.tryLogin?.({ cwd: place.project, executor, signal }),
    );
    if (interrupt.aborted) throw new InterruptedError('Interrupted. Nothing was started.');
    if (result && 'cause' in result && result.kind !== 'provider_error') {
      const cause = signal.aborted ? 'it did not start within five minutes' : result.cause;
      const { problem, remedy } = describeRefusal(agent, { ...result, cause });
      throw new RalphError(`${problem} ${remedy}, and run again.`);
    }
  }
  await reviewer.agent.close();
}

export function describeRefusal(
  { name, loginHint }: Agent,
  { kind, cause }: { kind: string; cause: string },
) {
  return kind === 'login_error'
    ? { problem: `${name} cannot log in (${cause}).`, remedy: loginHint }
    : { problem: `${name} cannot work: ${cause.replace(/\.$/, '')}.`, remedy: 'Put that right' };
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
