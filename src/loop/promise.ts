import type { State } from './state.ts';

/** Only `reason` and `evidence` count: `completion_promise` always holds the promise, and the task may. */
export function keepsPromise({ reason, evidence, completion_promise }: State): boolean {
  return [reason, ...evidence].some((text) => holdsPhrase(text, completion_promise));
}

/** Whether `phrase` is in the text, and not as part of a longer word. */
export function holdsPhrase(text: string, phrase: string): boolean {
  for (let start = text.indexOf(phrase); start !== -1; start = text.indexOf(phrase, start + 1)) {
    if (standsAlone(text, start, phrase)) return true;
  }
  return false;
}

function standsAlone(text: string, start: number, phrase: string): boolean {
  return !joinsAt(text, start) && !joinsAt(text, start + phrase.length);
}

/** Whether one word runs across this position. Chinese or Japanese beside a Latin word does not lengthen it. */
function joinsAt(text: string, index: number): boolean {
  const before = [...text.slice(Math.max(0, index - 2), index)].at(-1) ?? '';
  const after = [...text.slice(index, index + 2)][0] ?? '';
  const isWord = (character: string) => /[\p{L}\p{N}\p{M}_]/u.test(character);
  const isUnspaced = (character: string) => /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}]/u.test(character);
  return isWord(before) && isWord(after) && isUnspaced(before) === isUnspaced(after);
}

/** People are not shown it. A longer word that holds it stays whole. */
export function withoutPromise(text: string, promise: string | null): string {
  if (!promise) return text.trim();
  return text.replaceAll(promise, (found, start) => (standsAlone(text, start, found) ? '' : found)).trim();
}
