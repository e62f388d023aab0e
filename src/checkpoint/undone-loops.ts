import { compareSnapshots, isInProject } from '../snapshot/compare.ts';
import { pathInProject, toName } from '../snapshot/names.ts';
import { type FileVersion, isSameVersion } from '../snapshot/snapshot.ts';
import { openStore, type Store } from '../snapshot/store.ts';
import { takeSnapshot } from '../snapshot/take.ts';
import type { Place } from '../store/place.ts';
import { git, splitNul } from '../system/git.ts';
import { type Checkpoint, loadCheckpoints } from './checkpoints-file.ts';

// Which loops' work is out of the files after an `undo`. That goes by content, as git or an editor can bring it back.

export interface UndoneWork {
  loops: Set<string>;
  /** The files whose undone work is still in the last commit, since an undo changes only files. */
  uncommitted: string[];
}

const NOTHING: UndoneWork = { loops: new Set(), uncommitted: [] };

/** The versions that a file has had, oldest first, with the loops whose work each holds. */
type History = { version?: FileVersion; loops: string[]; isUsers?: boolean }[];

/** Where that cannot be found out, nothing is taken as undone. */
export function readUndoneWork(place: Place): Promise<UndoneWork> {
  return findUndoneWork(place).catch(() => NOTHING);
}

async function findUndoneWork(place: Place): Promise<UndoneWork> {
  const { list } = loadCheckpoints(place);
  const beforeUndo = list.slice(0, list.findLastIndex(({ cause }) => cause === 'undo') + 1);
  if (beforeUndo.length === 0) return NOTHING;
  const store = await openStore(place);
  const histories = [...(await readHistories(store, list))];
  const loops = new Set<string>();
  const committed = new Set<string>();
  for (const [index, { cause, loop, head }] of beforeUndo.entries()) {
    if (cause !== 'work') continue;
    const fates = histories.map(([path, history]) => ({ path, fate: fateOf(loop, history) }));
    const gone = fates.filter(({ fate }) => fate === 'gone');
    if (gone.length === 0 || fates.some(({ fate }) => fate === 'stands')) continue;
    loops.add(loop);
    if (head !== beforeUndo[index - 1]?.head) for (const { path } of gone) committed.add(path);
  }
  // `git diff` would lock and write the user's index.
  const args = ['status', '--porcelain', '--untracked-files=no', '--no-renames', '-z'];
  const entries = committed.size > 0 ? splitNul(await git(place.project, args)) : [];
  const edited = entries.map((entry) => pathInProject(store, toName(entry.slice(3))));
  return { loops, uncommitted: edited.filter((path) => committed.has(path)) };
}

/** What has become of a loop's change to a file. Nothing if it made none, or the user's edit since hides that. */
function fateOf(loop: string, history: History): 'gone' | 'stands' | undefined {
  const [first, now] = [history.findIndex(({ loops }) => loops.includes(loop)), history.at(-1)];
  if (first === -1 || !now || now.isUsers) return undefined;
  const isAsBefore = history.slice(0, first).some(({ version }) => isSameVersion(version, now.version));
  return isAsBefore || !now.loops.includes(loop) ? 'gone' : 'stands';
}

/** By path, for the project's files that git does not ignore. */
async function readHistories(store: Store, list: Checkpoint[]): Promise<Map<string, History>> {
  const steps = [
    ...list.map(({ snapshot, cause, loop }) => ({ snapshot, loop: cause === 'work' ? loop : undefined })),
    { snapshot: await takeSnapshot(store, { keepsNoContent: true }), loop: undefined },
  ];
  const histories = new Map<string, History>();
  for (const [index, { snapshot, loop }] of steps.entries()) {
    const from = steps[index - 1]?.snapshot;
    const changes = from && from !== snapshot ? await compareSnapshots(store, from, snapshot) : [];
    for (const { path, before, after } of changes.filter((it) => isInProject(it) && !it.ignoredAs)) {
      const history = histories.get(path) ?? [{ version: before, loops: [] }];
      const loops = history.at(-1)?.loops ?? [];
      const earlier = history.findLast(({ version }) => isSameVersion(version, after));
      if (loop) history.push({ version: after, loops: [...loops, loop] });
      else history.push(earlier ? { ...earlier, isUsers: false } : { version: after, loops, isUsers: true });
      histories.set(path, history);
    }
  }
  return histories;
}
