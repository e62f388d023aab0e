import { listSome, oneLine } from '../base/text.ts';
import type { Review } from './review.ts';

export type FailureClass =
  'type_error' | 'test_failure' | 'lint_error' | 'build_error' | 'timeout' | 'unknown';

export interface Receipt {
  atMs: number;
  commands: string[];
  /** A digest of the working tree's content, unless the tree was too large to read. */
  tree?: string;
}

export interface CommandFailure {
  kind: 'command_failed';
  command: string;
  /** "exit code 1", "killed by SIGSEGV" or "timed out after 540 s". */
  ending: string;
  failureClass: FailureClass;
  outputTail: string;
  logPath: string;
}

export type CheckFailure = CommandFailure | { kind: 'protected_changed'; changes: string[] };

export type CheckResult = { kind: 'passed'; receipt: Receipt; outputTails: string[] } | CheckFailure;

export type Refusal =
  | { kind: 'promise_missing' }
  | CheckFailure
  | { kind: 'nothing_changed' }
  | { kind: 'not_landed'; cause: 'secrets' | 'commit' | 'conflict' | 'nested' | 'edited'; detail: string }
  | { kind: 'revise'; review: Review }
  | { kind: 'blocker_rejected'; blocker: string; review: Review };

/** Where the agent's latest "done", or in a run its blocker, stands. */
export type Claim =
  | { kind: 'checking'; pid: number; untilMs: number }
  | { kind: 'refused'; refusal: Refusal }
  | { kind: 'proven'; receipt: Receipt };

export function refusalOf({ claim }: { claim?: Claim }): Refusal | undefined {
  return claim?.kind === 'refused' ? claim.refusal : undefined;
}

export function receiptOf({ claim }: { claim?: Claim }): Receipt | undefined {
  return claim?.kind === 'proven' ? claim.receipt : undefined;
}

export function refusalText(refusal: Refusal): string {
  switch (refusal.kind) {
    case 'promise_missing':
      return 'The claim was refused: it lacked the completion promise.';
    case 'nothing_changed':
      return 'The claim was refused: nothing had changed, and no reason was given.';
    case 'not_landed':
      return `The work could not be committed (${refusal.cause}): ${oneLine(refusal.detail, 200)}`;
    case 'revise':
      return `The reviewer asked for changes: ${oneLine(refusal.review.feedback || refusal.review.assessment, 200)}`;
    case 'blocker_rejected':
      return `The reviewer rejected the blocker: ${oneLine(refusal.review.feedback || refusal.review.assessment, 200)}`;
    case 'protected_changed':
      return `The claim was refused: protected files differ: ${listSome(refusal.changes, 3)}.`;
    case 'command_failed':
      return `The claim was refused: \`${oneLine(refusal.command, 100)}\` failed (${refusal.ending}).`;
  }
}
