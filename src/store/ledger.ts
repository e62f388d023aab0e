import type { Assurance, FailedCheck } from '../loop/assurance.ts';
import type { Choice } from '../loop/decisions.ts';
import type { Halt } from '../loop/halt.ts';
import type { Learning } from '../loop/learnings.ts';
import type { RunOptions } from '../loop/loop.ts';
import type { Options } from '../loop/options.ts';
import { jointAssurance } from '../loop/proof.ts';
import type { State } from '../loop/state.ts';
import type { StoryText } from '../loop/story-identity.ts';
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
  /** `false` has the work done in the user's checkout. */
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

/** An item that has been begun, and has been neither delivered nor parked. */
export interface Underway extends Pick<StoryText, 'lookalikes'> {
  item: Item;
  /** How many of the user's answers to it its worker has been given. */
  answersHeard?: number;
  /**
   * While it is `committing`, a `commit` that was made in a copy may have landed. Once `pushed`, only the ledger's word of
   * that is missing. Work that led to an `andon` never goes on. One that is `saved` waits for the next run.
   */
  stage:
    | { kind: 'preparing' | 'saved' }
    | { kind: 'working' | 'committing' | 'pushed' | 'andon'; loopId: string; commit?: string };
  /** In a copy: its root, the project's folder there, and the home of its records. */
  workspace?: { root: string; project?: string; home: string; workBeganAtMs?: number };
  /** The commit that the work stands on, and the tree of that with any uncommitted files beneath the work. Nothing outside git. */
  start?: { base: string; tree: string };
  /** Paths from the repository's root. During a work phase, `before` has the stamps of the other changes at its start. */
  work: { files: string[]; before?: Record<string, string> };
  /** A commit of the work, while that is in no folder. */
  attempt?: string;
  /** Set if it goes on from a saved `commit`. Once that is in the workspace, `notes` tell the agent. */
  resumes?: { branch: string; commit?: string; notes?: string[] };
  /** From the loop that a stop has cut off, for the next one. */
  carried?: { messages?: string[]; claim?: Partial<State> };
  learnings: Learning[];
  account?: Account;
  /** Runs that it has ended because the agent failed. */
  crashes?: number;
}

/** `checks` are all that it passed, the run's own included. */
export type Passed = Item &
  Pick<Account, 'checks' | 'isReviewed' | keyof Assurance | 'excused'> & {
    commit?: string | null;
    /** It has ended a plan, which was then reviewed as a whole. */
    hasEndedPlan?: boolean;
  };

export interface Parked {
  id: string;
  reason: string;
  branch: string | null;
  failure?: FailedCheck;
}

export type RunStage =
  /** Until it has tidied up. While an agent is in the checkout, `files` are the guarded ones, in base64. */
  | { kind: 'running'; pid: number; started?: string; files: Record<string, string | null> }
  | {
      /** `finished`: nothing was left that the run could do. */
      kind: 'stopped' | 'finished';
      /** Nothing after an interrupt, an error or a crash. */
      outcome?: Halt;
      /** The project's loop at that time. */
      lastLoopId?: string;
      /** A digest of the content that was proven. */
      provenTree?: string;
    };

/** A queue's run, kept outside the project so that it can go on after a crash. */
export interface Ledger {
  version: 3;
  /** Of its source. */
  name: string;
  request: QueueRequest;
  stage: RunStage;
  /** The ref that commits go to. */
  branch?: string;
  /** Paths from the repository's root that are never committed or parked: what git ignored at the start. */
  spared: string[];
  /** By path, the stamps of changes that no agent has made, such as what a check builds. */
  leftOut: Record<string, string>;
  /** The folder of its copies. Nothing if it works in the checkout. */
  workspaces?: string;
  /** What its stories have made that git ignores: a folder that tools can fill again, or another file. */
  leftBehind?: Record<string, 'folder' | 'file'>;
  /** By id, the title that `story edit` has given an item that is underway. It stays the same item. */
  reworded?: Record<string, string>;
  passed: Passed[];
  /** In the runs before it that left items parked. The final checks hold those items' work to these too. */
  passedEarlier?: Passed[];
  /** In this run. `digest` is of the item as it was then, and `checks` are those that it had. */
  parked: (Parked & { digest?: string; checks?: string[] })[];
  underway: Underway[];
  /** By all its items, also before a resume. */
  spent?: Spent;
  /** Since the budget was last renewed. */
  spentOfBudget?: Spent;
  cost?: number | null;
  /** Where it ran, for `list`. The first release's have none. */
  project?: string;
  /** Something has been committed since the queue was last drained, in this run or an earlier one. */
  isAfterDue?: boolean;
}

export function usesCopies({ commit, worktree }: QueueOptions): boolean {
  return commit && worktree !== false;
}

/** By path, the true content of files that an agent in the checkout may not change. */
export function guardedFiles(ledger: Ledger | undefined): Record<string, Buffer | undefined> {
  const packed = ledger?.stage.kind === 'running' ? ledger.stage.files : {};
  const unpack = (text: string | null) => (text === null ? undefined : Buffer.from(text, 'base64'));
  return Object.fromEntries(Object.entries(packed).map(([path, text]) => [path, unpack(text)]));
}

export function setGuardedFiles({ stage }: Ledger, files: Record<string, Buffer | undefined>): void {
  const packed = Object.entries(files).map(([path, bytes]) => [path, bytes?.toString('base64') ?? null]);
  if (stage.kind === 'running') stage.files = Object.fromEntries(packed);
}

/** Whether it has finished, with checks behind all that it passed. */
export function isProven({ stage, passed }: Pick<Ledger, 'stage' | 'passed'>): boolean {
  return stage.kind === 'finished' && jointAssurance(passed).proof !== 'evidence';
}

/** Each once, as it last passed. */
export function allPassed({ passedEarlier = [], passed }: Ledger): Passed[] {
  return [...new Map([...passedEarlier, ...passed].map((item) => [item.id, item])).values()];
}

export function isAllReviewed(passed: Passed[]): boolean {
  return passed.length > 0 && passed.every(({ isReviewed }) => isReviewed);
}
