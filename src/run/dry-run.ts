import { DEFAULT_MAX_WAIT } from '../agent/call.ts';
import { DEFAULT_DENY } from '../agent/deny.ts';
import { checksOf } from '../loop/checks.ts';
import { wantsReview } from '../loop/loop.ts';
import { workPrompt } from '../prompt/run-prompts.ts';
import type { Place } from '../store/place.ts';
import { transact } from '../store/transaction.ts';
import { beginLoop, type RunRequest } from './begin.ts';
import { readMaterial } from './material.ts';

export interface DryRun {
  type: 'dry_run';
  settings: Record<string, unknown>;
  prompt: string;
}

/** The settings and the first prompt that a run would have. Nothing is written or started. */
export async function dryRun(place: Place, request: RunRequest, notes: string[] = []): Promise<DryRun> {
  const loop = await transact(place, (tx) => beginLoop(tx, request), { isDryRun: true });
  const { options } = loop.run;
  const { acp, agent_command, review_acp, review_agent_command, pr, parallel, ...terms } = loop.options;
  const settings = {
    project: place.project,
    ...terms,
    agent: options.agentCommand ?? options.acp ?? options.agent ?? 'kimi',
    model: options.model,
    review: wantsReview(loop),
    review_agent: options.reviewAgentCommand ?? options.reviewAcp ?? options.reviewAgent,
    review_model: options.reviewModel,
    fallback_model: options.fallbackModel,
    max_wait: options.maxWait ?? DEFAULT_MAX_WAIT,
    idle_timeout: options.idleTimeout,
    hard_timeout: options.hardTimeout,
    use_sandbox: options.sandbox,
    sources: options.sources,
    deny: loop.options.deny ?? DEFAULT_DENY,
    ...(loop.detected && { verify: checksOf(loop) }),
    max_iterations: loop.state.max_iterations,
    completion_promise: loop.state.completion_promise,
  };
  const prompt = workPrompt(
    { kind: 'present', loop },
    readMaterial(place.project, options),
    !options.agentCommand,
    notes,
  );
  return { type: 'dry_run', settings, prompt };
}
