import { clip } from '../base/text.ts';
import { isUnfinished, type Loop } from '../loop/loop.ts';
import {
  allHeard,
  MAX_MESSAGE_LENGTH,
  unheardOf,
  withHeardMessage,
  withoutEarlierClaim,
} from '../loop/messages.ts';
import { messagesNote } from '../prompt/loop-notes.ts';
import { note } from '../prompt/template.ts';
import { redact } from '../system/secrets.ts';
import { type Answer, block } from './answer.ts';
import { type HookContext, loopKeptHere, ownLoop } from './context.ts';
import { mayBeSubagent } from './subagents.ts';

/** Kimi has asked about all calls of a reply by then, even if its tokens are no longer counted. */
const REPLY_MS = 5000;

/** By then the user has moved on from a loop that has stopped. */
const PROMPTS_AFTER_STOP = 5;

/** What the user types in a loop's conversation stays with the task. */
export function recordUserMessage(context: HookContext, typed: string): void {
  const { tx, conversation } = context;
  const loop = loopSpokenTo(context);
  if (!loop || typed === '') return;
  conversation.promptsAway = ownLoop(context) ? 0 : (conversation.promptsAway ?? 0) + 1;
  if (conversation.promptsAway > PROMPTS_AFTER_STOP) return;
  if (loop.messages.length === 0) conversation.toldLoopId = loop.id;
  conversation.turn.hasMessage = true;
  tx.remember(withHeardMessage(loop, clip(redact(typed), MAX_MESSAGE_LENGTH)));
}

/** A `/btw` question looks like a prompt until its turn starts. */
export function retractUserMessage(context: HookContext): void {
  const { tx, conversation } = context;
  const loop = conversation.turn.hasMessage && loopSpokenTo(context);
  conversation.turn.hasMessage = undefined;
  if (!loop) return;
  const messages = loop.messages.slice(0, -1);
  tx.remember({ ...loop, messages, heard: Math.min(loop.heard, messages.length) });
}

/** The loop that is here, or the last that was, unless it is over for good or has gone elsewhere. */
function loopSpokenTo(context: HookContext): Loop | undefined {
  const { loop } = context.tx;
  if (!loop || 'owner' in loop.stage) return loopKeptHere(context);
  return loop.id === context.conversation.lastLoopId && isUnfinished(loop) ? loop : undefined;
}

/** The agent is being given all of the loop's messages. */
export function markTold({ tx, conversation }: HookContext, loop: Loop): void {
  conversation.toldLoopId = loop.id;
  tx.remember(allHeard(loop));
}

/** A refusal is the only answer to a tool call that the model reads. */
export function deliverMessages(context: HookContext): Answer | undefined {
  const { tx, conversation, firedAtMs } = context;
  const own = ownLoop(context);
  if (!own) return undefined;
  const { loop } = own;
  const due = conversation.toldLoopId === loop.id ? unheardOf(loop) : loop.messages;
  if (due.length === 0 || mayBeSubagent(context)) return undefined;
  const told = unheardOf(loop).length > 0 && !own.problem ? withoutEarlierClaim(loop) : loop;
  if (told !== loop) tx.publish(told);
  markTold(context, told);
  conversation.turn.delivery = loop.spent && { atMs: firedAtMs, spent: JSON.stringify(loop.spent) };
  return block(
    [messagesNote(due), note('call-not-run'), told !== loop && note('claim-set-aside')]
      .filter(Boolean)
      .join('\n'),
  );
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
