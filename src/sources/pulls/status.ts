import type { Item } from '../../store/ledger.ts';
import type { ParkedItem } from '../../store/parked-file.ts';
import { toMarkdown } from '../github/markdown.ts';

const SHOWN = 20;

/**
 * What a pull request says of the `rest` of its group. A tracker does not list a ticket that is blocked,
 * so its line in the `old` status stays until it has a pull request.
 */
export function statusText(
  rest: Item[],
  parked: ParkedItem[],
  tickets?: { old: string; isSettled(id: string): boolean },
): string {
  const reasons = new Map(parked.map(({ id, reason }) => [id, reason]));
  const block = (text: string, items: Item[]) => {
    const lines = items
      .slice(0, SHOWN)
      .map(({ id, title }) => [`${id}: ${title}`, reasons.get(id) ?? []].flat().join('. '));
    return { text, items: items.length > SHOWN ? [...lines, `and ${items.length - SHOWN} more`] : lines };
  };
  const known = toMarkdown([
    block(
      'Parked, and not in here:',
      rest.filter(({ id }) => reasons.has(id)),
    ),
    block(
      'Still to come:',
      rest.filter(({ id }) => !reasons.has(id)),
    ),
  ]);
  const unlisted = [...(tickets?.old.matchAll(/^- (\S+): .*/gm) ?? [])].flatMap(([line, id = '']) =>
    tickets?.isSettled(id) || rest.some((it) => it.id === id) ? [] : line,
  );
  return [known, unlisted.length > 0 && ['Not in here yet:', ...unlisted].join('\n')]
    .filter(Boolean)
    .join('\n\n');
}
