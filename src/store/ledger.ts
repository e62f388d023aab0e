import type { Choice } from '../loop/decisions.ts';
import type { Learning } from '../loop/learnings.ts';
import type { Halt, RunOptions } from '../loop/loop.ts';
import type { Options } from '../loop/options.ts';
import type { Assurance, FailedCheck } from '../loop/proof.ts';
import { jointAssurance } from '../loop/proof.ts';
import type { Spent } from '../loop/usage.ts';

export interface QueueOptions {
  /** One of these: a backlog's path in the project, a JQL query, or a label. */
  backlog?: string;
  jira?: string;
  github?: string;
  /** Each item is delivered as a pull request. */
  pr?: boolean;
  commit: boolean;
  parallel: number;
  /** One item at a time gets a worktree too. */
  worktree?: boolean;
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
  /** Those of `verify` that every item of its source has, and so are not its own. */
  shared?: string[];
  accept: string[];
  protect: string[];
}

/** The work on an item so far. */
export interface Account extends Partial<Assurance> {
  summary: string;
  evidence: string[];
  checks: string[];
  /** By command, the old failures that the checks were let off. */
  excused?: Record<string, string[]>;
  isReviewed: boolean;
  /** What the reviewer found. */
  assessment?: string;
  decisions: Choice[];
  startedAtMs: number;
  /** Without the time between runs. */
  spentMs: number;
}

/** An item that has been begun, and has neither landed nor been parked. */
export interface Underway {
  item: Item;
  /** How many of the user's answers to it its worker has been given. */
  answersHeard?: number;
  /** Only while it is `committing` is a commit that names the item ours. Work that led to an `andon` never goes on. */
  stage: { kind: 'preparing' } | { kind: 'working' | 'committing' | 'andon'; loopId: string };
  /** Nothing outside git. */
  start?: {
    /** The commit that the work stands on. */
    base: string;
    /** The tree that parking goes back to. */
    tree: string;
    /** Once others' commits have come beneath the work: the tree without any of the work, committed or not. */
    before?: string;
    /** How far the branch's reflog and the stashes had got when they were last looked at. */
    moves?: number;
    stash?: string;
  };
  /** While the project's checkout is being given the work: its tree with that work. */
  landing?: string;
  /** It has been pushed, so only the ledger's word of that is missing. */
  isPushed?: boolean;
  /** The paths of the work, from the repository's root. Nothing while the agent may be adding to them. */
  files?: string[];
  /** Whether the agent has been asked about files that are left out. */
  wasAsked?: boolean;
  worktree?: string;
  /** In a worktree, what git ignored there before the work. It takes the place of the ledger's. */
  spared?: string[];
  /** Set if it goes on from a parked `commit`. Once that is in the workspace, `notes` tell the agent. */
  resumes?: { branch: string; commit?: string; notes?: string[] };
  learnings: Learning[];
  account?: Account;
  /** Runs that it has ended because the agent failed. */
  crashes?: number;
}

/** `checks` are all that it passed, the run's own included. */
export type Passed = Item &
  Pick<Account, 'checks' | 'isReviewed' | keyof Assurance | 'excused'> & { commit?: string | null };

export interface Parked {
  id: string;
  reason: string;
  branch: string | null;
  failure?: FailedCheck;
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
  /** Changes that no item's agent made, such as what a check builds. They block no run. */
  leftOut?: string[];
  passed: Passed[];
  /** In this run. `digest` is of the item as it was then. */
  parked: (Parked & { digest?: string })[];
  underway: Underway[];
  /** By all its items, also before a resume. */
  spent?: Spent;
  cost?: number | null;
  /** Where it ran, for `list`. The first release's have none. */
  project?: string;
  /** Something has been committed since the queue was last drained, in this run or an earlier one. */
  isAfterDue?: boolean;
}

export function usesWorktrees({ parallel, worktree, pr }: QueueOptions): boolean {
  return parallel > 1 || worktree === true || pr === true;
}

/** Whether it has finished, with checks behind all that it passed. */
export function isProven({ stage, passed }: Pick<Ledger, 'stage' | 'passed'>): boolean {
  return stage.kind === 'finished' && jointAssurance(passed).proof !== 'evidence';
}
