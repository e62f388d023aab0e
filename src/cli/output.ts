import { plainText } from '../base/text.ts';
import { redact } from '../system/secrets.ts';

/** Tasks and logs are other people's text, so no escape code of theirs reaches the terminal. */
export function say(...lines: string[]): void {
  console.log(redact(plainText(lines.join('\n'))));
}

export function example(...commands: string[]): string {
  return `\nExample:\n${commands.map((command) => `  ${command}`).join('\n')}`;
}
