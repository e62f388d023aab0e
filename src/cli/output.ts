import { plainText } from '../base/text.ts';
import { redact } from '../system/secrets.ts';
import { jsonLine } from '../ui/json-text.ts';

export function say(...lines: string[]): void {
  process.stdout.write(printable(lines));
}

/** Like `say`, for what is no part of a command's result. */
export function remark(...lines: string[]): void {
  process.stderr.write(printable(lines));
}

/** Prints a command's result: as JSON with --json, and else as `text`. */
export function show(asJson: boolean | undefined, result: unknown, text: string): void {
  if (asJson) process.stdout.write(jsonLine(result, 2));
  else say(text);
}

export function example(...commands: string[]): string {
  return `\nExample:\n${commands.map((command) => `  ${command}`).join('\n')}`;
}

/** Tasks and logs are other people's text, so no escape code of theirs reaches the terminal. */
function printable(lines: string[]): string {
  return `${redact(plainText(lines.join('\n')))}\n`;
}
