import { listSome, oneLine } from '../base/text.ts';
import { type Look, spendIteration } from './limits.ts';
import {
  activate,
  end,
  type FailureClass,
  isLive,
  type Loop,
  type Receipt,
  type StopReason,
} from './loop.ts';
import type { Present } from './observe.ts';
import { keepsPromise } from './promise.ts';
import type { Review } from './review.ts';

const MAX_REPAIRS = 3;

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

export type Verdict =
  | { kind: 'allow' }
  | { kind: 'run_checks' }
  | { kind: 'repair'; problem: string }
  | { kind: 'continue'; steering: string[] }
  | { kind: 'end'; steering: string[] };

export interface Decision {
  loop: Loop;
  verdict: Verdict;
}

export interface Halt {
  stopReason: StopReason;
  reason: string;
}

export interface Facts {
  nowMs: number;
  look?: Look;
  /** The result for the claim that stands now, once `run_checks` has been answered. */
  checks?: CheckResult;
  /** A reason of the driver's own not to begin another iteration. */
  halt?: Halt;
}

/** Decides what happens when the agent stops. */
export function decide({ loop, problem }: Present, facts: Facts): Decision {
  if (!isLive(loop)) return { loop, verdict: { kind: 'allow' } };
  if (problem) return askForRepair(loop, problem);
  if (loop.state.status === 'active') return goOn(loop, facts);
  if (!keepsPromise(loop.state)) return refuse(loop, { kind: 'promise_missing' }, facts);
  if (!hasChecks(loop)) return finish(loop);
  if (!facts.checks) return { loop, verdict: { kind: 'run_checks' } };
  if (facts.checks.kind !== 'passed') return refuse(loop, facts.checks, facts);
  return finish({ ...loop, receipt: facts.checks.receipt });
}

/** Whether the file holds a claim that may stand, which is judged before any limit. */
export function awaitsJudgement({ loop, problem }: Present): boolean {
  return !problem && loop.state.status === 'done' && keepsPromise(loop.state);
}

export function hasChecks({ options }: Loop): boolean {
  return Boolean(options.verify?.length || options.protect?.length);
}

function askForRepair(loop: Loop, problem: string): Decision {
  const repairs = loop.repairs + 1;
  if (repairs < MAX_REPAIRS) return { loop: { ...loop, repairs }, verdict: { kind: 'repair', problem } };
  const reason = `The state file was unusable at ${MAX_REPAIRS} stops in a row (${problem}). A copy is kept beside it.`;
  return { loop: end(loop, 'task_blocked', reason), verdict: { kind: 'allow' } };
}

function goOn(before: Loop, { nowMs, look, halt }: Facts, refusal?: Refusal): Decision {
  const next = halt ? end(before, halt.stopReason, halt.reason) : spendIteration(before, nowMs, look);
  const loop = { ...next, refusal };
  if (isLive(loop))
    return { loop: { ...loop, steering: [] }, verdict: { kind: 'continue', steering: loop.steering } };
  const reason = refusal ? `${loop.state.reason} ${summarise(refusal)}` : loop.state.reason;
  return { loop: { ...loop, state: { ...loop.state, reason } }, verdict: { kind: 'allow' } };
}

export function refuse(loop: Loop, refusal: Refusal, facts: Facts): Decision {
  const failures = { ...loop.failures };
  if (refusal.kind === 'command_failed')
    failures[refusal.failureClass] = (failures[refusal.failureClass] ?? 0) + 1;
  return goOn(activate({ ...loop, failures }, summarise(refusal)), facts, refusal);
}

function finish(before: Loop): Decision {
  const loop = end(before, 'task_complete');
  if (loop.summaryWaived) return { loop, verdict: { kind: 'allow' } };
  return {
    loop: { ...loop, steering: [], state: { ...loop.state, end_prompt_sent: true } },
    verdict: { kind: 'end', steering: before.steering },
  };
}

function summarise(refusal: Refusal): string {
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
