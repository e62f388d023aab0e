import { agentCommands } from '../agent/team.ts';
import { UsageError } from '../base/error.ts';
import { onlyGiven } from '../base/fields.ts';
import { SETTINGS_PATH } from '../base/paths.ts';
import type { RunOptions } from '../loop/loop.ts';
import type { Options } from '../loop/options.ts';
import type { Place } from '../store/place.ts';
import { arePowersTrusted } from '../store/trust-file.ts';

type Given = Partial<RunOptions>;

const workerIn = ({ agent, acp, agentCommand }: Given) => agent ?? acp ?? agentCommand;
const reviewerIn = ({ reviewAgent, reviewAcp, reviewAgentCommand }: Given) =>
  reviewAgent ?? reviewAcp ?? reviewAgentCommand;

/** Later options over earlier ones. Naming an agent in any way replaces the old one. */
export function mergeRunOptions(earlier: Given | undefined, given: Given): Given {
  return {
    ...earlier,
    ...(workerIn(given) && { agent: undefined, acp: undefined, agentCommand: undefined }),
    ...(reviewerIn(given) && { reviewAgent: undefined, reviewAcp: undefined, reviewAgentCommand: undefined }),
    ...given,
  };
}

/** The flags over the settings' agents. The settings' models go only to the agents that they stand beside. */
export function withAgentSettings(place: Place, settings: Options, given: Given): Given {
  const agents: Given = {
    agent: settings.agent,
    acp: settings.acp,
    agentCommand: settings.agent_command,
    reviewAgent: settings.review_agent,
    reviewAcp: settings.review_acp,
    reviewAgentCommand: settings.review_agent_command,
  };
  const chosen = mergeRunOptions(agents, given);
  const command = agentCommands(chosen).find((it) => !agentCommands(given).includes(it));
  if (command && !arePowersTrusted(place, settings))
    throw new UsageError(
      `${SETTINGS_PATH} names \`${command}\` as an agent, and you have not allowed that. Read it, and run \`omk-ralph trust\`.`,
    );
  const worker = (it: Given) => workerIn(it) ?? 'kimi';
  const reviewer = (it: Given) => reviewerIn(it) ?? worker(it);
  return onlyGiven({
    ...(worker(chosen) === worker(agents) && {
      model: settings.model,
      fallbackModel: settings.fallback_model,
    }),
    ...(reviewer(chosen) === reviewer(agents) && { reviewModel: settings.review_model }),
    ...chosen,
  });
}
