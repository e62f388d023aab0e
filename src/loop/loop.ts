import type { Refusal } from './decide.ts';
import type { Choice } from './decisions.ts';
import { withoutOptions } from './invocation.ts';
import type { Options } from './options.ts';
import { holdsPromise } from './promise.ts';
import type { Review } from './review.ts';
import { type State, UNLIMITED, withoutOutcome } from './state.ts';

export const STOP_REASONS = [
  'task_complete',
  'task_blocked',
  'cancelled',
  'max_iterations_reached',
  'max_stagnant_iterations_reached',
  'max_time_reached',
  'max_consecutive_failures_reached',
  'stop_file_detected',
] as const;
export type StopReason = (typeof STOP_REASONS)[number];

export type FailureClass =
  'type_error' | 'test_failure' | 'lint_error' | 'build_error' | 'timeout' | 'unknown';

/** A Kimi conversation or a run, and the process that hosts it where that is known. */
export interface Owner {
  id: string;
  pid?: number;
  isRun?: boolean;
}

/** How `omk-ralph run` drives a loop. */
export interface RunOptions {
  review: boolean;
  sources: string[];
  idleTimeout: string;
  hardTimeout: string;
  model?: string;
  reviewModel?: string;
  agentCommand?: string;
  acp?: string;
}

export interface Run {
  options: RunOptions;
  /** All that the user has said since the start, newest last: a fresh context remembers nothing. */
  messages: string[];
  /** What the last work phase left, beyond the state file. */
  summary?: string;
  failure?: string;
  /** The last review that sent a claim back. */
  revise?: Review;
  refusedClaims?: number;
}

export type Phase =
  | { kind: 'waiting' }
  | { kind: 'running'; owner: Owner }
  | { kind: 'paused'; owner: Owner; cause: string }
  | { kind: 'ended'; stopReason: StopReason };

export interface Receipt {
  atMs: number;
  commands: string[];
  /** A digest of the working tree's content, unless the tree was too large to read. */
  tree?: string;
}

/** The record: a loop's terms and course, kept outside the project because the agent rewrites the state file. */
export interface Loop {
  version: 1;
  id: string;
  /** The task that the loop began with, whatever `state.task` has become. */
  task: string;
  options: Options;
  phase: Phase;
  /** The state file as last understood, with its counter, limit and promise held to the rules. */
  state: State;
  clockStartedAtMs: number;
  /** Messages from the user that the agent has not been given yet. */
  steering: string[];
  failures: Partial<Record<FailureClass, number>>;
  /** Stops in a row that found the file unusable. */
  repairs: number;
  /** Known only from a damaged file, so its terms are not fixed yet. */
  provisional?: boolean;
  /** The limit that the file asked for and did not get. */
  ignoredLimit?: number;
  progress?: { tree?: string; evidence: string[]; stagnant: number };
  /** The process that is running the checks for the current claim. */
  checker?: { pid: number; untilMs: number };
  receipt?: Receipt;
  /** Why the last iteration's claim or blocker was refused. */
  refusal?: Refusal;
  run?: Run;
  /** Those that the history has. */
  decisions?: Choice[];
  /** The user has moved on since the agent claimed done, so a summary would be out of place. */
  summaryWaived?: boolean;
}

export function newLoop(id: string, state: State, options: Options, nowMs: number): Loop {
  return {
    version: 1,
    id,
    task: state.task,
    options: { ...options, max_iterations: state.max_iterations },
    phase: { kind: 'waiting' },
    state,
    clockStartedAtMs: nowMs,
    steering: [],
    failures: {},
    repairs: 0,
  };
}

export function isLive(loop: Loop): boolean {
  return loop.phase.kind !== 'ended';
}

export function isOwnedBy(loop: Loop, ownerId: string): boolean {
  return loop.phase.kind === 'running' && loop.phase.owner.id === ownerId;
}

/** Someone has met a danger, and stopped the loop over it. */
export function isAndon(loop: Loop): boolean {
  return !isLive(loop) && loop.state.andon === true;
}

/** Why the loop has ended, or where it stands. */
export function reasonOf({ state }: Loop): string {
  return state.blocker_reason ?? state.reason;
}

/** What the agent said of its finished work. */
export function summaryOf({ state }: Loop): string {
  return state.reason.replaceAll(state.completion_promise, '').trim();
}

/** Agents copy the task with the options that the user typed around it. */
export function isSameTask({ task, state }: Loop, text: string): boolean {
  return [text, withoutOptions(text)].some((wording) => wording === task || wording === state.task);
}

/** The run that is driving the loop right now. */
export function runningRun({ phase }: Loop): Owner | undefined {
  return phase.kind === 'running' && phase.owner.isRun ? phase.owner : undefined;
}

export function pause(loop: Loop, cause: string): Loop {
  if (loop.phase.kind !== 'running') return loop;
  return { ...loop, phase: { kind: 'paused', owner: loop.phase.owner, cause } };
}

export function isLimit(stopReason: string | null | undefined): boolean {
  return stopReason?.startsWith('max_') ?? false;
}

export function end(loop: Loop, stopReason: StopReason, reason = loop.state.reason): Loop {
  const status = stopReason === 'task_complete' ? 'done' : 'blocked';
  return {
    ...loop,
    phase: { kind: 'ended', stopReason },
    state: { ...loop.state, status, stop_reason: stopReason, reason },
    checker: undefined,
    refusal: undefined,
  };
}

/** Makes an ended loop live again, with its checks, and with time and stagnation counted afresh. */
export function reopen(loop: Loop, nowMs: number): Loop {
  const { options, task, steering, failures, provisional, refusal, run, decisions } = loop;
  const state: State = { ...withoutOutcome(loop.state), status: 'active' };
  return {
    ...newLoop(loop.id, state, options, nowMs),
    options,
    task,
    steering,
    failures,
    provisional,
    refusal,
    run,
    decisions,
  };
}

/** Sets the state back to active, with a reason of ours, which must never pass for the agent's promise. */
export function activate(loop: Loop, reason: string): Loop {
  const safeReason = holdsPromise(reason, loop.state.completion_promise) ? '' : reason;
  const state: State = { ...withoutOutcome(loop.state), status: 'active', reason: safeReason };
  return { ...loop, state, summaryWaived: undefined };
}

/** For a conversation, which has no reviewer: a claim that was waiting for one must be made again. */
export function withoutRun({ run, ...loop }: Loop): Loop {
  return run && loop.state.status !== 'active'
    ? activate(loop, 'Taken over from a run, with its last claim unreviewed.')
    : loop;
}

export function iterationsLeft({ state }: Loop): number {
  return state.max_iterations === UNLIMITED
    ? Number.POSITIVE_INFINITY
    : state.max_iterations - state.iteration;
}
