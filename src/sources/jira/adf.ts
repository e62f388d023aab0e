/** A node of the Atlassian Document Format, in which Cloud keeps rich text. */
export interface AdfNode {
  type: string;
  text?: string;
  attrs?: Record<string, unknown>;
  marks?: { type: string; attrs?: Record<string, unknown> }[];
  content?: AdfNode[];
}

/** Cloud's ADF as Markdown-like text. Data Center's wiki markup is text already. */
export function readBody(body: AdfNode | string | null | undefined): string {
  return (typeof body === 'string' ? body : body ? textOf(body) : '').trim();
}

function textOf(node: AdfNode): string {
  const { type, attrs = {}, content = [] } = node;
  const parts = content.map(textOf);
  const attribute = (name: string) => String(attrs[name] ?? '');
  const list = (marker: (index: number) => string) =>
    parts.map((part, index) => marker(index) + part.replaceAll('\n', '\n  ')).join('\n');
  switch (type) {
    case 'text':
      return marked(node);
    case 'hardBreak':
      return '\n';
    case 'rule':
      return '---';
    case 'paragraph':
    case 'caption':
    case 'decisionItem':
      return parts.join('');
    case 'heading':
      return `${'#'.repeat(Math.min(Number(attrs.level) || 1, 6))} ${parts.join('')}`;
    case 'codeBlock':
      return `\`\`\`${attribute('language')}\n${parts.join('')}\n\`\`\``;
    case 'blockquote':
      return parts.join('\n\n').replace(/^/gm, '> ');
    case 'bulletList':
    case 'decisionList':
    case 'taskList':
      return list(() => '- ');
    case 'orderedList':
      return list((index) => `${Number(attrs.order ?? 1) + index}. `);
    case 'taskItem':
      return `[${attrs.state === 'DONE' ? 'x' : ' '}] ${parts.join('')}`;
    case 'listItem':
    case 'table':
      return parts.join('\n');
    case 'tableRow':
      return `| ${parts.map((cell) => cell.replace(/\n+/g, ' ')).join(' | ')} |`;
    case 'date':
      return new Date(Number(attrs.timestamp)).toJSON()?.slice(0, 10) ?? '';
    case 'media':
    case 'mediaInline':
      return `[attachment, not shown${attrs.alt ? `: ${attribute('alt')}` : ''}]`;
    default: {
      // Mentions, emoji, statuses, cards, panels, and whatever Atlassian adds: their words are kept.
      const own = ['text', 'shortName', 'url', 'title'].map(attribute).find(Boolean);
      return [own, ...parts].filter(Boolean).join('\n\n');
    }
  }
}

/** Only the marks that change the meaning. */
function marked({ text = '', marks = [] }: AdfNode): string {
  return marks.reduce((result, { type, attrs }) => {
    if (type === 'code') return `\`${result}\``;
    if (type === 'strike') return `~~${result}~~`;
    return type === 'link' && attrs?.href !== text ? `${result} (${attrs?.href})` : result;
  }, text);
}
