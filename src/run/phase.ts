import { existsSync } from 'node:fs';
import { type AgentCall, type CallOutcome, callAgent } from '../agent/call.ts';
import type { Attempt } from '../agent/retry.ts';
import { describeRefusal } from '../agent/team.ts';
import { ResumableError, UsageError } from '../base/error.ts';
import { unenforceableBudgetText } from '../control/terms.ts';
import type { Halt } from '../loop/halt.ts';
import type { IterationOutcome, PhaseName } from '../loop/history.ts';
import { timeLeftMs } from '../loop/limits.ts';
import { withSpent } from '../loop/loop.ts';
import { addSpent, budgetHalt, hasBudget, type Spent } from '../loop/usage.ts';
import { stopFile } from '../store/place.ts';
import { loadRecord } from '../store/record-file.ts';
import { readLoop, transact } from '../store/transaction.ts';
import { attempt } from '../system/files.ts';
import { MAX_FAILURES, type RunContext } from './context.ts';

/** A call of the agent that did not end well. */
type Failure = Extract<Attempt, { cause: string }>;

type PhaseCall = Pick<AgentCall, 'place' | 'prompt' | 'reportFile' | 'messages' | 'filesMark'> & {
  phase: 'work' | 'review';
};

export function beginPhase(context: RunContext, phase: PhaseName): void {
  context.log.phases.push({ phase, atMs: Date.now() });
  const { iteration, max_iterations } = context.guard.own().loop.state;
  context.emit({ type: 'phase_started', iteration, max_iterations, phase });
}

/** Calls the agent on the loop's terms, for as long as the loop is this run's. */
export async function callInPhase(context: RunContext, request: PhaseCall): Promise<CallOutcome> {
  const { place, team, options, guard, emit } = context;
  const { loop } = guard.own();
  const isWork = request.phase === 'work';
  const role = isWork ? team.worker : team.reviewer;
  const { agent } = role;
  const outcome = await guard.watch(async (signal) => {
    const called = await callAgent(role, {
      ...options,
      ...request,
      // Files that are unknown count as changed, so nothing is taken for spinning.
      ...(loop.options.max_stagnant_iterations === 0 && { filesMark: async () => undefined }),
      name: `${loop.state.iteration}-${request.phase}`,
      deny: loop.options.deny,
      // A claim is judged before any limit, so the time limit ends a wait for a review, but not the review.
      deadlineMs: isWork ? Date.now() + timeLeftMs(loop, Date.now()) : undefined,
      mustYield: () =>
        existsSync(stopFile(place)) ||
        timeLeftMs(loop, Date.now()) <= 0 ||
        (isWork && readLoop(place).loop?.state.status !== 'active'),
      onUsage: (spent) => noteSpent(context, loop.id, spent),
      isSpent: () => overBudget(context) !== undefined,
      signal,
      emit,
    });
    context.log.traces[request.phase] = called.trace;
    return called;
  });
  if (outcome.kind === 'login_error' || outcome.kind === 'fatal') {
    const { problem, remedy } = describeRefusal(agent, outcome);
    throw new ResumableError(problem, remedy);
  }
  if (outcome.kind === 'finished' && !context.log.spent && hasBudget(loop.options))
    throw new UsageError(unenforceableBudgetText(agent.name));
  if (outcome.kind === 'at_limit' && !isWork) context.log.isReviewCutOff = true;
  return outcome;
}

export function overBudget({ assignment, place }: RunContext): Halt | undefined {
  if (assignment) return assignment.budget.halt();
  const record = attempt(() => loadRecord(place));
  return record && budgetHalt(record.options, record.spentOfBudget);
}

/** At once, so that `status` shows it, and a crash loses none. */
function noteSpent({ place, log, assignment }: RunContext, loopId: string, spent: Spent): void {
  log.spent = addSpent(log.spent, spent);
  attempt(() => assignment?.budget.add(spent));
  // This is called from a timer, where a full disk must not end the process.
  transact(
    place,
    ({ record, remember }) => record?.id === loopId && remember(withSpent(record, spent)),
  ).catch(() => {});
}

export function countFailure(context: RunContext, outcome: IterationOutcome, { kind, cause }: Failure): void {
  // The provider never came back, so trying another phase is pointless.
  context.failures = kind === 'provider_error' ? MAX_FAILURES : context.failures + 1;
  context.log.failure = { outcome, cause, kind };
}
