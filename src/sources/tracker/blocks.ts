import { oneLine } from '../../base/text.ts';
import { publishable } from '../../system/leaks.ts';

/** A paragraph, and the list below it. All of it is plain text. */
export interface Block {
  text: string;
  /** An address of our own finding, which follows the text and stays live. */
  link?: string;
  items?: string[];
  /** Only for Markdown. The first row is the head. */
  table?: string[][];
}

export function toLines(blocks: Block[], bullet = '- ', escapeText = (text: string) => text): string {
  return tidy(blocks)
    .map(({ text, link, items, table }) =>
      [
        escapeText(text) + link,
        ...items.map((item) => bullet + escapeText(item)),
        ...tableLines(table, escapeText),
      ].join('\n'),
    )
    .join('\n\n');
}

function tableLines([head, ...rows]: string[][], escapeText: (text: string) => string): string[] {
  const line = (cells: string[]) => `| ${cells.join(' | ')} |`;
  return head
    ? ['', line(head), line(head.map(() => '---')), ...rows.map((row) => line(row.map(escapeText)))]
    : [];
}

/** ADF takes no empty text, and a list's heading goes with its list. */
export function tidy(blocks: Block[]): Required<Block>[] {
  const clean = (text: string) => oneLine(publishable(text), 1200);
  return blocks.flatMap((block) => {
    const [text, items] = [clean(block.text), block.items?.map(clean).filter(Boolean)];
    return text === '' || items?.length === 0
      ? []
      : {
          text,
          link: block.link ? ` ${clean(block.link)}` : '',
          items: items ?? [],
          table: block.table?.map((row) => row.map(clean)) ?? [],
        };
  });
}
