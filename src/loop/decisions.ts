import { oneLine } from '../base/text.ts';
import { asText, type State } from './state.ts';

const KEPT = 100;

/** A choice that the agent made where the task was ambiguous. */
export interface Choice {
  text: string;
  /** From 0 to 100, if the agent gave one. */
  confidence: number | null;
}

/** The fields of a loop that hold its choices. */
type Deciding = { state: State; decisions?: Choice[] };

/** Those in the state file that the history does not have yet. */
export function newDecisions({ state, decisions = [] }: Deciding): Choice[] {
  const read = [state.decisions].flat().slice(-KEPT).map(readChoice);
  const isNew = ({ text }: Choice, index: number) =>
    text !== '' && ![...decisions, ...read.slice(0, index)].some((old) => old.text === text);
  return read.filter(isNew);
}

/** The agent may overwrite the list, so the record keeps all of the loop's. */
export function withDecisions<Loop extends Deciding>(loop: Loop): Loop {
  const fresh = newDecisions(loop);
  return fresh.length > 0 ? { ...loop, decisions: [...(loop.decisions ?? []), ...fresh].slice(-KEPT) } : loop;
}

export function decisionText({ text, confidence }: Choice): string {
  return confidence === null ? text : `${text} (confidence ${confidence})`;
}

/** Models name the fields as they like, so all but the score is taken as the text. */
function readChoice(value: unknown): Choice {
  const fields = typeof value === 'object' ? Object.entries(value ?? {}) : [['', value ?? ''] as const];
  const score = fields.find(([key]) => /confidence|score/i.test(key));
  const written = asText(score?.[1] ?? null);
  const number = Number.parseFloat(written);
  const isScored = number >= 0 && number <= 100;
  // JSON has no difference between 1 and 1.0, and nobody acts on a choice that they give 1 in 100.
  const isFraction = number <= 1 && !written.includes('%');
  const words = fields
    .filter((field) => !(isScored && field === score) && field[1] !== '')
    .map(([key, item]) => (typeof item === 'string' ? item : `${key} ${JSON.stringify(item)}`));
  return {
    text: oneLine(words.join('; '), 400),
    confidence: isScored ? Math.round(isFraction ? number * 100 : number) : null,
  };
}
