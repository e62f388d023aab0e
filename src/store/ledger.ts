import { statSync, writeFileSync } from 'node:fs';
import { busy } from '../base/error.ts';
import type { Choice } from '../loop/decisions.ts';
import type { Learning } from '../loop/learnings.ts';
import type { RunOptions } from '../loop/loop.ts';
import type { Options } from '../loop/options.ts';
import { loadVersioned, writeAtomic } from '../system/files.ts';
import { otherRunning } from '../system/process.ts';
import { withLock } from './lock.ts';
import { besideRecord, type Place } from './place.ts';

const PULSE_MS = 500;

export interface QueueOptions {
  /** Either a backlog's path in the project, or a JQL query. */
  backlog?: string;
  jira?: string;
  commit: boolean;
  parallel: number;
  maxAttempts: number;
  once: boolean;
  stopOnFailure: boolean;
}

export interface QueueRequest {
  queue: QueueOptions;
  flags: Options;
  options: Partial<RunOptions>;
}

/** An item that has been begun, and has neither landed nor been parked. */
export interface Underway {
  item: Item;
  /** The commit that the work stands on, and the tree that parking goes back to. Neither outside git. */
  base?: string;
  startTree?: string;
  loopId?: string;
  worktree?: string;
  /** Only then is a commit that names the item ours. */
  isCommitting?: boolean;
  learnings: Learning[];
  account?: Account;
  /** Work that led to the andon cord is never carried on. */
  hasPulledCord?: boolean;
  /** Runs that it has ended because the agent failed. */
  crashes?: number;
}

export interface Parked {
  id: string;
  reason: string;
  branch: string | null;
}

/** A run through a queue, kept outside the project so that it can go on after a crash. */
export interface Ledger {
  version: 1;
  request: QueueRequest;
  /** Set from the start of a run until it has tidied up. */
  pid?: number;
  /** While `pid` is set: the true content of the queue's files and the settings, in base64. */
  files?: Record<string, string | null>;
  /** The ref that commits go to. */
  branch?: string;
  isFinished: boolean;
  /** The project's loop when the run stopped. */
  lastLoopId?: string;
  /** Paths from the repository's root that are never committed or parked: what git ignored at the start. */
  spared: string[];
  passed: Item[];
  parked: Parked[];
  underway: Underway[];
  /** The working tree as an unfinished run left it. */
  leftTree?: string;
  /** Something has been committed since the queue was last drained, in this run or an earlier one. */
  isAfterDue?: boolean;
}

export function loadLedger(place: Place): Ledger | undefined {
  return loadVersioned(ledgerFile(place), "The queue's record");
}

/** `story add` changes the ledger from another process, so each change starts from what is stored. */
export function updateLedger(place: Place, change: (ledger: Ledger | undefined) => Ledger | undefined): void {
  withLock(place, () => {
    const ledger = change(loadLedger(place));
    if (ledger) writeAtomic(ledgerFile(place), JSON.stringify(ledger));
  });
}

/** The pid of another process that is working through this project's queue. */
export function otherQueueRun(ledger: Ledger | undefined): number | undefined {
  return otherRunning(ledger?.pid);
}

export function refuseOverQueue(ledger: Ledger | undefined): void {
  const pid = otherQueueRun(ledger);
  if (!pid) return;
  throw busy(pid, `through ${ledger?.request.queue.backlog ?? 'Jira'}`);
}

/** Shows that the run is alive, until the result is called. */
export function startPulse(place: Place): () => void {
  const beat = () => writeFileSync(`${ledgerFile(place)}.pulse`, '');
  beat();
  const timer = setInterval(beat, PULSE_MS).unref();
  return () => clearInterval(timer);
}

/** A moment by which a dead run, and its agent, had certainly stopped. */
export function lastAliveAtMs(place: Place): number {
  return (statSync(`${ledgerFile(place)}.pulse`, { throwIfNoEntry: false })?.mtimeMs ?? 0) + 3 * PULSE_MS;
}

export function ledgerFile(place: Place): string {
  return besideRecord(place, 'ledger');
}

/** One task of a queue, with what it adds to the run's checks. */
export interface Item {
  id: string;
  title: string;
  task: string;
  verify: string[];
  accept: string[];
  protect: string[];
}

/** The work on an item so far. */
export interface Account {
  summary: string;
  evidence: string[];
  checks: string[];
  isReviewed: boolean;
  decisions: Choice[];
  startedAtMs: number;
  /** Without the time between runs. */
  spentMs: number;
}

export type ItemOutcome = Account &
  (
    | { kind: 'passed'; commit: string | null }
    | { kind: 'blocked' | 'andon'; reason: string; branch: string | null }
  );
