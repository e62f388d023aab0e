import { existsSync, rmSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { RalphError, UsageError } from '../base/error.ts';
import {
  askGit,
  type Env,
  type GitOptions,
  git,
  objectId,
  runGit,
  splitNul,
  withIndexCopy,
} from '../system/git.ts';
import type { Files } from './source.ts';
import type { Change, Standing } from './standing.ts';

/** `prefix` leads from `top` to the folder. A worktree has a `gitFolder` of its own, and its refs in `common`. */
type Layout = Record<'top' | 'prefix' | 'gitFolder' | 'common', string>;

const layouts = new Map<string, Layout>();

/** Asked for once, for as long as git's folder is there. */
export async function layoutOf(folder: string): Promise<Layout> {
  const known = layouts.get(folder);
  if (known && existsSync(known.gitFolder)) return known;
  const answer = await git(folder, [
    'rev-parse',
    '--git-dir',
    '--git-common-dir',
    '--show-cdup',
    '--show-prefix',
  ]);
  const [own = '', common = '', up = '', prefix = ''] = answer.split('\n');
  const layout = {
    top: resolve(folder, up),
    prefix,
    gitFolder: resolve(folder, own),
    common: resolve(folder, common),
  };
  layouts.set(folder, layout);
  return layout;
}

/** A folder's `paths` as git lists them, from the repository's root. */
export async function fromTop(folder: string, paths: string[]): Promise<string[]> {
  const { prefix } = await layoutOf(folder);
  return paths.map((path) => prefix + path);
}

export function headOf(folder: string): Promise<string | undefined> {
  return objectId(folder, 'HEAD');
}

/** The ref that HEAD points at, unless it is detached. */
export function branchOf(folder: string): Promise<string | undefined> {
  return askGit(folder, ['symbolic-ref', '--quiet', 'HEAD']);
}

export async function isAncestor(folder: string, older: string, newer: string): Promise<boolean> {
  return (await askGit(folder, ['merge-base', '--is-ancestor', older, newer])) !== undefined;
}

/** The tree of `base`, with the files at `paths` as they are now. The real index is left alone. */
export function snapshot(folder: string, base: string, paths: string[]): Promise<string> {
  return withIndex(folder, base, (top, env) => treeWith(top, paths, { env }));
}

/** The tree that a commit of `work` has. It lacks a file that has been taken out of git, and is still on the disk. */
export function snapshotOfWork(
  folder: string,
  { tip, hasStaged }: Standing,
  work: Change[],
  signal: AbortSignal,
) {
  const present = new Set(work.flatMap(({ kind, path }) => (kind === 'removed' ? [] : path)));
  const removed = work.flatMap(({ path }) => (present.has(path) ? [] : `${path}\0`)).join('');
  return withIndex(folder, hasStaged ? tip : undefined, async (top, env) => {
    if (removed) await git(top, ['update-index', '--force-remove', '-z', '--stdin'], { env, input: removed });
    return treeWith(top, [...present], { env, signal });
  });
}

async function treeWith(top: string, paths: string[], options: GitOptions): Promise<string> {
  const input = paths.flatMap((path) => (path.endsWith('/') ? [] : `${path}\0`)).join('');
  await git(top, ['update-index', '--add', '--remove', '--replace', '-z', '--stdin'], { ...options, input });
  return (await git(top, ['write-tree'], options)).trim();
}

/** The tree of `base`, with those of its differences from the tree `other` that are `taken` by their path. */
export async function blend(folder: string, base: string, other: string, isTaken: (path: string) => boolean) {
  const taken = (await differences(folder, base, other)).filter(({ path }) => isTaken(path));
  const input = taken.map(({ mode, id, path }) => `${mode} ${id}\t${path}\0`).join('');
  return withIndex(folder, base, async (top, env) => {
    await git(top, ['update-index', '-z', '--index-info'], { env, input });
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

/** A file that is missing on one side has a mode of zeros there. */
export async function differences(folder: string, from: string, to: string) {
  const raw = await git(folder, ['diff-tree', '-r', '-z', '--no-renames', from, to]);
  return [...raw.matchAll(/:(\d+) (\d+) (\w+) (\w+) \w\0([^\0]*)/g)].map(
    ([, oldMode = '', mode = '', oldId = '', id = '', path = '']) => ({ path, oldMode, oldId, mode, id }),
  );
}

export async function filesBetween(folder: string, from: string, to: string): Promise<string[]> {
  return (await differences(folder, from, to)).map(({ path }) => path);
}

export async function commitsBetween(folder: string, from: string, to: string): Promise<string[]> {
  return (await git(folder, ['rev-list', `${from}..${to}`])).split('\n').filter(Boolean);
}

/** The files that these commits changed. */
export async function filesOf(folder: string, commits: string[]): Promise<string[]> {
  const args = [
    'diff-tree',
    '--stdin',
    '-r',
    '-z',
    '--root',
    '--no-commit-id',
    '--name-only',
    '--no-renames',
  ];
  return splitNul(await git(folder, args, { input: commits.map((id) => `${id}\n`).join('') }));
}

/** The files at `paths` as a checkout of `revision` would have them. */
export async function filesAt(folder: string, revision: string, paths: string[]): Promise<Files> {
  const listing = await git(folder, [
    '--literal-pathspecs',
    'ls-tree',
    '-z',
    '--name-only',
    revision,
    '--',
    ...paths,
  ]);
  const files: Files = {};
  for (const path of splitNul(listing).filter((it) => paths.includes(it))) {
    const text = await git(folder, ['cat-file', '--filters', `${revision}:./${path}`], {
      encoding: 'latin1',
    });
    files[path] = Buffer.from(text, 'latin1');
  }
  return files;
}

/** Makes the index agree with HEAD on the project's `paths`. */
export async function unstage(folder: string, paths: string[]): Promise<void> {
  const args = ['--literal-pathspecs', 'reset', '--quiet', '--pathspec-from-file=-', '--pathspec-file-nul'];
  if (paths.length > 0) await git(folder, args, { input: paths.join('\0') });
}

/** It is never signed: nobody may be there to unlock a key, and it only keeps work from being lost. */
export async function commitTree(folder: string, tree: string, base: string, message: string) {
  return (await git(folder, ['commit-tree', '--no-gpg-sign', tree, '-p', base], { input: message })).trim();
}

/** A git command that we killed leaves its lock files behind. */
export async function removeLocks(folder: string): Promise<void> {
  const [{ gitFolder, common }, branch] = [await layoutOf(folder), await branchOf(folder)];
  const locked = [
    join(gitFolder, 'index'),
    join(gitFolder, 'HEAD'),
    ...(branch ? [join(common, branch)] : []),
  ];
  for (const path of locked) rmSync(`${path}.lock`, { force: true });
}

/** Runs `action` on a copy of the index, which holds `tree` if one is given. */
export async function withIndex<T>(
  folder: string,
  tree: string | undefined,
  action: (top: string, env: Env) => Promise<T>,
) {
  const { top, gitFolder } = await layoutOf(folder);
  return withIndexCopy(join(gitFolder, 'index'), async (env) => {
    if (tree) await git(top, ['read-tree', '--reset', tree], { env });
    return action(top, env);
  });
}

/** The arguments of the git command that goes to the branch `name`, which must have the file `needed` if this one has it. */
export async function switchArguments(folder: string, name: string, needed: string): Promise<string[]> {
  const ref = `refs/heads/${name}`;
  if (name.startsWith('-') || (await runGit(folder, ['check-ref-format', ref])).kind === 'no') {
    throw new UsageError(`branchName ${JSON.stringify(name)} is not a name that git accepts. Correct it.`);
  }
  const exists = await objectId(folder, ref);
  const holdsIt = (revision: string) => objectId(folder, `${revision}:./${needed}`);
  if (exists && (await holdsIt('HEAD')) && !(await holdsIt(ref))) {
    throw new RalphError(
      `branchName is ${name}, and that branch has no ${needed}. Merge this branch into it, or choose another name.`,
    );
  }
  return ['switch', '--quiet', '--no-overwrite-ignore', ...(exists ? [] : ['--create']), name];
}
