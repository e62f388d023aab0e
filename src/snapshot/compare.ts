import { parseRawDiff } from '../git/repository.ts';
import { entryFor, type Name, pathInProject } from './names.ts';
import {
  amendTree,
  EMPTY_TREE,
  type Extras,
  extrasOf,
  type FileVersion,
  gitMode,
  isSameVersion,
  keptFileIn,
  listFiles,
  partsOf,
  type Snapshot,
} from './snapshot.ts';
import { gitIn, type Store } from './store.ts';

/** A file that differs between two snapshots. It has no version on a side where it is absent. */
export interface Change {
  name: Name;
  /** From the project's folder. */
  path: string;
  before?: FileVersion;
  after?: FileVersion;
  /** If git ignores it on either side: the path of the file or folder that it ignores. */
  ignoredAs?: string;
}

/** In the order of their names. */
export async function compareSnapshots(store: Store, from: Snapshot, to: Snapshot): Promise<Change[]> {
  if (from === to) return [];
  const [old, now] = [extrasOf(store, from), extrasOf(store, to)];
  const [before, after] = [unkeptIn(old), unkeptIn(now)];
  const [keptBefore, keptAfter] = [keptFileIn(old), keptFileIn(now)];
  const trees = [partsOf(from).tree, partsOf(to).tree];
  const raw =
    trees[0] === trees[1] ? '' : await gitIn(store)(['diff-tree', '-r', '-z', '--no-renames', ...trees]);
  for (const { path: name, oldMode, oldId, mode, id } of parseRawDiff(raw)) {
    if (Number(oldMode)) before.set(name, keptBefore(name, oldMode, oldId));
    if (Number(mode)) after.set(name, keptAfter(name, mode, id));
  }

  const [oldModes, modes] = [new Map(old.modes), new Map(now.modes)];
  const withNewMode = [...oldModes.keys(), ...modes.keys()].filter(
    (name) => oldModes.get(name) !== modes.get(name) && !before.has(name) && !after.has(name),
  );
  const files = withNewMode.length > 0 ? await listFiles(store, to) : undefined;
  for (const name of withNewMode) {
    const version = files?.get(name);
    if (version?.kind !== 'kept') continue;
    before.set(name, keptBefore(name, gitMode(version.mode).toString(8), version.blob));
    after.set(name, version);
  }

  const ignored = new Set([...old.ignored, ...now.ignored]);
  const [skippedBefore, skippedAfter] = [new Set(old.skipped), new Set(now.skipped)];
  return [...new Set([...before.keys(), ...after.keys()])].sort().flatMap((name) => {
    const sides = { before: before.get(name), after: after.get(name) };
    // A file that only comes into sight, as when a .gitignore changes, has not been added.
    const isUnknown =
      (!sides.before && entryFor(skippedBefore, name)) || (!sides.after && entryFor(skippedAfter, name));
    if (isUnknown || isSameVersion(sides.before, sides.after)) return [];
    const entry = entryFor(ignored, name);
    return {
      name,
      path: pathInProject(store, name),
      ...sides,
      ignoredAs: entry && pathInProject(store, entry),
    };
  });
}

export function isInProject({ path }: Pick<Change, 'path'>): boolean {
  return !path.startsWith('../');
}

/** Whether `patchOf` has it. What git ignores may be secret. */
export function isInPatch({ before, after, ignoredAs }: Change): boolean {
  return !ignoredAs && before?.kind !== 'unkept' && after?.kind !== 'unkept';
}

/** The changes as `git diff` prints them, from the project's folder unless one lies outside it. */
export async function patchOf(store: Store, changes: Change[]): Promise<Buffer> {
  const shown = changes.filter(isInPatch);
  if (shown.length === 0) return Buffer.alloc(0);
  const treeOf = (side: 'before' | 'after') =>
    amendTree(store, EMPTY_TREE, new Map(shown.map((change) => [change.name, change[side]])));
  const relative = store.prefix && shown.every(isInProject) ? [`--relative=${store.prefix}`] : [];
  const args = [
    'diff-tree',
    '-p',
    '--find-renames',
    ...relative,
    await treeOf('before'),
    await treeOf('after'),
  ];
  return Buffer.from(await gitIn(store)(args), 'latin1');
}

function unkeptIn({ unkept }: Extras): Map<Name, FileVersion> {
  return new Map(unkept.map(([name, mark]) => [name, { kind: 'unkept', mark }]));
}
