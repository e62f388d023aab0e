export const EXIT = { done: 0, error: 1, usage: 2, blocked: 3, limit: 4, interrupted: 130 } as const;

/** A problem that the user can put right. The message names the cause and the next step. */
export class RalphError extends Error {
  readonly exitCode: number = EXIT.error;
}

/** The fault is in what the user typed or saved. */
export class UsageError extends RalphError {
  override readonly exitCode = EXIT.usage;
}

/** No run starts while the andon cord is pulled. */
export class AndonError extends RalphError {
  override readonly exitCode = EXIT.blocked;
}

/** A run has met something that a person must put right before it is resumed. */
export class ResumableError extends RalphError {
  readonly problem: string;
  /** The whole of the next step. */
  readonly remedy: string;

  /** `fix` is a sentence without its full stop. */
  constructor(problem: string, fix: string) {
    const remedy = `${fix}, then run \`omk-ralph run --resume\`.`;
    super(`${problem} ${remedy}`);
    [this.problem, this.remedy] = [problem, remedy];
  }
}

export class InterruptedError extends RalphError {
  override readonly exitCode = EXIT.interrupted;
}

export class BusyError extends RalphError {
  /** `what` follows "working here". */
  constructor(pid: number | undefined, what: string) {
    super(`A run (pid ${pid}) is already working here ${what}. Wait, or end it with \`omk-ralph cancel\`.`);
  }
}
