import { lstatSync, rmSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { filterAsync } from '../base/async.ts';
import { RalphError, UsageError } from '../base/error.ts';
import { isOwnOutput } from '../system/file-digests.ts';
import {
  askGit,
  type Env,
  git,
  objectId,
  STATUS,
  STATUS_OF_ALL,
  splitNul,
  withIndexCopy,
} from '../system/git.ts';
import { isRepository } from '../system/project-files.ts';

/** A project's folder in a git checkout. `ownFiles` and `.omk/` are never part of an item's work. */
export interface Checkout {
  folder: string;
  ownFiles: string[];
  /** Nor are these paths from the repository's root, a folder's ending in a slash. */
  spared: string[];
}

const located = new Map<string, string>();

export function headOf(folder: string): Promise<string | undefined> {
  return objectId(folder, 'HEAD');
}

/** The ref that HEAD points at, unless it is detached. */
export function branchOf(folder: string): Promise<string | undefined> {
  return askGit(folder, ['symbolic-ref', '--quiet', 'HEAD']);
}

export function topOf(folder: string): Promise<string> {
  return locate(folder, '--show-cdup');
}

export function gitPath(folder: string, name: string): Promise<string> {
  return locate(folder, '--git-path', name);
}

/** Uncommitted changes in the whole repository, by their path from its root. */
export async function dirtyFiles({ folder, ownFiles, spared }: Checkout): Promise<string[]> {
  const excluded = ['.omk', ...ownFiles].map((path) => `:(exclude,literal)${path}`);
  const status = await git(folder, [...STATUS_OF_ALL, '--', ':/', ...excluded]);
  const top = await topOf(folder);
  return splitNul(status)
    .map((entry) => entry.slice(3))
    .filter((path) => !spared.some((it) => path === it || (it.endsWith('/') && path.startsWith(it))))
    .filter((path) => {
      const stats = lstatSync(join(top, path), { throwIfNoEntry: false });
      return !stats || !isOwnOutput(stats);
    });
}

/** What git ignores now. An agent that rewrites .gitignore must not get the user's .env committed. */
export async function ignoredFiles(folder: string): Promise<string[]> {
  const status = await git(folder, [...STATUS, '--ignored=matching', '--', ':/']);
  return splitNul(status).flatMap((entry) => (entry.startsWith('!! ') ? entry.slice(3) : []));
}

/** Of the `dirty` paths, work that no commit here can hold: a new repository, or changes in a submodule. */
export async function nestedWork(folder: string, dirty: string[]): Promise<string[]> {
  const top = await topOf(folder);
  const isDirtyRepository = async (path: string) =>
    isRepository(join(top, path)) && git(join(top, path), STATUS);
  return filterAsync(dirty, async (path) => path.endsWith('/') || isDirtyRepository(path));
}

/** HEAD as a tree object, with the `dirty` files as they are. The real index is left alone. */
export function snapshot(folder: string, dirty: string[]): Promise<string> {
  const input = dirty.flatMap((path) => (path.endsWith('/') ? [] : `${path}\0`)).join('');
  return withIndex(folder, 'HEAD', async (top, env) => {
    await git(top, ['update-index', '--add', '--remove', '--replace', '-z', '--stdin'], { env, input });
    return (await git(top, ['write-tree'], { env })).trim();
  });
}

/** Turns the working files from one tree into another, and touches no file on which the two agree. */
export function moveFiles(folder: string, from: string, to: string): Promise<void> {
  return withIndex(folder, from, async (top, env) => {
    await askGit(top, ['update-index', '-q', '--refresh'], { env });
    await git(top, ['read-tree', '-m', '-u', from, to], { env });
  });
}

export async function filesBetween(folder: string, from: string, to: string): Promise<string[]> {
  return splitNul(await git(folder, ['diff-tree', '-r', '-z', '--name-only', '--no-renames', from, to]));
}

/** Puts HEAD back on `branch` at `base`. Whatever the agent committed stays, as uncommitted work. */
export async function rewind(folder: string, branch: string | undefined, base: string): Promise<void> {
  if ((await branchOf(folder)) !== branch) {
    await git(folder, branch ? ['symbolic-ref', 'HEAD', branch] : ['update-ref', '--no-deref', 'HEAD', base]);
  }
  if ((await headOf(folder)) !== base) await git(folder, ['reset', '--quiet', base]);
}

export async function commitTree(folder: string, tree: string, base: string, message: string) {
  return (await git(folder, ['commit-tree', tree, '-p', base], { input: message })).trim();
}

export async function holdsFile(folder: string, revision: string, path: string): Promise<boolean> {
  return (await objectId(folder, `${revision}:./${path}`)) !== undefined;
}

/** A git command that we killed leaves its lock files behind. */
export async function removeLocks(folder: string): Promise<void> {
  for (const name of ['index', 'HEAD', (await branchOf(folder)) ?? 'HEAD']) {
    rmSync(`${await gitPath(folder, name)}.lock`, { force: true });
  }
}

/** A folder's fixed places are asked for once. */
async function locate(folder: string, ...question: string[]): Promise<string> {
  const key = [folder, ...question].join('\0');
  const path = located.get(key) ?? resolve(folder, (await git(folder, ['rev-parse', ...question])).trim());
  located.set(key, path);
  return path;
}

async function withIndex<T>(folder: string, tree: string, action: (top: string, env: Env) => Promise<T>) {
  const top = await topOf(folder);
  return withIndexCopy(await gitPath(top, 'index'), async (env) => {
    await git(top, ['read-tree', '--reset', tree], { env });
    return action(top, env);
  });
}

/** `needed` is a file that the branch must have, if this one has it. */
export async function switchTo(folder: string, name: string, needed: string): Promise<void> {
  const ref = `refs/heads/${name}`;
  if ((await branchOf(folder)) === ref) return;
  if (name.startsWith('-') || (await askGit(folder, ['check-ref-format', ref])) === undefined) {
    throw new UsageError(`branchName ${JSON.stringify(name)} is not a name that git accepts. Correct it.`);
  }
  const exists = await objectId(folder, ref);
  if (exists && (await holdsFile(folder, 'HEAD', needed)) && !(await holdsFile(folder, ref, needed))) {
    throw new RalphError(
      `branchName is ${name}, and that branch has no ${needed}. Merge this branch into it, or choose another name.`,
    );
  }
  await git(folder, ['switch', '--quiet', ...(exists ? [] : ['--create']), name]);
}
