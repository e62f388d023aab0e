import { unenforceableBudgetText } from '../control/terms.ts';
import { logEnds, readSpent } from '../kimi/session-files.ts';
import type { Halt } from '../loop/halt.ts';
import { type Loop, withSpent } from '../loop/loop.ts';
import { addSpent, budgetHalt, hasBudget } from '../loop/usage.ts';
import { type HookContext, ownLoop, sessionOf } from './context.ts';

/** Adds to the loop what its conversation has spent since the last event. */
export function readMeter({ conversation: { meter, session }, tx }: HookContext): void {
  const { loop } = tx;
  const spent = meter && session && loop?.id === meter.loopId && readSpent(session, meter.offsets);
  if (!spent) return;
  meter.spent = addSpent(meter.spent, spent);
  tx.remember(withSpent(loop, spent));
}

/** Only what is spent while the conversation has the loop counts. */
export function switchMeter(context: HookContext): void {
  const { conversation } = context;
  const loop = ownLoop(context)?.loop;
  if (!loop) conversation.meter = undefined;
  else if (conversation.meter?.loopId !== loop.id) {
    const session = sessionOf(context);
    conversation.meter = {
      loopId: loop.id,
      iteration: loop.state.iteration,
      offsets: session ? logEnds(session) : {},
    };
  }
}

/** A budget that cannot be held ends the loop too: there are no session files, or a whole iteration shows no tokens. */
export function overBudget(
  context: HookContext,
  { options, state, spent, spentOfBudget }: Loop,
): Halt | undefined {
  if (!hasBudget(options)) return undefined;
  const isSilent = !spent && state.iteration > (context.conversation.meter?.iteration ?? Infinity);
  if (sessionOf(context) && !isSilent) return budgetHalt(options, spentOfBudget);
  return { stopReason: 'task_blocked', reason: unenforceableBudgetText('This Kimi') };
}
