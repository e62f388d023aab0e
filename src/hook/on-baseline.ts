import { isLive, reasonOf } from '../loop/loop.ts';
import { note } from '../prompt/template.ts';
import type { BaselineRequest } from '../proof/baseline.ts';
import type { Answer } from './answer.ts';
import { block } from './answer.ts';
import type { HookContext } from './context.ts';
import { ownLoop } from './context.ts';
import { whyHalted } from './goal-notes.ts';
import { onGoalNotCreated } from './on-goal-tool.ts';
import { answerCommand } from './on-prompt.ts';
import type { HookEvent } from './payload.ts';

/**
 * Whether this event is one at which the baseline is taken or waited for. Kimi awaits a prompt and
 * a tool call, so the agent's first change comes after it. By a stop, it has been at work.
 */
export function baselineTiming(event: HookEvent, answer: Answer): BaselineRequest['timing'] | undefined {
  if (
    event.kind === 'stop' ||
    (event.kind === 'tool' && event.name === 'UpdateGoal' && event.input.status !== 'active')
  )
    return 'late';
  const isAwaited =
    event.kind === 'look' ? event.isAtState : ['prompt', 'skill_turn', 'tool'].includes(event.kind);
  return isAwaited && answer.kind !== 'block' ? 'early' : undefined;
}

/** The answer was made before the baseline, which may have blocked the loop. */
export function afterBaseline(context: HookContext, event: HookEvent, answer: Answer): Answer {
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
