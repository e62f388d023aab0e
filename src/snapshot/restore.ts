import { chmodSync, lstatSync, mkdirSync, readdirSync, rmdirSync } from 'node:fs';
import { join } from 'node:path';
import { RalphError } from '../base/error.ts';
import { foldersOf } from '../base/paths.ts';
import { prepareStateFolder } from '../store/state-file.ts';
import { describeError } from '../system/describe-error.ts';
import { attempt, moveFile, removeFile, removeTree } from '../system/files.ts';
import type { Change } from './compare.ts';
import { type Name, onDisk } from './names.ts';
import { editIndex, isLink, type KeptFile } from './snapshot.ts';
import { type Store, withOwnIndex } from './store.ts';

/** A change whose `before` a snapshot has kept, if there is one. */
export type Restorable = Omit<Change, 'before'> & { before?: KeptFile };

/**
 * Gives each file its version from `before`, and touches no other. Returns those that could not be put back.
 * All are written elsewhere first and then renamed into place, so a full disk changes nothing,
 * and a kill leaves each file whole.
 */
export async function restoreFiles(store: Store, changes: Restorable[]): Promise<Restorable[]> {
  const { root, place } = store;
  const staging = join(place.stateFolder, 'restoring');
  const clear = () => removeTree(staging);
  const written = changes.filter(({ before }) => before);
  prepareStateFolder(place);
  clear();
  mkdirSync(staging, { mode: 0o700 });
  try {
    await withOwnIndex(store, undefined, async (git) => {
      await editIndex(git, new Map(written.map(({ name, before }) => [name, before])));
      await git(['checkout-index', '--all', `--prefix=${staging}/`]);
    }).catch((error) => {
      throw new RalphError(
        `Nothing was changed, since the files could not be written first, as on a full disk. ${describeError(error)}`,
      );
    });
    // Removals come first, as a file may take the place of a folder.
    return [...changes.filter(({ before }) => !before), ...written].filter(
      ({ name, before, after }) =>
        !attempt(() => (before ? put(root, staging, name, before, Boolean(after)) : remove(root, name))),
    );
  } finally {
    clear();
  }
}

function put(root: string, staging: string, name: Name, file: KeptFile, isKnown: boolean): boolean {
  for (const folder of foldersOf(name)) {
    const stats = lstatSync(onDisk(root, folder), { throwIfNoEntry: false });
    // Nothing is written through a link, which may lead anywhere.
    if (stats && !stats.isDirectory()) return false;
    if (!stats) mkdirSync(onDisk(root, folder));
  }
  const present = lstatSync(onDisk(root, name), { throwIfNoEntry: false });
  if (present?.isDirectory()) removeEmptyFolders(root, name);
  // It lies where snapshots do not look, so none holds it.
  else if (present && !isKnown) return false;
  if (!isLink(file)) chmodSync(onDisk(staging, name), file.mode);
  moveFile(onDisk(staging, name), onDisk(root, name));
  return true;
}

function remove(root: string, name: Name): boolean {
  removeFile(onDisk(root, name));
  // This fails for a folder that holds anything.
  for (const folder of foldersOf(name).reverse()) attempt(() => rmdirSync(onDisk(root, folder)));
  return true;
}

/** Throws if there is any file in it. */
function removeEmptyFolders(root: string, folder: Name): void {
  for (const entry of readdirSync(onDisk(root, folder), { withFileTypes: true, encoding: 'latin1' })) {
    if (entry.isDirectory()) removeEmptyFolders(root, `${folder}/${entry.name}`);
  }
  rmdirSync(onDisk(root, folder));
}
