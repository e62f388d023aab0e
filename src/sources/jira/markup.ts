import { type Block, tidy, toLines } from '../tracker/blocks.ts';
import type { AdfNode } from './adf.ts';

export function toAdf(blocks: Block[]): AdfNode & { version: 1 } {
  const paragraph = (text: string): AdfNode => ({ type: 'paragraph', content: [{ type: 'text', text }] });
  const content = tidy(blocks).flatMap(({ text, link, items }): AdfNode[] => {
    const list = items.map((item) => ({ type: 'listItem', content: [paragraph(item)] }));
    return [paragraph(text + link), ...(list.length > 0 ? [{ type: 'bulletList', content: list }] : [])];
  });
  return { version: 1, type: 'doc', content };
}

export function toWiki(blocks: Block[]): string {
  // Two backslashes are a line break, so one is written as an entity.
  const escapeText = (text: string) =>
    text
      .replace(/[[\]{}*_+^~!|#]|\?(?=\?)|(?<!\w)-|-(?!\w)/g, (mark) => `\0${mark}`)
      .replaceAll('\\', '&#92;')
      .replaceAll('\0', '\\');
  return toLines(blocks, '* ', escapeText);
}
