import { existsSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { askGit, git, objectId } from '../system/git.ts';

/** A checkout. One that `git worktree` has made has a `gitFolder` of its own, apart from the `commonFolder`. */
export interface Repository {
  root: string;
  /** Leads from the root to the project, with a closing slash. */
  prefix: string;
  gitFolder: string;
  commonFolder: string;
}

const OPEN_OPERATIONS = {
  'rebase-merge': 'a rebase',
  'rebase-apply': 'a rebase',
  MERGE_HEAD: 'a merge',
  CHERRY_PICK_HEAD: 'a cherry-pick',
  REVERT_HEAD: 'a revert',
  sequencer: 'a cherry-pick',
  BISECT_LOG: 'a bisect',
};

export async function repositoryOf(project: string): Promise<Repository> {
  const question = ['rev-parse', '--git-dir', '--git-common-dir', '--show-cdup', '--show-prefix'];
  const [own = '', common = '', up = '', prefix = ''] = (await git(project, question)).split('\n');
  return {
    root: resolve(project, up),
    prefix,
    gitFolder: resolve(project, own),
    commonFolder: resolve(project, common),
  };
}

/** What git has been left in the middle of, such as "a merge". */
export function openOperation({ gitFolder }: Repository): string | undefined {
  return Object.entries(OPEN_OPERATIONS).find(([name]) => existsSync(join(gitFolder, name)))?.[1];
}

export function headOf(folder: string): Promise<string | undefined> {
  return objectId(folder, 'HEAD');
}

/** The ref that HEAD points at, unless it is detached. */
export function branchOf(folder: string): Promise<string | undefined> {
  return askGit(folder, ['symbolic-ref', '--quiet', 'HEAD']);
}

/** For a sentence. */
export function branchName(ref: string | undefined): string {
  return ref?.replace('refs/heads/', '') ?? 'a detached HEAD';
}

export async function isAncestor(folder: string, older: string, newer: string): Promise<boolean> {
  return (await askGit(folder, ['merge-base', '--is-ancestor', older, newer])) !== undefined;
}

/** Paths are from the root. */
export async function differences(folder: string, from: string, to: string) {
  return parseRawDiff(await git(folder, ['diff-tree', '-r', '-z', '--no-renames', from, to]));
}

/** Reads git's `--raw -z --no-renames` format. A file that is missing on one side has a mode of zeros there. */
export function parseRawDiff(raw: string) {
  return [...raw.matchAll(/:(\d+) (\d+) (\w+) (\w+) \w\0([^\0]*)/g)].map(
    ([, oldMode = '', mode = '', oldId = '', id = '', path = '']) => ({ path, oldMode, oldId, mode, id }),
  );
}

export async function filesBetween(folder: string, from: string, to: string): Promise<string[]> {
  return (await differences(folder, from, to)).map(({ path }) => path);
}

/** Makes the index agree with `commit` on the folder's `paths`, and touches no file. */
export async function stageFrom(folder: string, commit: string, paths: string[]): Promise<void> {
  if (paths.length > 0)
    await git(folder, ['--literal-pathspecs', 'reset', '--quiet', commit, '--', ...paths]);
}

/** It is never signed: nobody may be there to unlock a key, and it only keeps work from being lost. */
export async function keepAsCommit(folder: string, tree: string, parent: string, message: string) {
  return (await git(folder, ['commit-tree', '--no-gpg-sign', tree, '-p', parent], { input: message })).trim();
}
