import { constants } from 'node:fs';
import { splitNul } from '../system/git.ts';
import { type Name, nulTerminated } from './names.ts';
import { gitIn, loadValue, type Store, type StoreGit, saveValue, withOwnIndex } from './store.ts';

/** A project's files at one moment: the id of a git tree, a dot, and the id of its `Extras`. */
export type Snapshot = string;

/** What a git tree cannot say. */
export interface Extras {
  /** Gives the permissions of the files that `modes` leaves out. */
  umask: number;
  modes: [Name, mode: number][];
  /** Those whose content is not kept, each with a mark that differs once it has changed. */
  unkept: [Name, mark: string][];
  /** Not looked at, so nothing is known of the files there. */
  skipped: Name[];
  /** What git ignores. */
  ignored: Name[];
}

/** `mode` is as `lstat` gives it. */
export type KeptFile = { kind: 'kept'; blob: string; mode: number };
export type FileVersion = KeptFile | { kind: 'unkept'; mark: string };

export const EMPTY_TREE = '4b825dc642cb6eb9a060e54bf8d69288fbee4904';
export const NO_EXTRAS: Extras = { umask: 0o022, modes: [], unkept: [], skipped: [], ignored: [] };
/** The mark of a repository's `.git`. */
export const REPOSITORY = 'a repository';

const BLOBS_AT_ONCE = 200;

export function snapshotOf(store: Store, tree: string, extras: Extras): Snapshot {
  return `${tree}.${saveValue(store, extras)}`;
}

export function partsOf(snapshot: Snapshot): { tree: string; extrasId: string } {
  const [tree = '', extrasId = ''] = snapshot.split('.');
  return { tree, extrasId };
}

export function extrasOf(store: Store, snapshot: Snapshot): Extras {
  return loadValue(store, partsOf(snapshot).extrasId);
}

export function isSameVersion(one: FileVersion | undefined, other: FileVersion | undefined): boolean {
  return JSON.stringify(one) === JSON.stringify(other);
}

export function isRepositoryMark(version: FileVersion | undefined): boolean {
  return version?.kind === 'unkept' && version.mark === REPOSITORY;
}

export function isLink({ mode }: { mode: number }): boolean {
  return (mode & constants.S_IFMT) === constants.S_IFLNK;
}

/** The mode that git stores. */
export function gitMode(mode: number): number {
  return isLink({ mode }) ? constants.S_IFLNK : constants.S_IFREG | (mode & 0o100 ? 0o755 : 0o644);
}

/** The mode that git would give the file at a checkout. */
export function usualMode(mode: number, umask: number): number {
  return isLink({ mode }) ? constants.S_IFLNK : constants.S_IFREG | ((mode & 0o100 ? 0o777 : 0o666) & ~umask);
}

/** Returns the way to complete an entry of the snapshot's tree. */
export function keptFileIn({ modes, umask }: Extras): (name: Name, mode: string, blob: string) => KeptFile {
  const unusual = new Map(modes);
  return (name, mode, blob) => ({
    kind: 'kept',
    blob,
    mode: unusual.get(name) ?? usualMode(Number.parseInt(mode, 8), umask),
  });
}

/** The kept files come first, in git's order. */
export async function listFiles(store: Store, snapshot: Snapshot): Promise<Map<Name, FileVersion>> {
  const [{ tree }, extras] = [partsOf(snapshot), extrasOf(store, snapshot)];
  const keptFile = keptFileIn(extras);
  const files = new Map<Name, FileVersion>();
  for (const line of tree === EMPTY_TREE ? [] : splitNul(await gitIn(store)(['ls-tree', '-r', '-z', tree]))) {
    const tab = line.indexOf('\t');
    const [mode = '', , blob = ''] = line.slice(0, tab).split(' ');
    files.set(line.slice(tab + 1), keptFile(line.slice(tab + 1), mode, blob));
  }
  for (const [name, mark] of extras.unkept) files.set(name, { kind: 'unkept', mark });
  return files;
}

/** The contents, by blob. */
export async function readBlobs(git: StoreGit, blobs: string[]): Promise<Map<string, Buffer>> {
  const contents = new Map<string, Buffer>();
  for (let from = 0; from < blobs.length; from += BLOBS_AT_ONCE) {
    const input = `${blobs.slice(from, from + BLOBS_AT_ONCE).join('\n')}\n`;
    const output = await git(['cat-file', '--batch'], { input });
    for (let start = 0; start < output.length; ) {
      const body = output.indexOf('\n', start) + 1;
      const [blob = '', , size] = output.slice(start, body - 1).split(' ');
      if (size) contents.set(blob, Buffer.from(output.slice(body, body + Number(size)), 'latin1'));
      start = size ? body + Number(size) + 1 : body;
    }
  }
  return contents;
}

export async function keepBytes(store: Store, input: Buffer, mode = 0o100644): Promise<KeptFile> {
  return {
    kind: 'kept',
    blob: (await gitIn(store)(['hash-object', '-w', '--stdin'], { input })).trim(),
    mode,
  };
}

/** By name, the version that a file is to have, or nothing if it is to be gone. */
export type Edits = Map<Name, FileVersion | undefined>;

/** A snapshot that is like `base`, but for `edits`. */
export async function amendSnapshot(store: Store, base: Snapshot, edits: Edits): Promise<Snapshot> {
  if (edits.size === 0) return base;
  const extras = extrasOf(store, base);
  const [modes, unkept] = [new Map(extras.modes), new Map(extras.unkept)];
  for (const [name, version] of edits) {
    modes.delete(name);
    unkept.delete(name);
    if (version?.kind === 'unkept') unkept.set(name, version.mark);
    if (version?.kind === 'kept' && version.mode !== usualMode(version.mode, extras.umask))
      modes.set(name, version.mode);
  }
  const tree = await amendTree(store, partsOf(base).tree, edits);
  return snapshotOf(store, tree, { ...extras, modes: [...modes], unkept: [...unkept] });
}

export async function amendTree(store: Store, tree: string, edits: Edits): Promise<string> {
  if (tree === EMPTY_TREE && ![...edits.values()].some((version) => version?.kind === 'kept')) return tree;
  return withOwnIndex(store, undefined, async (git) => {
    if (tree !== EMPTY_TREE) await git(['read-tree', tree]);
    await editIndex(git, edits);
    return (await git(['write-tree', '--missing-ok'])).trim();
  });
}

export async function editIndex(git: StoreGit, edits: Edits): Promise<void> {
  const lines = [...edits].map(([name, version]) =>
    version?.kind === 'kept'
      ? `${gitMode(version.mode).toString(8)} ${version.blob}\t${name}`
      : `0 ${EMPTY_TREE}\t${name}`,
  );
  if (lines.length > 0) await git(['update-index', '-z', '--index-info'], { input: nulTerminated(lines) });
}
