import { plainText } from '../base/text.ts';
import { redact } from '../system/secrets.ts';

export function say(...lines: string[]): void {
  process.stdout.write(shown(lines));
}

/** Like `say`, for what is no part of a command's result. */
export function remark(...lines: string[]): void {
  process.stderr.write(shown(lines));
}

export function example(...commands: string[]): string {
  return `\nExample:\n${commands.map((command) => `  ${command}`).join('\n')}`;
}

/** Tasks and logs are other people's text, so no escape code of theirs reaches the terminal. */
function shown(lines: string[]): string {
  return `${redact(plainText(lines.join('\n')))}\n`;
}
