import { clip } from '../base/text.ts';
import { allHeard, MAX_MESSAGE_LENGTH, noneHeard, unheardOf, withHeardMessage } from '../loop/messages.ts';
import { messagesNote } from '../prompt/loop-notes.ts';
import { note } from '../prompt/template.ts';
import { redact } from '../system/secrets.ts';
import { type Answer, block } from './answer.ts';
import { type HookContext, loopKeptHere, ownLoop } from './context.ts';
import { mayBeSubagent } from './subagents.ts';

/** Kimi has asked about all calls of a reply by then, even if its tokens are no longer counted. */
const REPLY_MS = 5000;

/** What the user types in a loop's conversation stays with the task. Over a stopped loop, only if that then goes on. */
export function keepTyped(context: HookContext, typed: string): void {
  const { tx, conversation } = context;
  const [text, loop] = [clip(redact(typed), MAX_MESSAGE_LENGTH), loopKeptHere(context)];
  if (text === '') return;
  if (loop) tx.remember(withHeardMessage(loop, text));
  else if (tx.loop?.state.status === 'blocked' && tx.loop.id === conversation.lastLoopId)
    conversation.answer = text;
  conversation.turn.hasMessage = loop !== undefined;
}

/** A `/btw` question looks like a prompt until its turn starts. */
export function takeBackTyped(context: HookContext): void {
  const { tx, conversation } = context;
  const loop = conversation.turn.hasMessage && loopKeptHere(context);
  conversation.turn.hasMessage = undefined;
  if (!loop) return;
  const messages = loop.messages.slice(0, -1);
  tx.remember({ ...loop, messages, heard: Math.min(loop.heard, messages.length) });
}

/** A refusal is the only answer to a tool call that the model reads. */
export function deliverMessages(context: HookContext): Answer | undefined {
  const { tx, conversation, firedAtMs } = context;
  const loop = ownLoop(context)?.loop;
  if (!loop || unheardOf(loop).length === 0 || mayBeSubagent(context)) return undefined;
  tx.remember(allHeard(loop));
  conversation.turn.delivery = loop.spent && { atMs: firedAtMs, spent: JSON.stringify(loop.spent) };
  return block(`${messagesNote(unheardOf(loop))}\n${note('call-not-run')}`);
}

/**
 * The other calls of that reply were made without the message too, and may hold a claim.
 * No event names a reply, but the next one adds to the tokens.
 */
export function refuseRestOfReply({ tx, conversation, firedAtMs }: HookContext): Answer | undefined {
  const { delivery } = conversation.turn;
  const isSameReply =
    delivery && firedAtMs - delivery.atMs < REPLY_MS && delivery.spent === JSON.stringify(tx.loop?.spent);
  return isSameReply ? block(note('call-not-run')) : undefined;
}

/** Compaction drops what the hook has said, and may drop what the user has. */
export function onCompacted(context: HookContext): void {
  const { conversation, tx } = context;
  const loop = ownLoop(context)?.loop;
  if (loop) tx.remember(noneHeard(loop));
  else if (conversation.lastLoopId) conversation.wasCompacted = true;
}
