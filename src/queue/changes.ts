import { basename } from 'node:path';
import { foldersOf } from '../base/paths.ts';
import type { FileChange, WorkTree } from '../git/work-tree.ts';
import { isCode } from '../proof/test-files.ts';
import type { Underway } from '../store/ledger.ts';
import { walk } from '../system/project-files.ts';
import type { ItemRun, QueueContext } from './context.ts';

// An item's work is what changes while its agent is at work. Whatever changes at another time, as when a check
// builds something, is left out: it is neither committed nor parked. Paths are from the repository's root.

const MOST_LOOKED_AT = 500;
/** Folders that tools fill: nobody expects them in a commit. */
const TOOL_FOLDER =
  /^(\..*|node_modules|vendor|venv|__pycache__|dist|build|out|target|coverage|htmlcov|te?mp)$/;
/** What a check that rewrites it has built, and not formatted: a report, a log or an object file. */
const BUILD_PRODUCT =
  /(^|\/)(\.?coverage|junit|lcov|cover|test-results)\b[^/]*(\/|$)|\.(log|out|o|a|so|dll|exe|bin|class|jar|pyc|wasm|tsbuildinfo)$/;

export const isBuildProduct = (path: string) => BUILD_PRODUCT.test(path) && !isCode(path);
export const isToolFolder = (path: string) => TOOL_FOLDER.test(basename(path));
export const pathsOf = (changes: FileChange[]) => changes.map(({ path }) => path);
const stampsOf = (changes: FileChange[]) => changes.map(({ path, stamp }) => [path, stamp] as const);

/** Without the source's files and `.omk/`. A small folder that git ignores is given as its files. */
export async function lookAtChanges({ repository, source }: QueueContext, files: WorkTree | undefined) {
  if (!files) return { changes: [], ignored: [] };
  const { changes, ignored } = await files.look();
  const inProject = (path: string) => `${repository?.prefix}${path}`;
  const isOurs = (path: string) =>
    path.startsWith(inProject('.omk/')) || source.paths.map(inProject).includes(path);
  return {
    changes: changes.filter(({ path }) => !isOurs(path)),
    ignored: ignored
      .filter((path) => !isOurs(path))
      .flatMap((path) => (!isToolFolder(path) && walk(files.root, [path], MOST_LOOKED_AT)) || path),
  };
}

/** Without what git ignored when an item began, which no change to a .gitignore brings into a commit. */
export function withoutSpared({ ledger }: QueueContext, changes: FileChange[]): FileChange[] {
  const spared = new Set(ledger.read().spared);
  const isSpared = (path: string) =>
    spared.has(path) || foldersOf(path).some((folder) => spared.has(`${folder}/`));
  return changes.filter(({ path, isUntracked }) => !isUntracked || !isSpared(path));
}

export function workAmong(context: QueueContext, { work }: Underway, changes: FileChange[]): FileChange[] {
  const known = new Set(work.files);
  return withoutSpared(context, changes).filter(
    ({ path, stamp }) => known.has(path) || (work.before && work.before[path] !== stamp),
  );
}

/** Notes the changes that are none of `work`, so that they block no later run, and are known if a check builds them again. */
export function leaveOutRest(
  { ledger }: QueueContext,
  changes: FileChange[],
  work: FileChange[],
): FileChange[] {
  const [inWork, { leftOut }] = [new Set(work), ledger.read()];
  const rest = changes.filter((change) => !inWork.has(change));
  if (rest.some(({ path, stamp }) => leftOut[path] !== stamp))
    ledger.change((stored) => Object.assign(stored.leftOut, Object.fromEntries(stampsOf(rest))));
  return rest;
}

export async function leaveOutAll(context: QueueContext, files: WorkTree): Promise<void> {
  leaveOutRest(context, (await lookAtChanges(context, files)).changes, []);
}

/** From now on, whatever is written is the item's work. With `isFirst`, what git ignores now is spared. */
export async function openWorkPhase(run: ItemRun, isFirst: boolean): Promise<void> {
  const { ledger, underway } = run;
  const { work, rest, ignored } = await readWork(run);
  if (isFirst && ignored.some((path) => !ledger.read().spared.includes(path)))
    ledger.change((stored) =>
      Object.assign(stored, { spared: [...new Set([...stored.spared, ...ignored])] }),
    );
  ledger.note(underway, { work: { files: pathsOf(work), before: Object.fromEntries(stampsOf(rest)) } });
}

export async function closeWorkPhase(run: ItemRun): Promise<void> {
  const { changes } = await lookAtChanges(run, run.workspace.files);
  const work = workAmong(run, run.underway, changes);
  run.workStamps = new Map(stampsOf(work));
  run.ledger.note(run.underway, { work: { files: pathsOf(work) } });
}

/** The item's work as it stands between two phases, and the `rest` of the changes. */
export async function readWork(run: ItemRun) {
  const { changes, ignored } = await lookAtChanges(run, run.workspace.files);
  const { leftOut } = run.ledger.read();
  // The agent has run the checks too, and now they have built the file again.
  const isRebuilt = ({ path, stamp, isUntracked }: FileChange) =>
    isUntracked && (run.workStamps.get(path) ?? stamp) !== stamp && (path in leftOut || isBuildProduct(path));
  const work = workAmong(run, run.underway, changes).filter((change) => !isRebuilt(change));
  return { work, rest: leaveOutRest(run, changes, work), ignored };
}
