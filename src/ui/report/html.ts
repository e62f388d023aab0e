import { publishable } from '../../system/leaks.ts';

/** Text that is HTML already. Whatever else goes into a page is escaped. */
export class Markup {
  readonly source: string;

  constructor(source: string) {
    this.source = source;
  }
}

export type Content = Markup | string | number | false | null | undefined | Content[];

export function html(parts: TemplateStringsArray, ...values: Content[]): Markup {
  return new Markup(String.raw({ raw: parts }, ...values.map(render)));
}

/** Our own messages put commands in backticks. */
export function withCode(text: string): Content {
  return publishable(text)
    .split(/`([^`]+)`/)
    .map((part, index) => (index % 2 ? html`<code>${part}</code>` : part));
}

function render(value: Content): string {
  if (value instanceof Markup) return value.source;
  if (Array.isArray(value)) return value.map(render).join('');
  if (value === false || value === null || value === undefined) return '';
  const text = publishable(String(value));
  return text.replace(/[&<>"']/g, (char) => `&#${char.charCodeAt(0)};`);
}
