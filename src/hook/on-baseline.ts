import { LOOP_TOOLS } from '../../hooks/rules.ts';
import { isLive, reasonOf } from '../loop/loop.ts';
import { note } from '../prompt/template.ts';
import type { BaselineRequest } from '../proof/baseline.ts';
import { type Answer, block, type Reply } from './answer.ts';
import { type HookContext, isPrint, ownLoop } from './context.ts';
import { whyHalted } from './goal-notes.ts';
import { onGoalNotCreated } from './on-goal-tool.ts';
import { answerCommand } from './on-prompt.ts';
import type { HookEvent } from './payload.ts';

/** `postponed`: the loop gets its first checkpoint, and is announced without what the baseline shows. */
export type BaselineTiming = BaselineRequest['timing'] | 'postponed';

/**
 * Whether this event is one at which the baseline is taken or waited for. Kimi awaits a tool call, so the
 * agent's first change comes after it. By a stop, it has been at work. Kimi's dialog about the goal must
 * come while the user is there, so nothing before it waits: not a prompt in the terminal, nor a goal's call.
 */
export function baselineTiming(
  context: HookContext,
  event: HookEvent,
  answer: Reply,
): BaselineTiming | undefined {
  const isClose = event.kind === 'tool' && event.name === 'UpdateGoal' && event.input.status !== 'active';
  if (event.kind === 'stop' || isClose) return 'late';
  if (answer.kind === 'block') return undefined;
  const isBeforeDialog =
    event.kind === 'prompt' || (event.kind === 'tool' && new RegExp(LOOP_TOOLS).test(event.name));
  if (isBeforeDialog) return context.host === 'kimi-cli' || isPrint(context) ? 'early' : 'postponed';
  // Kimi does not wait for the start of a turn.
  const isDue =
    event.kind === 'look' ? event.isAtState : ['tool', 'skill_turn', 'user_turn'].includes(event.kind);
  return isDue ? 'early' : undefined;
}

/** The answer was made before the baseline, which may have blocked the loop. */
export function vetBaseline(context: HookContext, event: HookEvent, answer: Answer): Answer {
  const { loop } = context.tx;
  if (answer.kind === 'block' || ownLoop(context)) return answer;
  if (event.kind === 'tool') {
    // Refused, the call creates nothing.
    if (event.name === 'CreateGoal')
      onGoalNotCreated(context, { kind: 'goal_not_created', callId: event.callId, why: 'other' });
    return block(note('halted', { why: whyHalted(context), close: '' }));
  }
  return loop && !isLive(loop) && event.kind !== 'look'
    ? answerCommand(context, event.kind === 'prompt', reasonOf(loop))
    : answer;
}
