import { clip } from '../base/text.ts';
import { activate, type Loop, withoutReview } from './loop.ts';

// What the user says to a loop stays with its task.

export const MAX_MESSAGE_LENGTH = 8000;
const SHOWN_MESSAGES = 20;
const LEAST_LENGTH = 400;

export function unheardOf({ messages, heard }: Loop): string[] {
  return messages.slice(heard);
}

export function withMessages(loop: Loop, more: string[]): Loop {
  return { ...withoutReview(loop), messages: [...loop.messages, ...more] };
}

/** Adds a message that the agent reads in its conversation. If earlier ones are unheard, it is given again after them, to keep the order. */
export function withHeardMessage(loop: Loop, text: string): Loop {
  const added = withMessages(loop, [text]);
  return unheardOf(loop).length > 0 ? added : allHeard(added);
}

export function allHeard(loop: Loop): Loop {
  return { ...loop, heard: loop.messages.length };
}

/** A claim that came before a message does not stand. */
export function withoutEarlierClaim(loop: Loop): Loop {
  return loop.state.status === 'done'
    ? { ...activate(loop, 'The user has sent a message since the claim.'), claim: undefined }
    : loop;
}

/** For a prompt. The newest share `length` characters, and a long one leaves the start of each before it. */
export function fitMessages(messages: string[], length: number): string[] {
  let left = length;
  const newestFirst = messages.slice(-SHOWN_MESSAGES).reverse();
  return newestFirst
    .map((text) => {
      const shown = clip(text, Math.max(LEAST_LENGTH, left));
      left -= shown.length;
      return shown;
    })
    .reverse();
}
