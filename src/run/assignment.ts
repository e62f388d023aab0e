import type { Refusal } from '../loop/decide.ts';
import type { Loop } from '../loop/loop.ts';
import { changedFiles, type TreeState } from '../system/tree-snapshot.ts';

/** Of `files`, those that are the agent's doing. */
export function agentsFiles(files: string[], assignment: Assignment | undefined): string[] {
  return files.filter((file) => !assignment?.ownFiles.includes(file));
}

/** What the agent has changed between two looks at the tree; nothing if either look failed. */
export function agentsChanges(
  project: string,
  before: TreeState | undefined,
  after: TreeState | undefined,
  assignment: Assignment | undefined,
): string[] {
  return before && after ? agentsFiles(changedFiles(project, before, after), assignment) : [];
}

/** What a queue adds to the run of one of its tasks. */
export interface Assignment {
  id: string;
  /** How many refused claims end the task. */
  maxAttempts: number;
  /** Files that the queue writes, and so are not the worker's change. */
  ownFiles: string[];
  /** More paragraphs for the work prompt. */
  notes(): string[];
  /** Runs after each work phase, before anything is judged. */
  afterWork(loop: Loop): void;
  /** The last step of a claim that has passed all others. */
  land(loop: Loop, signal: AbortSignal): Promise<Refusal | undefined>;
}
