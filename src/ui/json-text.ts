import { redact } from '../system/secrets.ts';

/** JSON.stringify leaves the control characters from U+007F on as they are, and some terminals obey them. */
export function jsonLine(value: unknown, indent?: number): string {
  const json = JSON.stringify(value, null, indent);
  return `${redact(json).replace(/[\x7f-\x9f]/g, (char) => `\\u00${char.charCodeAt(0).toString(16)}`)}\n`;
}
