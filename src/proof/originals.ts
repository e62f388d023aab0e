import { readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { decodeText } from '../base/encoding.ts';
import { editsBackTo } from '../snapshot/committed.ts';
import { type Change, compareSnapshots, isInProject } from '../snapshot/compare.ts';
import { entryFor, pathInProject } from '../snapshot/names.ts';
import {
  amendSnapshot,
  extrasOf,
  isLink,
  listFiles,
  readBlobs,
  type Snapshot,
} from '../snapshot/snapshot.ts';
import { openStore, type Store } from '../snapshot/store.ts';
import { takeSnapshot } from '../snapshot/take.ts';
import type { Place } from '../store/place.ts';
import { describeError } from '../system/describe-error.ts';
import { type Digests, newHash } from '../system/file-digests.ts';
import { attempt, listIfPresent } from '../system/files.ts';
import { isIgnored, objectId } from '../system/git.ts';
import { isRunnerConfig, mayBePart, type Version } from './makeup.ts';
import { isCode, isTestPath } from './test-files.ts';

const MOST_READ_BYTES = 1024 * 1024;
const PROGRAM_FOLDERS = ['node_modules/.bin', '.venv/bin', 'venv/bin'];

/** The project as the user left it. */
export type Originals = {
  /** The project's own installed programs, which no snapshot holds. */
  programs: Digests;
} & ({ snapshot: Snapshot } | { snapshot?: undefined; problem: string });

/** The project's files at the start and now, as far as a check may read them. */
export interface Versions {
  before: Version;
  now: Version;
  /** Those whose content differs, also outside the project's folder. */
  changes: Change[];
  /** What a changed file held. Nothing if that is not kept. */
  original(path: string): Buffer | undefined;
}

/** With `isLate`, work is under way, so a file that differs from the last commit is taken as committed. */
export async function keepOriginals(place: Place, isLate: boolean): Promise<Originals> {
  const { project } = place;
  const programs = digestPrograms(project);
  try {
    const store = await openStore(place);
    const now = await takeSnapshot(store);
    const commit = isLate && !(await isIgnored(project, '.')) && (await objectId(project, 'HEAD'));
    return {
      programs,
      snapshot: commit ? await amendSnapshot(store, now, await editsBackTo(store, commit)) : now,
    };
  } catch (error) {
    return { programs, problem: describeError(error) };
  }
}

/** Without a snapshot, every file is taken to be as it was. */
export async function readVersions(place: Place, { snapshot: start }: Originals): Promise<Versions> {
  const read = (path: string) => textOf(readUpTo(join(place.project, path)));
  if (!start)
    return { before: { paths: [], read }, now: { paths: [], read }, changes: [], original: () => undefined };
  const store = await openStore(place);
  const now = await takeSnapshot(store);
  const changes = (await compareSnapshots(store, start, now)).filter(
    (change) => hasNewContent(change) && mayBeRead(change.path, change.ignoredAs !== undefined),
  );
  const blobs = new Map(
    changes.flatMap(({ path, before }) => {
      const mayMatter = isCode(path) || isTestPath(path) || mayBePart(path);
      return mayMatter && before?.kind === 'kept' && !isLink(before) ? [[path, before.blob]] : [];
    }),
  );
  const contents = await readBlobs(store, [...blobs.values()]);
  const original = (path: string) => contents.get(blobs.get(path) ?? '');
  const added = new Set(changes.flatMap(({ path, before }) => (before ? [] : path)));
  const deleted = changes.flatMap((change) => (change.after || !isInProject(change) ? [] : change.path));
  const paths = await listPaths(store, now);
  return {
    changes,
    original,
    now: { paths, read },
    before: {
      paths: [...paths.filter((path) => !added.has(path)), ...deleted],
      read: (path) => (added.has(path) ? '' : blobs.has(path) ? textOf(original(path)) : read(path)),
    },
  };
}

export function digestPrograms(project: string): Digests {
  const paths = PROGRAM_FOLDERS.flatMap((folder) =>
    listIfPresent(join(project, folder)).map((name) => `${folder}/${name}`),
  );
  return Object.fromEntries(
    paths.map((path) => [
      path,
      newHash()
        .update(readUpTo(join(project, path)) ?? '')
        .digest('hex'),
    ]),
  );
}

export function textOf(bytes: Buffer | undefined): string {
  return decodeText(bytes).replace(/\r\n?/g, '\n');
}

export function readUpTo(path: string): Buffer | undefined {
  const stats = attempt(() => statSync(path));
  return stats?.isFile() && stats.size <= MOST_READ_BYTES ? attempt(() => readFileSync(path)) : undefined;
}

async function listPaths(store: Store, snapshot: Snapshot): Promise<string[]> {
  const ignored = new Set(extrasOf(store, snapshot).ignored);
  return [...(await listFiles(store, snapshot)).keys()].flatMap((name) => {
    const path = pathInProject(store, name);
    return isInProject({ path }) && mayBeRead(path, entryFor(ignored, name) !== undefined) ? path : [];
  });
}

/** Of what git ignores, a runner reads only tests and its configuration. */
function mayBeRead(path: string, isIgnoredByGit: boolean): boolean {
  if (/(^|\/)(node_modules\/|__pycache__\/|\.git$)|^\.omk\/|\/$/.test(path)) return false;
  return !isIgnoredByGit || isTestPath(path) || isRunnerConfig(path);
}

function hasNewContent({ before, after }: Change): boolean {
  return before?.kind !== 'kept' || after?.kind !== 'kept' || before.blob !== after.blob;
}
