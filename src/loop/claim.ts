import { listSome, oneLine } from '../base/text.ts';
import type { Assurance } from './assurance.ts';
import { type CheckRun, type CommandFailure, failureText } from './check-run.ts';
import { objectionOf, type Review } from './review.ts';
import { type Shortfall, shortfallText } from './shortfall.ts';
import type { Spent } from './usage.ts';

export interface Receipt extends Partial<Assurance> {
  atMs: number;
  commands: string[];
  /** A digest of the working tree's content, unless the tree was too large to read. */
  tree?: string;
}

export type CheckFailure =
  | CommandFailure
  | { kind: 'protected_changed'; changes: string[] }
  /** The checks pass, and may no longer be the user's. `failure` is that of the tests as they were. */
  | { kind: 'doubtful'; doubts: string[]; failure?: CommandFailure };

export interface PassedChecks {
  kind: 'passed';
  receipt: Receipt;
  runs: CheckRun[];
  /** Such as "test/add.js (changed)". */
  changedTests: string[];
  shortfalls: Shortfall[];
}

export type CheckResult = PassedChecks | CheckFailure;

/** Why work cannot be committed as it stands, in a few words. */
const LANDING_FAULTS = {
  secrets: 'secrets',
  commit: 'commit',
  push: 'the pre-push hook',
  conflict: 'conflict',
  markers: 'conflict markers',
  edited: 'the story was edited',
  nested: 'another repository',
  names: 'names that are not UTF-8',
  ignored: 'ignored files',
  undone: 'changes were undone',
};

export type LandingFault = keyof typeof LANDING_FAULTS;

export type Refusal =
  | { kind: 'promise_missing' }
  | CheckFailure
  | { kind: 'nothing_changed' }
  | { kind: 'unheard' }
  | { kind: 'unshown'; shortfalls: Shortfall[] }
  | { kind: 'not_landed'; cause: LandingFault; detail: string }
  | { kind: 'revise'; review: Review }
  | { kind: 'blocker_rejected'; blocker: string; review: Review };

/** A conversation's claim that has passed its checks. A process of its own reviews it, and may outlast a hook. */
export interface ClaimInReview {
  kind: 'reviewing';
  checks?: PassedChecks;
  sinceMs: number;
  /** Once it has taken the claim. */
  reviewer?: { pid: number; started?: string };
  /** A digest of the files that it was given. */
  tree?: string;
  /** One of these, once it has ended. */
  review?: Review;
  whyUnreviewed?: string;
  /** For the history. */
  spent?: Spent;
  trace?: { conversation?: string; prompt?: string; output?: string };
}

export function claimInReview(loop: { claim?: Claim } | undefined): ClaimInReview | undefined {
  return loop?.claim?.kind === 'reviewing' ? loop.claim : undefined;
}

export function isReviewUnderWay(loop: { claim?: Claim } | undefined): boolean {
  const claim = claimInReview(loop);
  return claim !== undefined && !claim.review && !claim.whyUnreviewed;
}

/** Where the agent's latest "done", or in a run its blocker, stands. */
export type Claim =
  | { kind: 'checking'; pid: number; untilMs: number }
  | ClaimInReview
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
    case 'unheard':
      return "The claim was sent back: the agent had not yet been given a message of the user's.";
    case 'unshown':
      return `The claim was sent back once: ${refusal.shortfalls.map(shortfallText).join(', and ')}.`;
    case 'not_landed':
      return `The work could not be committed (${LANDING_FAULTS[refusal.cause]}): ${oneLine(refusal.detail, 200)}`;
    case 'revise':
      return `The reviewer asked for changes: ${oneLine(objectionOf(refusal.review), 200)}`;
    case 'blocker_rejected':
      return `The reviewer rejected the blocker: ${oneLine(objectionOf(refusal.review), 200)}`;
    case 'protected_changed':
      return `The claim was refused: protected files differ: ${listSome(refusal.changes, 3)}.`;
    case 'doubtful':
      return `The claim was refused as doubtful. ${oneLine(refusal.doubts.join(' '), 600)}`;
    case 'command_failed':
      return `The claim was refused: ${failureText(refusal)}.`;
  }
}
