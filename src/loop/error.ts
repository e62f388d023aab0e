/** A problem that the user can put right. The message names the cause and the next step. */
export class RalphError extends Error {
  readonly code: 'usage' | 'refused' | 'busy' | 'blocked';

  constructor(code: RalphError['code'], message: string) {
    super(message);
    this.code = code;
  }
}
