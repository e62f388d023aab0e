import { existsSync, lstatSync } from 'node:fs';
import { join } from 'node:path';
import { isOwnOutput } from '../system/file-digests.ts';
import { attempt } from '../system/files.ts';
import { git, splitNul } from '../system/git.ts';
import { layoutOf } from './repository.ts';

/** A path, from the repository's root, that differs from the last commit. */
export interface Change {
  path: string;
  isUntracked: boolean;
  /** A new repository, or a submodule with uncommitted work: no commit here can hold it. */
  isNested: boolean;
  /** Differs whenever the file has been written. */
  stamp: string;
}

/** How a checkout stands at one moment. */
export interface Standing {
  /** The ref that HEAD points at, unless it is detached. */
  branch?: string;
  tip: string;
  /** What git has been left in the middle of, such as "a merge". */
  unfinished?: string;
  changes: Change[];
  /** A folder that is ignored whole is one entry, which ends in a slash. */
  ignored: string[];
}

const STATUS = ['status', '--porcelain=v2', '--branch', '--no-ahead-behind', '-z', '--no-renames'];
const ENTRY = /^(?:1 \S+ (\S+)(?: \S+){5}|u \S+ (\S+)(?: \S+){7}|[?!]) (.*)$/s;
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
  const { top, prefix, gitFolder } = await layoutOf(folder);
  const entries = splitNul(await git(top, [...STATUS, '--untracked-files=all', '--ignored=matching']));
  const header = (name: string) => entries.find((it) => it.startsWith(`# branch.${name} `))?.split(' ')[2];
  const isOurs = (path: string) =>
    path.startsWith(`${prefix}.omk/`) || ownFiles.some((own) => path === prefix + own);

  const standing: Standing = {
    branch: header('head') === '(detached)' ? undefined : `refs/heads/${header('head')}`,
    tip: header('oid') ?? '',
    unfinished: Object.entries(UNFINISHED).find(([name]) => existsSync(join(gitFolder, name)))?.[1],
    changes: [],
    ignored: [],
  };
  for (const entry of entries) {
    const [, submodule = '', conflicted, path] = ENTRY.exec(entry) ?? [];
    if (conflicted) standing.unfinished ??= 'a conflict';
    if (path === undefined || isOurs(path)) continue;
    if (entry.startsWith('!')) {
      standing.ignored.push(path);
      continue;
    }
    const stats = attempt(() => lstatSync(join(top, path)));
    if (stats && isOwnOutput(stats)) continue;
    standing.changes.push({
      path,
      isUntracked: entry.startsWith('?'),
      isNested: path.endsWith('/') || /^S.(M.|.U)$/.test(submodule),
      stamp: stats ? `${stats.ino} ${stats.size} ${stats.mtimeMs}` : 'gone',
    });
  }
  return standing;
}

export function pathsOf(changes: Change[]): string[] {
  return changes.map(({ path }) => path);
}

/** For a sentence. */
export function branchName(ref: string | undefined): string {
  return ref?.replace('refs/heads/', '') ?? 'a detached HEAD';
}
