import { basename, extname } from 'node:path';
import { listSome } from '../base/text.ts';
import type { Ledger } from '../store/ledger.ts';
import { walk } from '../system/project-files.ts';
import type { ItemContext, QueueContext } from './queue-run.ts';
import { layoutOf } from './repository.ts';
import { type Change, pathsOf, type Standing } from './standing.ts';

// An item's work is what changes while its agent is at work. Whatever changes at another time, as when a check
// builds something, is left out: it stays on the disk, and is neither committed nor parked.

const MOST_LOOKED_AT = 500;
/** Folders that tools fill, and that nobody expects in a commit. */
const TOOLS_FOLDER =
  /^(\..*|node_modules|vendor|venv|__pycache__|dist|build|out|target|coverage|htmlcov|te?mp)$/;

/** An untracked file stays out until it is added to git, and a tracked one until it is written again. */
export function leftOutKey({ path, isUntracked, stamp }: Change): string {
  return isUntracked ? path : `${path}\0${stamp}`;
}

/** The changes that are neither spared nor left out. */
export function countedChanges(
  changes: Change[],
  ledger: Partial<Pick<Ledger, 'spared' | 'leftOut'>>,
): Change[] {
  const isSpared = within(ledger.spared ?? []);
  const leftOut = new Set(ledger.leftOut);
  return changes.filter((change) => !isSpared(change.path) && !leftOut.has(leftOutKey(change)));
}

/** Leaves out those of `changes` that are not left out yet, and says so. */
export function leaveOut({ ledger, emit }: QueueContext, changes: Change[]): void {
  const fresh = countedChanges(changes, ledger.read());
  if (fresh.length === 0) return;
  ledger.change((stored) =>
    Object.assign(stored, { leftOut: [...(stored.leftOut ?? []), ...fresh.map(leftOutKey)] }),
  );
  const text = `Left out of every commit, as no story's agent made them: ${listSome(pathsOf(fresh), 10)}. If a check builds them, add them to .gitignore.`;
  emit({ type: 'notice', text });
}

/** The item's work among the changes. The others are left out from now on. */
export function workIn(context: ItemContext, { changes }: Standing): Change[] {
  const { files } = context.underway;
  const known = new Set(files);
  if (files)
    leaveOut(
      context,
      changes.filter(({ path }) => !known.has(path)),
    );
  const counted = new Set(countedChanges(changes, context.ledger.read()));
  return changes.filter((change) => counted.has(change));
}

/** The untracked files that are left out, for the agent and the reviewer to know. */
export function leftOutFiles({ leftOut = [] }: Ledger): string[] {
  return leftOut.filter((key) => !key.includes('\0'));
}

/** Files that git has begun to ignore since `before`, and that are of the same kind as files of the work. */
export async function ignoredWork(folder: string, before: string[], now: Standing, work: Change[]) {
  const { top } = await layoutOf(folder);
  const wasIgnored = within(before);
  const kinds = new Set(work.map(({ path }) => extname(path)));
  const fresh = now.ignored.filter((path) => !wasIgnored(path) && !TOOLS_FOLDER.test(basename(path)));
  return fresh
    .flatMap((path) => walk(top, [path], MOST_LOOKED_AT) ?? [])
    .filter((path) => work.length === 0 || (extname(path) !== '' && kinds.has(extname(path))));
}

/** Whether a path is one of `entries`, or lies in one that ends in a slash. */
function within(entries: string[]): (path: string) => boolean {
  const set = new Set(entries);
  return (path) =>
    set.has(path) || [...path.matchAll(/\//g)].some(({ index }) => set.has(path.slice(0, index + 1)));
}
