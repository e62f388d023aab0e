import { noticesOf } from '../checkpoint/notices.ts';
import { isEditorSession } from '../kimi/session-files.ts';
import type { Loop } from '../loop/loop.ts';
import { ANNOUNCEMENT_FIELD } from '../loop/state.ts';
import { announcement, type Surface } from '../prompt/announcement.ts';
import type { Reply } from './answer.ts';
import { type HookContext, isPrint, ownLoop, sessionOf } from './context.ts';
import type { HookEvent } from './payload.ts';
import { mayBeSubagent } from './subagents.ts';

// The user sees a hook's words only in answer to a prompt, and a slash command is none. Otherwise the agent
// has to pass the announcement on: from the state file, which the skill has it read, or else from continue.md.

/** Adds the announcement where this event can carry it. */
export function announceAt<T extends Reply>(context: HookContext, event: HookEvent, answer: T): T {
  const own = ownLoop(context);
  if (!own) return answer;
  const { loop, problem } = own;
  if (
    event.kind === 'look' &&
    event.isAtState &&
    answer.kind === 'allow' &&
    !problem &&
    !mayBeSubagent(context)
  ) {
    const text = takeAnnouncement(context, loop);
    if (text) context.tx.publish({ ...loop, state: { [ANNOUNCEMENT_FIELD]: text, ...loop.state } });
  }
  if (answer.kind !== 'inform' || context.conversation.turn.origin.kind !== 'ours') return answer;
  const text = takeAnnouncement(context, loop);
  return text ? { ...answer, text: `${text}\n\n${answer.text}` } : answer;
}

/** Gives it only once. */
export function takeAnnouncement(context: HookContext, loop: Loop): string | undefined {
  if (context.conversation.announcedLoopId === loop.id) return undefined;
  context.conversation.announcedLoopId = loop.id;
  return announcement(loop, surfaceOf(context), noticesOf(context.tx.place, loop.id));
}

function surfaceOf(context: HookContext): Surface {
  if (context.host === 'kimi-cli') return 'terminal';
  const session = sessionOf(context);
  if (session && isEditorSession(session)) return 'editor';
  return isPrint(context) ? 'print' : 'terminal';
}
