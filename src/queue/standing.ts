import { existsSync, lstatSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { RalphError } from '../base/error.ts';
import { isOwnOutput } from '../system/file-digests.ts';
import { attempt, readIfPresent } from '../system/files.ts';
import { type GitStatus, readGitStatus, type StatusEntry } from '../system/git-status.ts';
import { layoutOf } from './repository.ts';

export interface Change extends StatusEntry {
  /** Differs whenever the file has been written. */
  stamp: string;
}

/** How a checkout stands at one moment. */
export interface Standing extends GitStatus {
  tip: string;
  /** What git has been left in the middle of, such as "a merge". */
  unfinished?: string;
  changes: Change[];
  /** Whether the index differs from the last commit, in our own files too. */
  hasStaged: boolean;
  /** Grows each time that the branch moves, also back to where it was. */
  moves?: number;
  /** The reflog's line for the newest stash. */
  stash?: string;
}

const UNFINISHED = {
  'rebase-merge': 'a rebase',
  'rebase-apply': 'a rebase',
  MERGE_HEAD: 'a merge',
  CHERRY_PICK_HEAD: 'a cherry-pick',
  REVERT_HEAD: 'a revert',
  sequencer: 'a cherry-pick',
  BISECT_LOG: 'a bisect',
};

/** One `git status` of the whole repository, which has a commit. The project's `ownFiles` and `.omk/` are no changes. */
export async function readStanding(folder: string, ownFiles: string[]): Promise<Standing> {
  const { top, prefix, gitFolder, common } = await layoutOf(folder);
  const status = await readGitStatus(top);
  if (!status?.tip)
    throw new RalphError(`${top} has no commit checked out any more. Switch back, and run again.`);
  const isOurs = (path: string) =>
    path.startsWith(`${prefix}.omk/`) || ownFiles.some((own) => path === prefix + own);
  const changes = status.changes.flatMap((entry) => {
    const stats = attempt(() => lstatSync(join(top, entry.path)));
    if (isOurs(entry.path) || (stats && isOwnOutput(stats))) return [];
    return { ...entry, stamp: stats ? `${stats.ino} ${stats.size} ${stats.mtimeMs}` : 'gone' };
  });
  const conflict = status.changes.some(({ kind }) => kind === 'conflicted') ? 'a conflict' : undefined;
  const unfinished =
    Object.entries(UNFINISHED).find(([name]) => existsSync(join(gitFolder, name)))?.[1] ?? conflict;
  const reflog = status.branch ? join(common, 'logs', status.branch) : join(gitFolder, 'logs/HEAD');
  return {
    branch: status.branch,
    tip: status.tip,
    unfinished,
    moves: statSync(reflog, { throwIfNoEntry: false })?.size,
    stash: readIfPresent(join(common, 'logs/refs/stash'))?.toString().trim().split('\n').at(-1),
    hasStaged: status.changes.some(({ kind }) => kind !== 'unstaged' && kind !== 'untracked'),
    changes,
    ignored: status.ignored.filter((path) => !isOurs(path)),
  };
}

export function pathsOf(changes: Change[]): string[] {
  return changes.map(({ path }) => path);
}

export function stampsOf(changes: Change[]): Map<string, string> {
  return new Map(changes.map(({ path, stamp }) => [path, stamp]));
}

/** The folders that a path lies in, outermost first. */
export function parentsOf(path: string): string[] {
  return [...path.matchAll(/\//g)].map(({ index }) => path.slice(0, index));
}

/** For a sentence. */
export function branchName(ref: string | undefined): string {
  return ref?.replace('refs/heads/', '') ?? 'a detached HEAD';
}
