import type { Loop } from './loop.ts';

/** What the user has said to a loop since it began. It stays with the task. */
export interface Messages {
  /** Newest last. */
  messages: string[];
  /** How many of them the agent at work has been given. */
  heard: number;
}

export const MAX_MESSAGE_LENGTH = 8000;

export function unheardOf({ messages, heard }: Messages): string[] {
  return messages.slice(heard);
}

export function withMessages(loop: Loop, more: string[]): Loop {
  return { ...loop, messages: [...loop.messages, ...more] };
}

/** For words that the agent reads in its conversation. Behind unheard ones they are given again, as the later word. */
export function withHeardMessage(loop: Loop, text: string): Loop {
  const added = withMessages(loop, [text]);
  return unheardOf(loop).length > 0 ? added : allHeard(added);
}

export function allHeard(loop: Loop): Loop {
  return { ...loop, heard: loop.messages.length };
}

/** For an agent that is new to the task, or whose context has been compacted. */
export function noneHeard(loop: Loop): Loop {
  return { ...loop, heard: 0 };
}

/** The newest that fit in `length` characters, and at least one. */
export function newestMessages(messages: string[], length: number): string[] {
  let left = length;
  const cut = messages.findLastIndex((text) => {
    left -= text.length;
    return left < 0;
  });
  return messages.slice(Math.min(cut + 1, messages.length - 1));
}
