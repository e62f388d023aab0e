import { plainText } from '../base/text.ts';
import { redact } from '../system/secrets.ts';

/** Tasks and logs are other people's text, so no escape code of theirs reaches the terminal. */
export function say(...lines: string[]): void {
  process.stdout.write(`${redact(plainText(lines.join('\n')))}\n`);
}

/** Like `say`, for what is no part of a command's result. */
export function remark(...lines: string[]): void {
  process.stderr.write(`${redact(plainText(lines.join('\n')))}\n`);
}

export function example(...commands: string[]): string {
  return `\nExample:\n${commands.map((command) => `  ${command}`).join('\n')}`;
}
