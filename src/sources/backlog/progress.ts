import { lightFormat } from 'date-fns/lightFormat';
import MiniSearch from 'minisearch';
import { decodeText, withAppended } from '../../base/encoding.ts';
import { oneLine } from '../../base/text.ts';
import type { Learning } from '../../loop/learnings.ts';
import { publishable } from '../../system/leaks.ts';

const SEARCHED = 2000;
const SHOWN = 5;
const FEW = 20;
const COMMON =
  /^(the|and|for|that|this|with|from|are|was|not|but|has|have|can|its|all|when|then|into|should|must|use|will|which)$/i;

export function withEntry(progress: Buffer | undefined, heading: string, learnings: Learning[]): Buffer {
  const lines = [
    `## ${lightFormat(new Date(), 'yyyy-MM-dd')} ${oneLine(heading, 200)}`,
    ...learnings.map(({ label, text }) => `- ${label}: ${text}`),
  ].map(publishable);
  return withAppended(progress, decodeText(progress) === '' ? lines : ['', ...lines]);
}

/** The bullet points of progress.txt: all while they are few, and then those that have most to do with `query`. */
export function relevantLearnings(progress: Buffer | undefined, query: string): string[] {
  const bullets = decodeText(progress).match(/(?<=^\s*[-*] ).*\S/gm) ?? [];
  const lines = [...new Set(bullets.slice(-SEARCHED))];
  if (lines.length <= FEW) return lines.map((line) => oneLine(line, 400));
  const index = new MiniSearch({
    fields: ['text'],
    processTerm: (term) => (term.length > 2 && !COMMON.test(term) ? term.toLowerCase() : null),
  });
  index.addAll(lines.map((line, id) => ({ id, text: line.replace(/^\w+: /, '') })));
  const found = index.search(query.slice(0, 4000), { prefix: (term) => term.length > 4 });
  return found.slice(0, SHOWN).map(({ id }) => oneLine(lines[id] ?? '', 400));
}
