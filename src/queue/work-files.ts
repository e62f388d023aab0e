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

/** A file stays out until it is written again, and an untracked one until it has been added to git too. */
export function leftOutKeys({ path, kind, stamp }: Change): string[] {
  return [`${path}\0${stamp}`, ...(kind === 'untracked' ? [path] : [])];
}

/** The changes that are neither spared nor left out. */
export function countedChanges(
  changes: Change[],
  ledger: Partial<Pick<Ledger, 'spared' | 'leftOut'>>,
): Change[] {
  const isSpared = within(ledger.spared ?? []);
  const leftOut = new Set(ledger.leftOut);
  return changes.filter(
    (change) => !isSpared(change.path) && !leftOutKeys(change).some((key) => leftOut.has(key)),
  );
}

/** Leaves `changes` out, and says so for each file once. */
export function leaveOut({ ledger, emit }: QueueContext, changes: Change[]): void {
  const { spared, leftOut = [] } = ledger.read();
  const [keys, said] = [new Set(leftOut), new Set(leftOut.map((key) => key.split('\0')[0]))];
  const fresh = countedChanges(changes, { spared }).filter(
    (it) => !leftOutKeys(it).every((key) => keys.has(key)),
  );
  if (fresh.length === 0) return;
  ledger.change((stored) =>
    Object.assign(stored, { leftOut: [...new Set([...keys, ...fresh.flatMap(leftOutKeys)])] }),
  );
  const unsaid = pathsOf(fresh).filter((path) => !said.has(path));
  const text = `Left out of every commit, as no story's agent made them: ${listSome(unsaid, 10)}. If a check builds them, add them to .gitignore.`;
  if (unsaid.length > 0) emit({ type: 'notice', text });
}

/** The item's work among the changes. The others are left out from now on. */
export function workIn(context: ItemContext, { changes }: Standing): Change[] {
  const { files, spared } = context.underway;
  const known = new Set(files);
  if (files)
    leaveOut(
      context,
      changes.filter(({ path }) => !known.has(path)),
    );
  const ledger = context.ledger.read();
  return countedChanges(changes, { ...ledger, spared: spared ?? ledger.spared });
}

/** The changes that would be work, had git not ignored them when the work began. */
export function sparedChanges({ ledger, underway }: ItemContext, { changes }: Standing): string[] {
  return pathsOf(changes).filter(within(underway.spared ?? ledger.read().spared));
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
