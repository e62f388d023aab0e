import { existsSync, lstatSync, rmSync } from 'node:fs';
import { join, relative, resolve } from 'node:path';
import { RalphError } from '../base/error.ts';
import { git, mustGit, STATUS, splitNul, withIndexCopy } from './git.ts';
import { isOwnOutput, isRepository } from './project-files.ts';

/** A project's folder in a git checkout. `ownFiles` and `.omk/` are never part of an item's work. */
export interface Checkout {
  folder: string;
  ownFiles: string[];
  /** Nor are these paths from the repository's root, a folder's ending in a slash. */
  spared: string[];
}

const located = new Map<string, string>();

export function headOf(folder: string): string | undefined {
  return git(folder, ['rev-parse', '--verify', '--quiet', 'HEAD'])?.trim();
}

/** The ref that HEAD points at, unless it is detached. */
export function branchOf(folder: string): string | undefined {
  return git(folder, ['symbolic-ref', '--quiet', 'HEAD'])?.trim();
}

export function topOf(folder: string): string {
  return locate(folder, '--show-cdup');
}

/** Uncommitted changes in the whole repository, by their path from its root. */
export function dirtyFiles({ folder, ownFiles, spared }: Checkout): string[] {
  const excluded = ['.omk', ...ownFiles].map((path) => `:(exclude,literal)${path}`);
  const status = mustGit(folder, [...STATUS, '--untracked-files=all', '--', ':/', ...excluded]);
  const top = topOf(folder);
  return splitNul(status)
    .map((entry) => entry.slice(3))
    .filter((path) => !spared.some((it) => path === it || (it.endsWith('/') && path.startsWith(it))))
    .filter((path) => {
      const stats = lstatSync(join(top, path), { throwIfNoEntry: false });
      return !stats || !isOwnOutput(stats);
    });
}

/** What git ignores now. An agent that rewrites .gitignore must not get the user's .env committed. */
export function ignoredFiles(folder: string): string[] {
  const status = mustGit(folder, [...STATUS, '--ignored=matching', '--', ':/']);
  return splitNul(status).flatMap((entry) => (entry.startsWith('!! ') ? entry.slice(3) : []));
}

/** Work that no commit here can hold: a new repository inside this one, or uncommitted changes in a submodule. */
export function nestedWork(checkout: Checkout, dirty = dirtyFiles(checkout)): string[] {
  const top = topOf(checkout.folder);
  return dirty.filter(
    (path) =>
      path.endsWith('/') ||
      (isRepository(join(top, path)) && git(join(top, path), ['status', '--porcelain'])),
  );
}

/** The work as a tree object: HEAD, with the dirty files as they are. The real index is left alone. */
export function snapshot(checkout: Checkout, dirty = dirtyFiles(checkout)): string {
  const top = topOf(checkout.folder);
  const input = dirty.flatMap((path) => (path.endsWith('/') ? [] : `${path}\0`)).join('');
  return withIndex(top, 'HEAD', (env) => {
    mustGit(top, ['update-index', '--add', '--remove', '--replace', '-z', '--stdin'], { env, input });
    return mustGit(top, ['write-tree'], { env }).trim();
  });
}

/** Turns the working files from one tree into another, and touches no file on which the two agree. */
export function moveFiles(folder: string, from: string, to: string): void {
  const top = topOf(folder);
  withIndex(top, from, (env) => {
    git(top, ['update-index', '-q', '--refresh'], { env });
    mustGit(top, ['read-tree', '-m', '-u', from, to], { env });
  });
}

export function filesBetween(folder: string, from: string, to: string, ...flags: string[]): string[] {
  return splitNul(
    mustGit(folder, ['diff-tree', '-r', '-z', '--name-only', '--no-renames', ...flags, from, to]),
  );
}

/** Puts HEAD back on `branch` at `base`. Whatever the agent committed stays, as uncommitted work. */
export function rewind(folder: string, branch: string | undefined, base: string): void {
  if (branchOf(folder) !== branch) {
    mustGit(folder, branch ? ['symbolic-ref', 'HEAD', branch] : ['update-ref', '--no-deref', 'HEAD', base]);
  }
  if (headOf(folder) !== base) mustGit(folder, ['reset', '--quiet', base]);
}

/** Keeps a tree on a branch of its own, and returns the branch's name. */
export function park(folder: string, tree: string, base: string, id: string, message: string): string {
  const commit = mustGit(folder, ['commit-tree', tree, '-p', base], { input: message }).trim();
  const stem = `ralph-parked/${id.replace(/[^\p{L}\p{N}_-]+/gu, '-')}`;
  for (let count = 1; ; count++) {
    const name = count === 1 ? stem : `${stem}-${count}`;
    const taken = git(folder, ['rev-parse', '--verify', '--quiet', `refs/heads/${name}^{tree}`])?.trim();
    if (!taken) mustGit(folder, ['branch', name, commit]);
    if (!taken || taken === tree) return name;
  }
}

export function switchTo(folder: string, name: string, needed: string): void {
  if (branchOf(folder) === `refs/heads/${name}`) return;
  if (name.startsWith('-') || git(folder, ['check-ref-format', `refs/heads/${name}`]) === undefined) {
    throw new RalphError(
      'usage',
      `branchName ${JSON.stringify(name)} is not a name that git accepts. Correct it.`,
    );
  }
  const exists = git(folder, ['rev-parse', '--verify', '--quiet', `refs/heads/${name}`]) !== undefined;
  const holds = (revision: string) =>
    git(folder, ['cat-file', '-e', `${revision}:./${needed}`]) !== undefined;
  if (exists && holds('HEAD') && !holds(name)) {
    throw new RalphError(
      'refused',
      `branchName is ${name}, and that branch has no ${needed}. Merge this branch into it, or choose another name.`,
    );
  }
  mustGit(folder, ['switch', '--quiet', ...(exists ? [] : ['--create']), name]);
}

/** Of `paths`, those that git can commit: inside the repository, there, and not ignored. */
export function committable(folder: string, paths: string[]): string[] {
  const top = topOf(folder);
  return paths.filter(
    (path) =>
      !relative(top, resolve(folder, path)).startsWith('..') &&
      existsSync(resolve(folder, path)) &&
      git(folder, ['check-ignore', '--quiet', '--', path]) === undefined,
  );
}

/** A git command that we killed leaves its lock files behind. */
export function removeLocks(folder: string): void {
  for (const name of ['index', 'HEAD', branchOf(folder) ?? 'HEAD']) {
    rmSync(`${gitPath(folder, name)}.lock`, { force: true });
  }
}

export function gitPath(folder: string, name: string): string {
  return locate(folder, '--git-path', name);
}

/** Git calls block all the stories at work, so a folder's fixed places are asked for once. */
function locate(folder: string, ...question: string[]): string {
  const key = [folder, ...question].join('\0');
  const path = located.get(key) ?? resolve(folder, mustGit(folder, ['rev-parse', ...question]).trim());
  located.set(key, path);
  return path;
}

function withIndex<T>(top: string, tree: string, action: (env: Record<string, string>) => T): T {
  return withIndexCopy(gitPath(top, 'index'), (env) => {
    mustGit(top, ['read-tree', '--reset', tree], { env });
    return action(env);
  });
}
