import type { Loop } from '../loop/loop.ts';

const KEPT_LENGTH = 16_000;

/** Adds what the user has just said to what every later prompt holds. The oldest makes room. */
export function keepMessages(loop: Loop, more: string[] = []): Loop {
  if (!loop.run) return loop;
  const messages = [...loop.run.messages, ...loop.steering, ...more];
  while (messages.length > 1 && messages.join('').length > KEPT_LENGTH) messages.shift();
  return { ...loop, steering: [], run: { ...loop.run, messages } };
}
