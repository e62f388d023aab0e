import type { Team } from '../agent/team.ts';
import type { Mutex } from '../base/async.ts';
import type { Repository } from '../git/repository.ts';
import type { WorkTree } from '../git/work-tree.ts';
import type { CheckRun } from '../loop/check-run.ts';
import type { Refusal } from '../loop/claim.ts';
import type { Options } from '../loop/options.ts';
import type { KnownRuns } from '../proof/baseline.ts';
import type { Budget } from '../run/budget.ts';
import type { Project } from '../run/context.ts';
import type { Item, QueueRequest, Underway } from '../store/ledger.ts';
import type { Place } from '../store/place.ts';
import type { Crowding } from './crowding.ts';
import type { OpenLedger } from './open-ledger.ts';
import type { Files, Source } from './source.ts';
import type { SourceFiles } from './source-files.ts';
import type { StateView } from './state-view.ts';

/** What it takes to tidy up after a queue's run, also one that has died. */
export interface QueueContext extends Project {
  source: Source;
  sourceFiles: SourceFiles;
  ledger: OpenLedger;
  /** The user's. Nothing before a first commit. */
  repository?: Repository;
  /** Held to change the user's checkout or branches. */
  inRepository: Mutex;
}

/** One run through a queue: what all its items share. */
export interface QueueRun extends QueueContext {
  /** Its id among the checkpoints, which a resume keeps. */
  job: string;
  request: QueueRequest;
  /** Flags over settings, as they were at the start. */
  options: Options;
  deadlineMs: number;
  budget: Budget;
  crowding: Crowding;
  view: StateView;
  delivery: Delivery;
  /** A notice that every item would give. */
  sayOnce(text: string): void;
  /** Lets one item at a time land. */
  inTurn: Mutex;
  /** The checks' last runs, on the commit `head` and any uncommitted work of earlier items: the next item's baseline. */
  latest: { head?: string; runs: KnownRuns };
}

/** One item that is at work. */
export interface ItemRun extends QueueRun {
  underway: Underway;
  workspace: Workspace;
  /** By path, the stamps of the work's files as the agent last left them. */
  workStamps: Map<string, string>;
}

/** Where one agent works, on one item after another: a copy of the project, or the user's checkout. */
export interface Workspace {
  /** The project's folder there, with the item's loop. */
  place: Place;
  /** Nothing outside git. */
  files?: WorkTree;
  /** Paragraphs for the work prompt. */
  notes: string[];
  /** Makes it ready for an item that stands on the commit `base`. */
  prepare(item: Underway | undefined, base: string | undefined, signal: AbortSignal): Promise<void>;
  /** Throws if checks fail before any work only because they run here. */
  vetBaseline(runs: CheckRun[], base: string | undefined, signal: AbortSignal): Promise<void>;
  /** Throws unless the item can go on here, and undoes what the agent has done to the source's files and the settings. */
  reclaim(item: Underway): Promise<void>;
  /** The source's files as an item's commit is to have them, but for its tick. */
  ownFiles(): Files;
  /** Makes its files those of the newer commit `base`, without the item's work. */
  moveTo(item: Underway, base: string): Promise<void>;
  /** Commits the item's work and these source files. Returns the commit, or why the agent must go on. */
  commit(run: ItemRun, request: CommitRequest, signal: AbortSignal): Promise<string | Refusal>;
  /** The item has been delivered. */
  keepResults(item: Underway): Promise<void>;
  /** The item has not, and its work has been saved as `tree`. None of it may reach the next item. */
  discardWork(item: Underway, tree: string | undefined): Promise<void>;
}

/** A worker with its reviewer, and where they work. */
export interface AgentSlot {
  team: Team;
  workspace: Workspace;
}

export interface CommitRequest {
  /** The work that has passed, which stands on `base`. */
  tree: string;
  base: string;
  /** If not `base` alone. */
  parents?: string[];
  /** The source's files, with the item's tick. */
  ownFiles: Files;
}

/** What becomes of an item's work once its claim has passed the checks and the review. */
export interface Delivery {
  /** The commit that an item begins from, if that is not the branch's tip. */
  baseFor?(item: Item): Promise<string>;
  /** What the agent must put right after a work phase, before its claim is judged. */
  objection?(run: ItemRun): Promise<Refusal | undefined>;
  /** The diff that will be delivered, and paragraphs on what it will lack. */
  forReview?(run: ItemRun): Promise<{ patch: string; notes: string[] }>;
  /** Delivers the work and notes the item as passed, or says why the agent must go on. */
  deliver(run: ItemRun, runs: CheckRun[], signal: AbortSignal): Promise<Refusal | undefined>;
}

/** A source with the delivery that it needs, if it needs one of its own. */
export type SourceWithDelivery = Source & { delivery?: Delivery };

export interface QueueLaunch {
  request: QueueRequest;
  isResume: boolean;
  /** A budget was given with this launch. */
  hasNewBudget: boolean;
  /** Also for a run that died, whose source may be another. */
  sourceFor(request: QueueRequest): SourceWithDelivery;
  /** Runs when no item is left to begin. Returns whether it has added any. */
  whenIdle(run: QueueRun, slot: AgentSlot, signal: AbortSignal): Promise<boolean>;
}
