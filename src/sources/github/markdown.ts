import { clip, inert } from '../../base/text.ts';
import { type Block, toLines } from '../tracker/blocks.ts';

/** Leaves room for our own last lines, below GitHub's 65,536 characters. */
const LONGEST = 60_000;

/** Others' words stay words: no markup, mention, closing keyword or command. */
export function toMarkdown(blocks: Block[]): string {
  const escapeText = (text: string) => inert(text).replace(/[\\`*_[\]<>&~|]|^[#+-]/g, '\\$&');
  return clip(toLines(blocks, '- ', escapeText), LONGEST);
}
