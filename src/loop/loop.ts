import { listSome, oneLine } from '../base/text.ts';
import type { FailedCheck } from './assurance.ts';
import { type FailureClass, quoted } from './check-run.ts';
import { type Claim, claimInReview, refusalOf } from './claim.ts';
import type { Choice } from './decisions.ts';
import { type Halt, STOP_REASONS, type StopReason } from './halt.ts';
import { strayOption, withoutOptions } from './invocation.ts';
import type { Options } from './options.ts';
import { holdsPhrase, withoutPromise } from './promise.ts';
import type { Review } from './review.ts';
import { type State, UNLIMITED, withoutOutcome } from './state.ts';
import { addSpent, budgetHalt, type Spent } from './usage.ts';

/** A Kimi conversation or a run, and the process that hosts it where that is known. */
export interface Owner {
  id: string;
  pid?: number;
  /** Tells that process from a later one with its pid. */
  started?: string;
  isRun?: boolean;
}

/** How `omk-ralph run` drives a loop. */
export interface RunOptions {
  sources: string[];
  idleTimeout: string;
  hardTimeout: string;
  model?: string;
  reviewModel?: string;
  fallbackModel?: string;
  maxWait?: string;
  agent?: Options['agent'];
  agentCommand?: string;
  acp?: string;
  reviewAgent?: Options['agent'];
  reviewAgentCommand?: string;
  reviewAcp?: string;
  /** `true` refuses to run without one, and `false` uses none. */
  sandbox?: boolean;
}

export interface Run {
  options: RunOptions;
  /** What the last work phase left, beyond the state file. */
  summary?: string;
  failure?: string;

  refusedClaims?: number;
}

export type Stage =
  | { kind: 'waiting' }
  | { kind: 'running'; owner: Owner }
  | { kind: 'paused'; owner: Owner; cause: string }
  | { kind: 'ended'; stopReason: StopReason };

/** The run of the checks before the first change. A loop with checks and no such stage has missed its moment. */
export type BaselineStage =
  { kind: 'due' } | { kind: 'taking'; pid: number; untilMs: number } | { kind: 'taken'; notes: string[] };

/** The record: a loop's terms and standing, kept outside the project because the agent rewrites the state file. */
export interface Loop {
  id: string;
  /** The task that the loop began with, whatever `state.task` has become. */
  task: string;
  options: Options;
  stage: Stage;
  /** The state file as last understood, with its counter, limit and promise held to the rules. */
  state: State;
  clockStartedAtMs: number;
  /** What the user has said since the start, newest last, and how many of those an agent has been given. */
  messages: string[];
  heard: number;
  failures: Partial<Record<FailureClass, number>>;
  /** Stops in a row that found the file unusable. */
  repairs: number;
  /** Known only from a damaged file, so its terms are not fixed yet. */
  provisional?: boolean;
  /** The limit that the file asked for and did not get. */
  ignoredLimit?: number;
  /** `unchanged` counts the iterations since a file changed, and `stagnant` those since any progress. */
  progress?: { tree?: string; evidence: string[]; stagnant: number; unchanged?: number };
  claim?: Claim;
  /** The last review of a claim. */
  review?: Review;
  /** Why the claim that stood had no review, though one was wanted. */
  whyUnreviewed?: string;
  baseline?: BaselineStage;
  /** The last claim that the checks refused, until they pass. */
  lastFailure?: FailedCheck;
  /** The project's usual checks, which stand in for `options.verify`. */
  detected?: string[];
  /** A sentence for each of those that could not be used. */
  dropped?: string[];
  /** The agent has been told of a claim's shortfalls, so the next claim stands with them. */
  wasAskedToShow?: boolean;
  /** A sentence on the unfinished loop that this one has replaced. */
  replaced?: string;
  /** The project's checks, which the user has not allowed. */
  untrusted?: string[];
  /** Its state file came without the record that held its checks. */
  hasLostTerms?: boolean;
  spent?: Spent;
  /** The part of `spent` that the budget counts: a resume may begin that afresh. */
  spentOfBudget?: Spent;
  /** Only while it is a run's: a conversation that takes it over drops this. */
  run?: Run;
  /** Those that the history has. */
  decisions?: Choice[];
  /** The user has moved on since the agent claimed done, so a summary is asked for only if the result leaves something open. */
  summaryWaived?: boolean;
}

export function newLoop(id: string, state: State, options: Options, nowMs: number): Loop {
  return {
    id,
    task: state.task,
    options: { ...options, max_iterations: state.max_iterations },
    stage: { kind: 'waiting' },
    state,
    clockStartedAtMs: nowMs,
    messages: [],
    heard: 0,
    failures: {},
    repairs: 0,
  };
}

/** What the user and the agent are told of the checks at the start. */
export function startNotes(loop: Loop): string[] {
  const stray = !loop.run && strayOption(loop.task);
  const warning = `${stray} was taken as part of the task, and not as an option. If it is one, start again: put options at the very end, spell each right, and quote a value that has spaces.`;
  const found = loop.baseline?.kind === 'taken' ? loop.baseline.notes : [];
  return [...(stray ? [warning] : []), ...found, ...uncheckedNotes(loop)];
}

const LOST_TERMS =
  "This loop's checks and time limit are gone: the project is a copy, or omk-ralph's records were lost. Give them again with `resume --verify`.";

/** What a loop does not check, though the user may think that it does. */
export function uncheckedNotes({ untrusted, dropped = [], options, hasLostTerms }: Loop): string[] {
  const lost = hasLostTerms ? [LOST_TERMS] : dropped;
  if (!untrusted || options.verify?.length) return lost;
  const commands = listSome(untrusted.map(quoted), 5);
  return [
    ...lost,
    `This project has checks that this loop does not run, since you have not allowed them: ${commands}. \`omk-ralph trust\` allows them from the next loop on.`,
  ];
}

/** Puts the start notes in an empty `reason`, since the state file is the first thing that a conversation's agent reads. */
export function withStartNotes(loop: Loop): Loop {
  const reason = oneLine(startNotes(loop).join(' '), 1000);
  return reason && loop.state.status === 'active' && !loop.state.reason ? activate(loop, reason) : loop;
}

/** Whether the state's reason is still what we put there at the start. */
export function hasStartNote(loop: Loop): boolean {
  const [first] = startNotes(loop);
  return first !== undefined && loop.state.reason.startsWith(oneLine(first, 60).replace('…', ''));
}

export function isLive(loop: Loop): boolean {
  return loop.stage.kind !== 'ended';
}

/** It is neither done nor cancelled, so the user may mean to go on with it. */
export function isUnfinished({ stage }: Loop): boolean {
  return stage.kind !== 'ended' || !['task_complete', 'cancelled'].includes(stage.stopReason);
}

export function isOwnedBy(loop: Loop, ownerId: string): boolean {
  return loop.stage.kind === 'running' && loop.stage.owner.id === ownerId;
}

/** Someone has met a danger, and stopped the loop over it. */
export function isAndon(loop: Loop): boolean {
  return !isLive(loop) && loop.state.andon === true;
}

/** Why the loop has ended, or where it stands. */
export function reasonOf({ state }: Loop): string {
  return state.blocker_reason || state.reason;
}

export function haltOf(loop: Loop): Halt | undefined {
  if (loop.stage.kind !== 'ended') return undefined;
  return { stopReason: loop.stage.stopReason, reason: reasonOf(loop), isAndon: isAndon(loop) };
}

/** What the agent said of its finished work. */
export function summaryOf({ state }: Loop): string {
  return withoutPromise(state.reason, state.completion_promise);
}

/** Agents copy the task with the options that the user typed around it. */
export function isSameTask({ task, state }: Loop, text: string): boolean {
  return [text, withoutOptions(text)].some((wording) => wording === task || wording === state.task);
}

export function runOwner(pid: number): Owner {
  return { id: `run-${pid}`, pid, isRun: true };
}

/** The run that is driving the loop right now. */
export function runningRun({ stage }: Loop): Owner | undefined {
  return stage.kind === 'running' && stage.owner.isRun ? stage.owner : undefined;
}

export function pause(loop: Loop, cause: string): Loop {
  if (loop.stage.kind !== 'running') return loop;
  return { ...withoutReview(loop), stage: { kind: 'paused', owner: loop.stage.owner, cause } };
}

export function wantsReview({ options, run }: Loop): boolean {
  return options.review ?? run !== undefined;
}

export function isShipped({ stage, review }: Loop): boolean {
  return stage.kind === 'ended' && stage.stopReason === 'task_complete' && review?.decision === 'SHIP';
}

/** Ends a conversation's review, whose verdict would be about other files or another task. The claim is judged anew. */
export function withoutReview(loop: Loop): Loop {
  return claimInReview(loop) ? { ...loop, claim: undefined } : loop;
}

export function isLimit(stopReason: string | null | undefined): boolean {
  return stopReason?.startsWith('max_') ?? false;
}

export function end(loop: Loop, stopReason: StopReason, reason = loop.state.reason): Loop {
  const status = stopReason === 'task_complete' ? 'done' : 'blocked';
  return {
    ...loop,
    stage: { kind: 'ended', stopReason },
    state: { ...loop.state, status, stop_reason: stopReason, reason },
    claim: undefined,
  };
}

/** Makes an ended loop live again, with its checks, and with time and stagnation counted afresh. */
export function reopen(loop: Loop, nowMs: number): Loop {
  const { progress, repairs, ignoredLimit, summaryWaived, whyUnreviewed, ...kept } = loop;
  return {
    ...kept,
    stage: { kind: 'waiting' },
    review: isShipped(loop) ? undefined : loop.review,
    state: { ...withoutOutcome(loop.state), status: 'active' },
    clockStartedAtMs: nowMs,
    repairs: 0,
    spentOfBudget: budgetHalt(loop.options, loop.spentOfBudget) ? undefined : loop.spentOfBudget,
    claim: refusalOf(loop) && loop.claim,
  };
}

/** Sets the state back to active, with a reason of ours, which must never pass for the agent's promise. */
export function activate(loop: Loop, reason: string): Loop {
  const safeReason = holdsPhrase(reason, loop.state.completion_promise) ? '' : reason;
  const state: State = { ...withoutOutcome(loop.state), status: 'active', reason: safeReason };
  return { ...loop, state, summaryWaived: undefined };
}

/** For a conversation. A report that was waiting for the run's reviewer must be made again. */
export function withoutRun({ run, ...loop }: Loop): Loop {
  return run && loop.state.status !== 'active'
    ? activate(loop, 'Taken over from a run, with its last claim unreviewed.')
    : loop;
}

export function withSpent(loop: Loop, more: Spent): Loop {
  return { ...loop, spent: addSpent(loop.spent, more), spentOfBudget: addSpent(loop.spentOfBudget, more) };
}

export function iterationsLeft({ state }: Loop): number {
  return state.max_iterations === UNLIMITED ? Infinity : state.max_iterations - state.iteration;
}

/** The stop reason of a "blocked" file that gives this one. */
export function blockedAs(given: unknown): StopReason {
  return STOP_REASONS.find((reason) => reason === given && reason !== 'task_complete') ?? 'task_blocked';
}
