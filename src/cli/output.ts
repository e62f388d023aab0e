import { plainText } from '../loop/text.ts';

export const EXIT = { error: 1, usage: 2 } as const;

/** Tasks and logs are other people's text, so no escape code of theirs reaches the terminal. */
export function say(...lines: string[]): void {
  console.log(plainText(lines.join('\n')));
}

export function example(...commands: string[]): string {
  return `\nExample:\n${commands.map((command) => `  ${command}`).join('\n')}`;
}
