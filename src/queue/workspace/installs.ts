import { cpSync, lstatSync } from 'node:fs';
import { basename, join, relative, resolve } from 'node:path';
import type { Copy } from '../../copy/copy.ts';
import { mirror } from '../../copy/mirror.ts';
import { holdsPackages, installedAtMs, isDispensable } from '../../copy/packages.ts';
import { mirrored, type PathMap } from '../../copy/paths.ts';
import type { Place } from '../../store/place.ts';
import { attempt, listIfPresent, loadIfWhole, writeAtomic } from '../../system/files.ts';
import { isBuildProduct, isToolFolder } from '../changes.ts';

// No commit holds what git ignores, such as the packages that a story has installed. What a delivered story has
// made of that kind is kept beside the workspaces, and brought to each before its next story or check.

/** Its name among the workspaces. It outlasts them while the run can be resumed. */
export const INSTALLS_FOLDER = 'installs';
export const IGNORED_FILES_PATH = '.omk/state/ignored';

export type Installs = ReturnType<typeof openInstalls>;

/** Paths are from the repository's root. */
interface Stored {
  /** In the order in which they were made. */
  paths: string[];
  leftBehind: LeftBehind;
}

/** What git ignores, and so the user's checkout lacks: `folders` that tools can fill again, and other `files`. */
export type LeftBehind = Record<'folders' | 'files', string[]>;

export function openInstalls(place: Place, root: string, workspaces: string) {
  const [base, listFile] = ['files', 'list.json'].map((name) => join(workspaces, INSTALLS_FOLDER, name)) as [
    string,
    string,
  ];
  const stored = loadIfWhole<Stored>(listFile) ?? { paths: [], leftBehind: { folders: [], files: [] } };
  /** For each copy: how many of the paths it has, and when its item began. */
  const copies = new WeakMap<Copy, { count: number; sinceMs: number }>();
  const stateOf = (copy: Copy) => copies.get(copy) ?? { count: 0, sinceMs: Infinity };

  async function transfer(from: string, to: string, paths: string[], signal: AbortSignal): Promise<void> {
    const map: PathMap = {
      root: mirrored({ base: from }, root),
      origin: from,
      base: to,
      scripts: [],
      home: place.home,
    };
    if (paths.length > 0) await mirror(map, { paths: paths.map((path) => resolve(map.root, path)), signal });
  }

  return {
    leftBehind: stored.leftBehind,
    async bringTo(copy: Copy, signal: AbortSignal): Promise<void> {
      const due = stored.paths.slice(stateOf(copy).count);
      copies.set(copy, { ...stateOf(copy), count: stored.paths.length });
      await transfer(base, copy.map.base, due, signal);
    },
    beginItem: (copy: Copy) => copies.set(copy, { ...stateOf(copy), sinceMs: Date.now() }),
    /** `ignored` is what git ignores in the copy. */
    async takeFrom(copy: Copy, ignored: string[], signal: AbortSignal): Promise<void> {
      const { count, sinceMs } = stateOf(copy);
      const top = mirrored(copy.map, root);
      const made = ignored.map((entry) => ({ entry, paths: madeSince(resolve(top, entry), sinceMs) }));
      const paths = made.flatMap((it) => it.paths).map((path) => relative(top, path));
      if (paths.length === 0) return;
      await transfer(copy.map.base, base, paths, signal);
      if (count === stored.paths.length) copies.set(copy, { sinceMs, count: count + paths.length });
      stored.paths = stored.paths.concat(paths);
      for (const { entry } of made.filter((it) => it.paths.length > 0 && !isBuildProduct(it.entry))) {
        const canBeMadeAgain =
          entry.endsWith('/') && (isToolFolder(entry) || holdsPackages(join(top, entry)));
        const list = stored.leftBehind[canBeMadeAgain ? 'folders' : 'files'];
        if (!list.includes(entry)) list.push(entry);
        if (!canBeMadeAgain)
          cpSync(join(top, entry), join(place.project, IGNORED_FILES_PATH, entry), {
            recursive: true,
            verbatimSymlinks: true,
          });
      }
      writeAtomic(listFile, JSON.stringify(stored));
    },
  };
}

/** A package counts as one file, so the cost is the same however large it is. */
function madeSince(path: string, sinceMs: number): string[] {
  const stats = attempt(() => lstatSync(path));
  if (
    !stats ||
    isDispensable(path, stats) ||
    path.includes(join('.omk', 'state')) ||
    basename(path) === '.omk'
  )
    return [];
  const madeAtMs = installedAtMs(path, stats) ?? (stats.isDirectory() ? undefined : stats.ctimeMs);
  if (madeAtMs !== undefined) return madeAtMs > sinceMs ? [path] : [];
  return listIfPresent(path).flatMap((name) => madeSince(join(path, name), sinceMs));
}
