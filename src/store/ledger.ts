import { statSync, writeFileSync } from 'node:fs';
import { busy } from '../base/error.ts';
import type { Choice } from '../loop/decisions.ts';
import type { Learning } from '../loop/learnings.ts';
import type { Halt, RunOptions } from '../loop/loop.ts';
import type { Options } from '../loop/options.ts';
import { loadIfWhole, loadVersioned, removeFile, writeAtomic } from '../system/files.ts';
import { otherRunning } from '../system/process.ts';
import { withLock } from './lock.ts';
import { type LedgerV1, migrateLedger } from './migrations.ts';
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

/** An item that has been begun, and has neither landed nor been parked. */
export interface Underway {
  item: Item;
  /** Only while it is `committing` is a commit that names the item ours. Work that led to an `andon` never goes on. */
  stage: { kind: 'preparing' } | { kind: 'working' | 'committing' | 'andon'; loopId: string };
  /** The commit that the work stands on, and the tree that parking goes back to. Nothing outside git. */
  start?: { base: string; tree: string };
  worktree?: string;
  learnings: Learning[];
  account?: Account;
  /** Runs that it has ended because the agent failed. */
  crashes?: number;
}

/** `checks` are all that it passed, the run's own included. */
export type Passed = Item & Pick<Account, 'checks' | 'isReviewed'> & { commit?: string | null };

export interface Parked {
  id: string;
  reason: string;
  branch: string | null;
}

export type RunStage =
  /** Until it has tidied up. `files` is the true content of the source's files and the settings, in base64. */
  | { kind: 'running'; pid: number; files: Record<string, string | null> }
  | {
      /** `finished`: nothing was left that the run could do. */
      kind: 'stopped' | 'finished';
      /** Nothing after an interrupt, an error or a crash. */
      outcome?: Halt;
      /** The project's loop at that time. */
      lastLoopId?: string;
      /** The working tree as it left it, where that holds work of its own. */
      leftTree?: string;
      /** A digest of the content that was proven. */
      provenTree?: string;
    };

/** A queue's run, kept outside the project so that it can go on after a crash. */
export interface Ledger {
  version: 2;
  /** Of its source. */
  name: string;
  request: QueueRequest;
  stage: RunStage;
  /** The ref that commits go to. */
  branch?: string;
  /** Paths from the repository's root that are never committed or parked: what git ignored at the start. */
  spared: string[];
  passed: Passed[];
  /** `digest` is of the item as it was then. */
  parked: (Parked & { digest?: string })[];
  underway: Underway[];
  /** Something has been committed since the queue was last drained, in this run or an earlier one. */
  isAfterDue?: boolean;
}

export function loadLedger(place: Place): Ledger | undefined {
  const stored = loadVersioned<Ledger | LedgerV1>(ledgerFile(place), "The queue's record", [1, 2]);
  return stored?.version === 1 ? migrateLedger(place, stored) : stored;
}

/** Whether it has finished, with checks behind all that it passed. */
export function isProven({ stage, passed }: Pick<Ledger, 'stage' | 'passed'>): boolean {
  return stage.kind === 'finished' && passed.length > 0 && passed.every(({ checks }) => checks.length > 0);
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
  return ledger?.stage.kind === 'running' ? otherRunning(ledger.stage.pid) : undefined;
}

export function refuseOverQueue(ledger: Ledger | undefined): void {
  const pid = otherQueueRun(ledger);
  if (pid) throw busy(pid, `through ${ledger?.name}`);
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

/** Keeps other runs away until the result is called, also while this one is only talking to its source. */
export function lockQueue(place: Place, name: string): () => void {
  const file = besideRecord(place, 'queue-lock');
  withLock(place, () => {
    const holder = loadIfWhole<{ pid: number; name: string }>(file);
    if (otherRunning(holder?.pid)) throw busy(holder?.pid, `through ${holder?.name}`);
    writeAtomic(file, JSON.stringify({ pid: process.pid, name }), { fsync: false });
  });
  return () => removeFile(file);
}
