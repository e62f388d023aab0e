import { lstatSync } from 'node:fs';
import { dirname, join, relative, resolve } from 'node:path';
import { mirror } from '../../copy/mirror.ts';
import { holdsPackages, installedAtMs, isDispensable } from '../../copy/packages.ts';
import { mirrored, type PathMap } from '../../copy/paths.ts';
import type { Repository } from '../../git/repository.ts';
import type { WorkTree } from '../../git/work-tree.ts';
import type { Underway } from '../../store/ledger.ts';
import { attempt, copyTree, listIfPresent, loadIfWhole, writeAtomic } from '../../system/files.ts';
import { isBuildProduct, isToolFolder } from '../changes.ts';
import type { QueueContext } from '../context.ts';

// No commit holds what git ignores, such as the packages that a story has installed. What a story has made of that
// kind is kept beside the workspaces, and brought to each before its next story or check.

/** Its name among the workspaces. It outlasts them while the run can be resumed. */
export const INSTALLS_FOLDER = 'installs';
export const IGNORED_FILES_PATH = '.omk/state/ignored';

/** Brings a workspace what has been kept since it had `count` paths. Returns how many it has now. */
export async function bringInstalls(context: QueueContext, folder: string, count: number): Promise<number> {
  const paths = keptPaths(context);
  await transfer(context, installsFolder(context), folder, paths.slice(count));
  return paths.length;
}

/**
 * Saves what an item has made that git ignores. Files that no tool can make again go to the user's state folder.
 * With `isShared`, all of it is kept for the workspaces too, and the number of its paths is returned.
 */
export async function keepIgnored(
  context: QueueContext,
  { workspace }: Underway,
  files: WorkTree,
  isShared: boolean,
) {
  const { place, ledger } = context;
  const sinceMs = workspace?.workBeganAtMs;
  if (!sinceMs) return 0;
  const { root, home } = workspace;
  const made = (await files.look()).ignored
    .filter((entry) => !/(^|\/)\.omk\//.test(entry))
    .map((entry) => ({ entry, paths: madeSince(resolve(root, entry), sinceMs) }))
    .filter(({ paths }) => paths.length > 0);
  for (const { entry } of made.filter((it) => !isBuildProduct(it.entry))) {
    const canBeMadeAgain = entry.endsWith('/') && (isToolFolder(entry) || holdsPackages(join(root, entry)));
    const kept = join(place.project, IGNORED_FILES_PATH, entry);
    if (!canBeMadeAgain) copyTree(join(root, entry), kept);
    if (!canBeMadeAgain || isShared)
      ledger.change((stored) => {
        stored.leftBehind = { ...stored.leftBehind, [entry]: canBeMadeAgain ? 'folder' : 'file' };
      });
  }
  const paths = isShared ? made.flatMap((it) => it.paths).map((path) => relative(root, path)) : [];
  await transfer(context, dirname(home), installsFolder(context), paths);
  if (paths.length > 0) writeAtomic(listFile(context), JSON.stringify([...keptPaths(context), ...paths]));
  return paths.length;
}

const installsFolder = ({ ledger }: QueueContext) => join(ledger.read().workspaces ?? '', INSTALLS_FOLDER);
const listFile = (context: QueueContext) => join(installsFolder(context), 'paths.json');
/** From the repository's root, in the order in which they were made. */
const keptPaths = (context: QueueContext) => loadIfWhole<string[]>(listFile(context)) ?? [];

/** `from` and `to` are folders that hold a copy. */
async function transfer({ place, repository }: QueueContext, from: string, to: string, paths: string[]) {
  if (paths.length === 0) return;
  const origin = join(from, 'files');
  const root = mirrored({ base: origin }, (repository as Repository).root);
  const map: PathMap = { root, origin, base: join(to, 'files'), scripts: [], home: place.home };
  await mirror(map, {
    paths: paths.map((path) => resolve(root, path)),
    signal: new AbortController().signal,
  });
}

/** A package counts as one file, so the cost is the same however large it is. */
function madeSince(path: string, sinceMs: number): string[] {
  const stats = attempt(() => lstatSync(path));
  if (!stats || isDispensable(path, stats)) return [];
  const madeAtMs = installedAtMs(path, stats) ?? (stats.isDirectory() ? undefined : stats.ctimeMs);
  if (madeAtMs !== undefined) return madeAtMs > sinceMs ? [path] : [];
  return listIfPresent(path).flatMap((name) => madeSince(join(path, name), sinceMs));
}
