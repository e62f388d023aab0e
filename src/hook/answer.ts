import type { BackgroundCommand } from '../kimi/session-files.ts';
import type { Question } from '../loop/decide.ts';
import { type NoteCall, note } from '../prompt/template.ts';
import type { HookContext } from './context.ts';

export type Answer = { kind: 'allow' } | { kind: 'block' | 'inform'; text: string };
/** The stop is held until one of the agent's background commands ends, or just to see what they write. */
export type Wait = {
  kind: 'wait';
  session: string;
  commands: BackgroundCommand[];
  untilMs: number;
  isProbe?: boolean;
};
export type Reply = Answer | Question | Wait;

export const ALLOW = { kind: 'allow' } as const;

export function block(text: string): Answer {
  return { kind: 'block', text };
}

/** A refusal that gives way if the agent, having read it, tries again in the same turn. */
export function refuseOnce({ conversation: { turn } }: HookContext, ...call: NoteCall): Answer | undefined {
  const [name] = call;
  if (turn.refused?.includes(name)) return undefined;
  turn.refused = [...(turn.refused ?? []), name];
  return block(note(...call));
}
