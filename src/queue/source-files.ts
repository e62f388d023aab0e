import { resolve } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { decodeText } from '../base/encoding.ts';
import { parseLeniently, valueIn } from '../base/json-syntax.ts';
import { SETTINGS_PATH } from '../base/paths.ts';
import { branchOf } from '../git/repository.ts';
import type { Learning } from '../loop/learnings.ts';
import { readSettings } from '../loop/options.ts';
import type { Project } from '../run/context.ts';
import { guardedFiles, type Item } from '../store/ledger.ts';
import { loadLedger } from '../store/ledger-file.ts';
import { withLock } from '../store/lock.ts';
import { attempt, readIfPresent, removeFile, writeAtomic } from '../system/files.ts';
import type { Files, ItemEnding, Listing, Source } from './source.ts';

export type SourceFiles = ReturnType<typeof openSourceFiles>;

/**
 * The source's files and the settings in the user's checkout, which they may edit at any time. While those cannot be
 * read, the run goes by the last that could. While an agent is in the checkout, it goes by the ledger's guarded copy.
 */
export function openSourceFiles({ place, emit }: Project, source: Source) {
  const paths = [...source.paths, SETTINGS_PATH];
  let lastRead = readFiles(place.project, paths);
  const read = (): Files => ({ ...lastRead, ...guardedFiles(loadLedger(place)) });
  const isOnBranch = async () => (await branchOf(place.project)) === loadLedger(place)?.branch;
  const withEnding = (files: Files, item: Item, ending: ItemEnding, learnings: Learning[]): Files =>
    ending === 'passed' && source.list(files).ticked?.includes(item.id)
      ? files
      : { ...files, ...source.filesAfter(files, item, ending, learnings) };

  /** Takes in the user's edits. Returns whether the files in the checkout are now those that the run goes by. */
  async function reload(): Promise<boolean> {
    const found = readFiles(place.project, paths);
    if (isDeepStrictEqual(found, lastRead)) return true;
    if (!canBeRead(source, found) || !(await isOnBranch())) return false;
    lastRead = found;
    return true;
  }

  return {
    paths,
    read,
    list: (): Listing => source.list(read()),
    reload,
    withEnding,
    /** Writes an item's ending into the checkout, unless that would write over an edit which cannot be read. */
    async writeEnding(item: Item, ending: ItemEnding, learnings: Learning[]): Promise<void> {
      if (!(await reload())) return;
      // `story add` takes the same lock.
      withLock(place, () => {
        lastRead = withEnding(readFiles(place.project, paths), item, ending, learnings);
        writeFiles(place.project, lastRead);
      });
    },
    /** A `git clean` takes a backlog that was never committed. */
    async restoreIfRemoved(): Promise<void> {
      const [path] = source.paths;
      if (!path || readIfPresent(resolve(place.project, path)) || !lastRead[path]) return;
      if (!(await isOnBranch())) return;
      writeFiles(place.project, { [path]: lastRead[path] });
      emit({ type: 'notice', text: `${path} had been removed, and was put back.` });
    },
  };
}

export function readFiles(folder: string, paths: string[]): Files {
  return Object.fromEntries(paths.map((path) => [path, readIfPresent(resolve(folder, path))]));
}

/** Writes only those that differ. */
export function writeFiles(folder: string, files: Files): void {
  const found = readFiles(folder, Object.keys(files));
  for (const [path, bytes] of Object.entries(files)) {
    if (isDeepStrictEqual(bytes, found[path])) continue;
    if (bytes) writeAtomic(resolve(folder, path), bytes);
    else removeFile(resolve(folder, path));
  }
}

function canBeRead(source: Source, files: Files): boolean {
  const settings = files[SETTINGS_PATH];
  return attempt(() => [source.list(files), settings && readSettings(settings)]) !== undefined;
}

/** Whether a formatter could have made `bytes` of the file at `path`. */
export function differsOnlyInLayout(source: Source, files: Files, path: string, bytes?: Buffer): boolean {
  const old = files[path];
  if (!old || !bytes) return false;
  const [one, other] = [decodeText(old), decodeText(bytes)];
  if (path.endsWith('.json')) return isDeepStrictEqual(jsonIn(one) ?? one, jsonIn(other) ?? other);
  // In Markdown, an indent makes a story a step of another.
  const termsIn = (it: Files) =>
    attempt(() => source.list(it).open.map(({ item, isReady }) => [item.id, item.verify, isReady]));
  return (
    one.replace(/\s+/g, '') === other.replace(/\s+/g, '') &&
    isDeepStrictEqual(termsIn(files), termsIn({ ...files, [path]: bytes }))
  );
}

function jsonIn(text: string): unknown {
  const { root, problem } = parseLeniently(text);
  return root && !problem ? valueIn(root) : undefined;
}
