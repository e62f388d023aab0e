import { existsSync, mkdirSync, mkdtempSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { RalphError } from '../base/error.ts';
import { shortHash } from '../base/text.ts';
import { withLock } from '../store/lock.ts';
import type { Place } from '../store/place.ts';
import { digestOf } from '../system/file-digests.ts';
import { loadIfWhole, removeTree, writeAtomic } from '../system/files.ts';
import { isWithin, userHome } from '../system/folders.ts';
import { type GitOptions, git, isIgnored, runGit } from '../system/git.ts';
import { withSlashes } from '../system/spelling.ts';

/** Where a project's snapshots are kept: a git repository of ours, whose work tree is the user's files. */
export interface Store {
  place: Place;
  folder: string;
  /** The folder that a snapshot holds: the project's repository, or else the project. */
  root: string;
  /** Leads from the root to the project, with a closing slash. */
  prefix: string;
}

/** Runs git in a store. What it prints has one character for each byte. */
export type StoreGit = (args: string[], options?: Pick<GitOptions, 'input'>) => Promise<string>;

/** Whatever the project's attributes say, git must take each file byte for byte, and show any text in a diff. */
const ATTRIBUTES = '* -text -eol -filter -ident -working-tree-encoding !diff\n';

export function storeFolder({ records }: Pick<Place, 'records'>): string {
  return join(records, 'snapshots');
}

/** Makes the store if there is none. Its root stays the same, whatever becomes of the user's repository. */
export async function openStore(place: Place): Promise<Store> {
  const folder = storeFolder(place);
  const layoutFile = join(folder, 'layout.json');
  const fits = (prefix?: string): prefix is string =>
    prefix !== undefined && withSlashes(`${place.project}/`).endsWith(`/${prefix}`);
  const stored = () => loadIfWhole<{ prefix: string }>(layoutFile)?.prefix;
  if (!fits(stored())) {
    const prefix = await prefixInRepository(place.project);
    withStoreLock(place, () => {
      if (fits(stored())) return;
      // A package that has been moved out of its repository has another root, so its snapshots do not fit.
      removeTree(folder);
      makeRepository(folder);
      writeAtomic(layoutFile, JSON.stringify({ version: 1, prefix }));
    });
  }
  const prefix = stored() ?? '';
  return { place, folder, prefix, root: rootOf(place.project, prefix) };
}

/** The project's repository, or else the project. */
export async function findRoot(project: string): Promise<string> {
  return rootOf(project, await prefixInRepository(project));
}

/** Empty outside git, in a folder that its repository ignores, and in a home folder's repository of dotfiles. */
async function prefixInRepository(project: string): Promise<string> {
  const result = await runGit(project, ['rev-parse', '--show-prefix']);
  const prefix = result.kind === 'ok' ? result.stdout.slice(0, -1) : '';
  const isOwnRoot = !prefix || isHomeOrAbove(rootOf(project, prefix)) || (await isIgnored(project, '.'));
  return isOwnRoot ? '' : prefix;
}

function rootOf(project: string, prefix: string): string {
  return resolve(project, prefix.replace(/[^/]+/g, '..'));
}

export function isHomeOrAbove(folder: string): boolean {
  return folder === dirname(folder) || isWithin(folder, userHome());
}

/** It is not the project's lock, so a transaction may hold that meanwhile. */
export function withStoreLock<T>(place: Place, action: () => T): T {
  return withLock({ ...place, key: shortHash(`${place.key}.snapshots`) }, action);
}

export function gitIn(
  { folder, root }: Store,
  signal?: AbortSignal,
  index = join(folder, 'index'),
): StoreGit {
  const env = {
    GIT_DIR: folder,
    GIT_WORK_TREE: root,
    GIT_OBJECT_DIRECTORY: join(folder, 'objects'),
    GIT_INDEX_FILE: index,
  };
  return (args, options) => git(root, args, { ...options, env, signal, encoding: 'latin1' });
}

/** Gives `action` an index of its own, so that no process waits for another, and a killed one leaves no lock. */
export async function withOwnIndex<T>(
  store: Store,
  signal: AbortSignal | undefined,
  action: (git: StoreGit, index: string) => Promise<T>,
): Promise<T> {
  const scratch = mkdtempSync(join(store.folder, 'scratch', `${process.pid}-`));
  const index = join(scratch, 'index');
  try {
    return await action(gitIn(store, signal, index), index);
  } finally {
    removeTree(scratch);
  }
}

/** Keeps a value under its digest, which is returned. */
export function saveValue({ folder }: Store, value: unknown): string {
  const id = digestOf(value).slice(0, 32);
  const file = join(folder, 'values', id);
  if (!existsSync(file)) writeAtomic(file, JSON.stringify(value), { mode: 0o600 });
  return id;
}

export function loadValue<T>({ folder }: Store, id: string): T {
  const value = loadIfWhole<T>(join(folder, 'values', id));
  if (value !== undefined) return value;
  throw new RalphError(`A snapshot in ${folder} is damaged or gone. Delete that folder to begin afresh.`);
}

/** Made by hand, since `git init` would need git, and would take the user's templates. */
function makeRepository(folder: string): void {
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  for (const name of ['objects', 'refs', 'scratch']) mkdirSync(join(folder, name), { mode: 0o700 });
  const write = (name: string, text: string) => writeAtomic(join(folder, name), text, { mode: 0o600 });
  write('HEAD', 'ref: refs/heads/main\n');
  write('info/attributes', ATTRIBUTES);
  // Each of these overrides what the user's own config may say.
  const settings = {
    repositoryFormatVersion: 0,
    sharedRepository: '0600',
    fileMode: process.platform !== 'win32',
    ignoreCase: existsSync(join(folder, 'head')),
    precomposeUnicode: true,
    hooksPath: 'none',
    compression: 1,
    trustctime: true,
    checkStat: 'default',
    ignoreStat: false,
    fsmonitor: '',
    splitIndex: false,
    untrackedCache: false,
    sparseCheckout: false,
    protectNTFS: process.platform === 'win32',
    quotePath: false,
  };
  const lines = Object.entries(settings).map(([key, value]) => `\t${key} = ${value}\n`);
  write('config', `[core]\n${lines.join('')}`);
}
