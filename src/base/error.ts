/** A problem that the user can put right. The message names the cause and the next step. */
export class RalphError extends Error {
  readonly code: 'usage' | 'refused' | 'busy' | 'blocked';

  constructor(code: RalphError['code'], message: string) {
    super(message);
    this.code = code;
  }
}

/** `what` follows "working here". */
export function busy(pid: number | undefined, what: string): RalphError {
  return new RalphError(
    'busy',
    `A run (pid ${pid}) is already working here ${what}. Wait for it, or end it with \`omk-ralph cancel\`.`,
  );
}
