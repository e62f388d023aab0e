import { oneLine, plainText } from '../../base/text.ts';
import { redact } from '../../system/secrets.ts';
import type { AdfNode } from './adf.ts';

/** A paragraph, and the list below it. All of it is plain text. */
export interface Block {
  text: string;
  items?: string[];
}

export function toAdf(blocks: Block[]): AdfNode & { version: 1 } {
  const paragraph = (text: string): AdfNode => ({ type: 'paragraph', content: [{ type: 'text', text }] });
  const content = tidy(blocks).flatMap(({ text, items }): AdfNode[] => {
    const list = items.map((item) => ({ type: 'listItem', content: [paragraph(item)] }));
    return [paragraph(text), ...(list.length > 0 ? [{ type: 'bulletList', content: list }] : [])];
  });
  return { version: 1, type: 'doc', content };
}

export function toWiki(blocks: Block[]): string {
  // Two backslashes are a line break, so one is written as an entity.
  const asText = (text: string) =>
    text
      .replace(/[[\]{}*_+^~!|#]|\?(?=\?)|(?<!\w)-|-(?!\w)/g, (mark) => `\0${mark}`)
      .replaceAll('\\', '&#92;')
      .replaceAll('\0', '\\');
  return toLines(blocks, '* ', asText);
}

export function toLines(blocks: Block[], bullet = '- ', asText = (text: string) => text): string {
  return tidy(blocks)
    .map(({ text, items }) => [asText(text), ...items.map((item) => bullet + asText(item))].join('\n'))
    .join('\n\n');
}

/** ADF takes no empty text, and a list's heading goes with its list. */
function tidy(blocks: Block[]): Required<Block>[] {
  const clean = (text: string) => oneLine(redact(plainText(text)), 1200);
  return blocks.flatMap((block) => {
    const [text, items] = [clean(block.text), block.items?.map(clean).filter(Boolean)];
    return text === '' || items?.length === 0 ? [] : { text, items: items ?? [] };
  });
}
