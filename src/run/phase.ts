import { existsSync } from 'node:fs';
import { type AgentCall, callAgent } from '../agent/call.ts';
import type { Attempt } from '../agent/retry.ts';
import { RalphError } from '../base/error.ts';
import type { IterationOutcome, PhaseName } from '../loop/history.ts';
import { timeLeftMs } from '../loop/limits.ts';
import { stopFile } from '../store/place.ts';
import { readLoop } from '../store/transaction.ts';
import { forgetReadings } from '../system/readings.ts';
import { MAX_FAILURES, type RunContext } from './context.ts';

/** A call of the agent that did not end well. */
export type Failure = Extract<Attempt, { cause: string }>;

type PhaseCall = Pick<AgentCall, 'phase' | 'prompt' | 'reportFile'>;

export function beginPhase(context: RunContext, phase: PhaseName): void {
  context.log.phases.push({ phase, atMs: Date.now() });
  const { iteration, max_iterations } = context.guard.own().loop.state;
  context.tree = undefined;
  context.emit({ type: 'phase_started', iteration, max_iterations, phase });
}

/** Calls the agent on the loop's terms, for as long as the loop is this run's. */
export async function callInPhase(context: RunContext, request: PhaseCall): Promise<Failure | undefined> {
  const { place, agent, options, guard, emit } = context;
  const { loop } = guard.own();
  const isWork = request.phase === 'work';
  const outcome = await guard.watch(async (signal) => {
    const called = await callAgent(agent, {
      ...options,
      ...request,
      place,
      name: `${loop.state.iteration}-${request.phase}`,
      model: (!isWork && options.reviewModel) || options.model,
      env: context.assignment?.env,
      deny: loop.options.deny,
      // A claim is judged before any limit, so the time limit does not cut a review short.
      deadlineMs: isWork ? Date.now() + timeLeftMs(loop, Date.now()) : undefined,
      mustYield: () =>
        existsSync(stopFile(place)) || (isWork && readLoop(place).loop?.state.status !== 'active'),
      signal,
      emit,
    }).finally(forgetReadings);
    context.log.traces[request.phase] = called.trace;
    return called;
  });
  if (outcome.kind !== 'login_error') return 'cause' in outcome ? outcome : undefined;
  throw new RalphError(
    `${agent.name} cannot log in (${outcome.cause}). ${agent.loginHint}, then \`omk-ralph run --resume\`.`,
  );
}

export function countFailure(context: RunContext, outcome: IterationOutcome, { kind, cause }: Failure): void {
  // The provider never came back, so trying another phase is pointless.
  context.failures = kind === 'provider_error' ? MAX_FAILURES : context.failures + 1;
  context.log.failure = { outcome, cause, isTimeout: kind === 'timeout' };
}
