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
    case 'blockTaskItem':
      return `[${attrs.state === 'DONE' ? 'x' : ' '}] ${parts.join(type === 'taskItem' ? '' : '\n')}`;
    case 'listItem':
      return parts.join('\n');
    case 'table':
      return tableText(content);
    case 'panel':
      return `[${attribute('panelType') || 'info'}] ${parts.join('\n\n')}`;
    case 'date':
      return new Date(Number(attrs.timestamp)).toJSON()?.slice(0, 10) ?? '';
    case 'media':
    case 'mediaInline':
      return `[${['attachment, not shown', attribute('alt'), attribute('url')].filter(Boolean).join(': ')}]`;
    default: {
      // Mentions, emoji, statuses, cards, and whatever Atlassian adds: their words are kept.
      const card = (attrs.data ?? {}) as Record<string, unknown>;
      const own = ['text', 'shortName', 'url', 'title'].map(attribute).find(Boolean);
      const words = [own ?? [card.name, card.url].filter(Boolean).join(' '), ...parts].filter(Boolean);
      return words.length > 0 || node.content ? words.join('\n\n') : `[${type}, not shown]`;
    }
  }
}

/** A cell that spans rows or columns is repeated in each, so that every row can be read by itself. */
function tableText(rows: AdfNode[]): string {
  const grid = rows.map((): string[] => []);
  for (const [top, { content: cells = [] }] of rows.entries()) {
    let column = 0;
    for (const cell of cells) {
      while (grid[top]?.[column] !== undefined) column++;
      const text = textOf(cell).replaceAll('|', '\\|').replace(/\n+/g, '<br>');
      const span = (name: string) => Math.min(Number(cell.attrs?.[name]) || 1, 100);
      for (const row of grid.slice(top, top + span('rowspan')))
        for (let step = 0; step < span('colspan'); step++) row[column + step] = text;
    }
  }
  return grid.map((row) => `| ${row.join(' | ')} |`).join('\n');
}

/** Only the marks that change the meaning. */
function marked({ text = '', marks = [] }: AdfNode): string {
  return marks.reduce((result, { type, attrs }) => {
    if (type === 'code') return `\`${result}\``;
    if (type === 'subsup') return `${attrs?.type === 'sub' ? '_' : '^'}(${result})`;
    if (type === 'strike') return `~~${result}~~`;
    return type === 'link' && attrs?.href !== text ? `${result} (${attrs?.href})` : result;
  }, text);
}
