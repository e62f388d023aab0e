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

const workerOf = (options: Given) => workerIn(options) ?? 'kimi';
const reviewerOf = (options: Given) => reviewerIn(options) ?? workerOf(options);

/** Later options over earlier ones. Naming an agent in any way replaces the old one, whose models go with it. */
export function mergeRunOptions(earlier: Given, given: Given): Given {
  const kept = {
    ...earlier,
    ...(workerIn(given) && { agent: undefined, acp: undefined, agentCommand: undefined }),
    ...(reviewerIn(given) && { reviewAgent: undefined, reviewAcp: undefined, reviewAgentCommand: undefined }),
  };
  const chosen = { ...kept, ...given };
  return onlyGiven({
    ...kept,
    ...(workerOf(chosen) !== workerOf(earlier) && { model: undefined, fallbackModel: undefined }),
    ...(reviewerOf(chosen) !== reviewerOf(earlier) && { reviewModel: undefined }),
    ...given,
  });
}

/** The flags over the settings' agents.  */
export function withAgentSettings(place: Place, settings: Options, given: Given): Given {
  const agents: Given = {
    agent: settings.agent,
    acp: settings.acp,
    agentCommand: settings.agent_command,
    reviewAgent: settings.review_agent,
    reviewAcp: settings.review_acp,
    reviewAgentCommand: settings.review_agent_command,
    model: settings.model,
    reviewModel: settings.review_model,
    fallbackModel: settings.fallback_model,
  };
  const chosen = mergeRunOptions(agents, given);
  const command = agentCommands(chosen).find((it) => !agentCommands(given).includes(it));
  if (command && !arePowersTrusted(place, settings))
    throw new UsageError(
      `${SETTINGS_PATH} names \`${command}\` as an agent, and you have not allowed that. Read it, and run \`omk-ralph trust\`.`,
    );
  return chosen;
}
