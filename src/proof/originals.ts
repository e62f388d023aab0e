import { readFileSync, statSync } from 'node:fs';
import { join, relative } from 'node:path';
import { decodeText } from '../base/encoding.ts';
import { headOf } from '../git/repository.ts';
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
import { gitIn, openStore, type Store } from '../snapshot/store.ts';
import { takeSnapshot } from '../snapshot/take.ts';
import { TooManyFilesError } from '../snapshot/walk.ts';
import type { Place } from '../store/place.ts';
import { type Digests, newHash } from '../system/file-digests.ts';
import { attempt, listIfPresent } from '../system/files.ts';
import { isIgnored } from '../system/git.ts';
import { walk } from '../system/project-files.ts';
import { realPath, withSlashes } from '../system/spelling.ts';
import { isRunnerConfig, mayBePart } from './check-definition.ts';
import type { Version } from './project-version.ts';
import { isCode, isTestPath } from './test-files.ts';

const MOST_READ_BYTES = 1024 * 1024;
const MOST_OUTPUT_FILES = 2000;
const PRODUCT_FOLDER = /(^|\/)(node_modules|\.?venv|vendor|dist|build|out)\/$/;
const PROGRAM_FOLDERS = ['node_modules/.bin', '.venv/bin', 'venv/bin', '.venv/Scripts', 'venv/Scripts'];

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
  /** Every difference, whether a check may read the file or not. Nothing if the start is not known. */
  all?: Change[];
  /** The folders of installed packages and of build output, which no snapshot looks into. */
  products: { before: string[]; now: string[] };
  /** Whether a link among the tests leads to this file. */
  isLinkedTest(path: string): boolean;
  /** What a changed file held. Nothing if that is not kept. */
  original(path: string): Buffer | undefined;
}

/** With `isLate`, work is under way, so a file that differs from the last commit is taken as committed. */
export async function keepOriginals(place: Place, isLate: boolean): Promise<Originals> {
  const { project } = place;
  const programs = digestPrograms(project);
  try {
    const store = await openStore(place);
    const usual = await takeSnapshot(store);
    const wanted = outputWithTests(store, usual);
    const now = wanted.length > 0 ? await takeSnapshot(store, { wanted }) : usual;
    const commit = isLate && !(await isIgnored(project, '.')) && (await headOf(project));
    return {
      programs,
      snapshot: commit ? await amendSnapshot(store, now, await editsBackTo(store, commit)) : now,
    };
  } catch (error) {
    if (error instanceof TooManyFilesError) return { programs, problem: error.message };
    throw error;
  }
}

/** Without a snapshot, every file is taken to be as it was. */
export async function readVersions(place: Place, { snapshot: start }: Originals): Promise<Versions> {
  const read = (path: string) => normalizedText(readUpTo(join(place.project, path)));
  const none = { paths: [], read };
  if (!start)
    return {
      before: none,
      now: none,
      changes: [],
      products: { before: [], now: [] },
      isLinkedTest: () => false,
      original: () => undefined,
    };
  const store = await openStore(place);
  const now = await takeSnapshot(store);
  const [all, files] = await Promise.all([compareSnapshots(store, start, now), listFiles(store, now)]);
  const added = new Set(all.flatMap(({ path, before }) => (before ? [] : path)));
  // An old file goes by the rules of the start, or the agent could hide it with a line in .gitignore.
  const [ignoredBefore, ignoredNow] = [
    new Set(extrasOf(store, start).ignored),
    new Set(extrasOf(store, now).ignored),
  ];
  const isWatched = ({ name, path }: Pick<Change, 'name' | 'path'>) =>
    mayBeRead(path, entryFor(added.has(path) ? ignoredNow : ignoredBefore, name) !== undefined);
  const listed = [...files]
    .map(([name, file]) => ({ name, file, path: pathInProject(store, name) }))
    .filter((it) => isInProject(it) && isWatched(it));
  const paths = listed.map(({ path }) => path);
  const links = listed.filter(({ path, file }) => file.kind === 'kept' && isLink(file) && isTestPath(path));
  const targets = new Set(links.flatMap(({ path }) => targetOf(place.project, path)));
  const isLinkedTest = (path: string) => targets.has(path);

  const changes = all.filter((change) => hasNewContent(change) && isWatched(change));
  const blobs = new Map(
    changes.flatMap(({ path, before }) => {
      const mayMatter = isCode(path) || isTestPath(path) || mayBePart(path) || isLinkedTest(path);
      return mayMatter && before?.kind === 'kept' && !isLink(before) ? [[path, before.blob]] : [];
    }),
  );
  const contents = await readBlobs(gitIn(store), [...blobs.values()]);
  const original = (path: string) => contents.get(blobs.get(path) ?? '');
  const productsOf = (snapshot: Snapshot) =>
    extrasOf(store, snapshot).skipped.filter((name) => PRODUCT_FOLDER.test(name));
  const deleted = changes.flatMap((change) => (change.after || !isInProject(change) ? [] : change.path));
  return {
    changes,
    all,
    products: { before: productsOf(start), now: productsOf(now) },
    isLinkedTest,
    original,
    now: { paths, read },
    before: {
      paths: [...paths.filter((path) => !added.has(path)), ...deleted],
      read: (path) => (added.has(path) ? '' : blobs.has(path) ? normalizedText(original(path)) : read(path)),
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

export function normalizedText(bytes: Buffer | undefined): string {
  return decodeText(bytes).replace(/\r\n?/g, '\n');
}

export function readUpTo(path: string): Buffer | undefined {
  const stats = attempt(() => statSync(path));
  return stats?.isFile() && stats.size <= MOST_READ_BYTES ? attempt(() => readFileSync(path)) : undefined;
}

/** Snapshots leave out build output, and yet a check may run tests that lie there. */
function outputWithTests(store: Store, snapshot: Snapshot): string[] {
  return extrasOf(store, snapshot)
    .skipped.map((name) => pathInProject(store, name))
    .filter((path) => /(^|\/)(dist|build|out)\/$/.test(path) && isInProject({ path }))
    .filter((path) => walk(store.place.project, [path], MOST_OUTPUT_FILES)?.some(isTestPath));
}

/** The data that a link leads to. A link to code is more often the tests' way to the work. */
function targetOf(project: string, link: string): string[] {
  const target = attempt(() => realPath(join(project, link)));
  return target && !isCode(target) ? [withSlashes(relative(project, target))] : [];
}

/** Of what git ignores, a runner reads only tests and its configuration. */
function mayBeRead(path: string, isIgnoredByGit: boolean): boolean {
  if (/(^|\/)(node_modules\/|__pycache__\/|\.git$)|^\.omk\/|\/$/.test(path)) return false;
  return !isIgnoredByGit || isTestPath(path) || isRunnerConfig(path);
}

function hasNewContent({ before, after }: Change): boolean {
  return before?.kind !== 'kept' || after?.kind !== 'kept' || before.blob !== after.blob;
}
