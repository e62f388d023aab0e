import { oneLine } from '../base/text.ts';

const SHORTEST = 50;
const LABELS = [
  ['Avoid', /avoid|pitfall|gotcha/i],
  ['Files', /file|path/i],
] as const;

export interface Learning {
  label: 'Discovered' | 'Avoid' | 'Files';
  text: string;
}

/** Reads the state's `learnings`, in any shape that a model gives it. */
export function readLearnings(value: unknown): { kept: Learning[]; dropped: string[] } {
  const all = flatten(value, 'Discovered').slice(0, 40);
  const isEmpty = ({ label, text }: Learning) =>
    label === 'Files' ? /^(none|n\/?a|nothing|-)?\.?$/i.test(text) : text.length < SHORTEST;
  const files = all.filter((it) => it.label === 'Files' && !isEmpty(it)).map(({ text }) => text);
  const kept = all.filter((it) => it.label !== 'Files' && !isEmpty(it));
  return {
    kept: files.length > 0 ? [...kept, { label: 'Files', text: oneLine(files.join(', '), 300) }] : kept,
    dropped: all.filter(isEmpty).map(({ text }) => text),
  };
}

function flatten(value: unknown, label: Learning['label']): Learning[] {
  if (typeof value === 'string') return [{ label, text: oneLine(value, 400) }];
  if (typeof value !== 'object' || value === null) return [];
  return Object.entries(value).flatMap(([key, item]) =>
    flatten(item, LABELS.find(([, pattern]) => pattern.test(key))?.[0] ?? label),
  );
}
