import { secondsToMilliseconds } from 'date-fns/secondsToMilliseconds';
import { workMark } from '../checkpoint/progress.ts';
import { isCommandRunning } from '../kimi/session-files.ts';
import { end } from '../loop/loop.ts';
import { countCall, judgeSpin, NO_SPIN, spinningText } from '../loop/spinning.ts';
import { note } from '../prompt/template.ts';
import { type Answer, block } from './answer.ts';
import { type HookContext, isHalted, ownLoop, sessionOf } from './context.ts';
import type { EventOf } from './payload.ts';
import { lookAtFiles } from './progress.ts';
import { mayBeSubagent } from './subagents.ts';

/** After the loop's end, this many calls in a turn may still read, and are answered at once. */
export const LATE_CALLS = 20;

/** Warns an agent that spins, or ends its loop. */
export function watchForSpinning(
  context: HookContext,
  { name, input }: EventOf<'tool' | 'look'>,
): Answer | undefined {
  const { conversation, tx } = context;
  const loop = ownLoop(context)?.loop;
  if (!loop || loop.options.max_stagnant_iterations === 0) return undefined;
  // Subagents that work side by side make the same calls.
  const mayRepeat = isCommandAtWork(context) || mayBeSubagent(context);
  conversation.spin = countCall(conversation.spin ?? NO_SPIN, { name, input, mayRepeat });
  if (!conversation.spin.needsLook) return undefined;

  const mark = workMark(
    lookAtFiles(context, loop),
    loop.options.progress_scope,
    conversation.background?.files,
  );
  const { spin, spinning } = judgeSpin(conversation.spin, mark);
  conversation.spin = spinning?.kind === 'stop' ? undefined : spin;
  if (spinning?.kind === 'stop')
    tx.publish(end(loop, 'max_stagnant_iterations_reached', `Stopped, as ${spinningText(spinning)}.`));
  return spinning?.kind === 'warn' ? block(note('spinning', { did: spinning.did })) : undefined;
}

/**
 * A hook cannot end a turn, and Kimi sets no limit to one. So a model that goes on calling refused tools
 * gets each answer twice as late as the last. Returns the wait before this one.
 */
export function delayOfRefusal(context: HookContext): number {
  const { turn } = context.conversation;
  if (!isHalted(context)) return 0;
  turn.lateCalls = (turn.lateCalls ?? 0) + 1;
  if (turn.lateCalls <= LATE_CALLS) return 0;
  return Math.min(
    secondsToMilliseconds(2 ** (turn.lateCalls - LATE_CALLS)),
    context.deadlineMs - context.tx.nowMs,
  );
}

function isCommandAtWork(context: HookContext): boolean {
  const commands = context.conversation.background?.commands.filter(({ isEndless }) => !isEndless) ?? [];
  const session = commands.length > 0 && sessionOf(context);
  return Boolean(session && commands.some((command) => isCommandRunning(session, command)));
}
