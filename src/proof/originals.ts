import { existsSync, lstatSync, mkdirSync, readFileSync, statSync } from 'node:fs';
import { basename, join } from 'node:path';
import { decodeText } from '../base/encoding.ts';
import type { Place } from '../store/place.ts';
import type { Digests } from '../system/file-digests.ts';
import { digestFiles, newHash } from '../system/file-digests.ts';
import { attempt, listIfPresent, readIfPresent, removeFile, writeAtomic } from '../system/files.ts';
import { git, isIgnored, objectId, runGit, splitNul } from '../system/git.ts';
import { listIgnored, listProjectFiles, walk } from '../system/project-files.ts';
import { isRunnerConfig, mayBePart } from './makeup.ts';
import {
  assertsAtOnce,
  examples,
  inlineTests,
  isCode,
  isTestCode,
  isTestPath,
  loadedBy,
} from './test-files.ts';

/** A larger file is only digested, and a change to it cannot be undone. */
const MOST_COPIED_BYTES = 32 * 1024 * 1024;
const MOST_READ_BYTES = 1024 * 1024;
/** A larger folder that git ignores is not searched for tests. */
const MOST_IGNORED_FILES = 2000;
const PROGRAM_FOLDERS = ['node_modules/.bin', '.venv/bin', 'venv/bin'];

/** The checks' side of a project as the user left it. The content is in copies, named by digest. */
export interface Originals {
  /** Tests, fixtures, snapshots and the settings of tools. */
  tests: Digests;
  /** Files that are only partly the checks': package.json, scripts, sources with tests inside. */
  mixed: Digests;
  /** The project's own installed programs. */
  programs: Digests;
}

/** With `isLate`, work is under way, so a file that differs from the last commit is taken as committed. */
export async function keepOriginals(place: Place, isLate: boolean): Promise<Originals> {
  const { project } = place;
  const folder = copiesFolder(place);
  const committed = isLate ? await committedVersions(project) : new Map<string, undefined>();
  const originals: Originals = { tests: {}, mixed: {}, programs: digestPrograms(project) };
  mkdirSync(folder, { recursive: true, mode: 0o700 });

  const paths = [...new Set([...(await listFiles(project)), ...committed.keys()])];
  const loaded = new Set(
    paths.filter(isRunnerConfig).flatMap((path) => loadedBy(path, textOf(readUpTo(join(project, path))))),
  );
  for (const path of paths) {
    const isLoaded = isCode(path) && (loaded.has(path) || loaded.has(path.replace(/\.\w+$/, '')));
    const isKnown = isLoaded || isTestPath(path) || mayBePart(path);
    if (!isKnown && !isCode(path)) continue;
    const limit = isKnown ? MOST_COPIED_BYTES : MOST_READ_BYTES;
    const bytes = committed.has(path) ? await committed.get(path)?.() : readUpTo(join(project, path), limit);
    if (!bytes) {
      if (isTestPath(path) && !committed.has(path))
        Object.assign(originals.tests, digestFiles(project, [path], 0));
      continue;
    }
    const text = isCode(path) ? textOf(bytes) : '';
    const isTest = isLoaded || isTestPath(path) || isTestCode(text);
    if (!(isTest || isKnown || inlineTests(text) || assertsAtOnce(text) || examples(text).length > 0))
      continue;
    const digest = newHash().update(bytes).digest('hex');
    originals[isTest ? 'tests' : 'mixed'][path] = digest;
    if (!existsSync(join(folder, digest))) writeAtomic(join(folder, digest), bytes, { fsync: false });
  }

  return originals;
}

export function dropUnusedCopies(place: Place, { tests, mixed }: Originals): void {
  const used = new Set([...Object.values(tests), ...Object.values(mixed)]);
  for (const name of listIfPresent(copiesFolder(place)))
    if (!used.has(name)) removeFile(join(copiesFolder(place), name));
}

/** Nothing if no copy was kept. */
export function readOriginal(place: Place, { tests, mixed }: Originals, path: string): Buffer | undefined {
  const digest = tests[path] ?? mixed[path];
  return digest && /^\w+$/.test(digest) ? readIfPresent(join(copiesFolder(place), digest)) : undefined;
}

/** Whether a file that was there at the start is as it was. */
export function isAsOriginal(project: string, path: string, digest: string): boolean {
  const bytes = readUpTo(join(project, path), MOST_COPIED_BYTES);
  return digest === (bytes ? newHash().update(bytes).digest('hex') : digestFiles(project, [path], 0)[path]);
}

/** The project's files, with those that git ignores and a runner does not. */
export async function listFiles(project: string): Promise<string[]> {
  const inFolder = (path: string) =>
    isGenerated(join(project, path)) ? [] : (walk(project, [path], MOST_IGNORED_FILES) ?? []);
  const ignored = (await listIgnored(project))
    .filter((path) => !path.startsWith('.omk/'))
    .flatMap((path) => (path.endsWith('/') ? inFolder(path) : path));
  const hidden = ignored.filter(
    (path) => (isTestPath(path) || isRunnerConfig(path)) && !path.endsWith('.log'),
  );
  const listed = [...((await listProjectFiles(project)) ?? []), ...hidden];
  const isOurs = (path: string) => !/(^|\/)(node_modules|__pycache__)\/|^\.omk\//.test(path);
  return listed.filter((path) => isOurs(path) && lstatSync(join(project, path), { throwIfNoEntry: false }));
}

export function digestPrograms(project: string): Digests {
  const paths = PROGRAM_FOLDERS.flatMap((folder) =>
    listIfPresent(join(project, folder)).map((name) => `${folder}/${name}`),
  );
  return Object.fromEntries(
    paths.map((path) => [
      path,
      newHash()
        .update(readUpTo(join(project, path), MOST_READ_BYTES) ?? '')
        .digest('hex'),
    ]),
  );
}

export function textOf(bytes: Buffer | undefined): string {
  return decodeText(bytes).replace(/\r\n?/g, '\n');
}

export function readUpTo(path: string, limitBytes = MOST_READ_BYTES): Buffer | undefined {
  const stats = attempt(() => statSync(path));
  return stats?.isFile() && stats.size <= limitBytes ? attempt(() => readFileSync(path)) : undefined;
}

/** Dependencies, caches and coverage reports. */
function isGenerated(folder: string): boolean {
  return (
    /^(node_modules|vendor|coverage|htmlcov|\..*(cache|tox))$/.test(basename(folder)) ||
    ['pyvenv.cfg', 'CACHEDIR.TAG'].some((name) => existsSync(join(folder, name)))
  );
}

function copiesFolder({ home, key }: Place): string {
  return join(home, 'records', `${key}.originals`);
}

/** For each file that differs from the last commit, the way to read it there. Nothing for a new one. */
async function committedVersions(project: string) {
  const versions = new Map<string, (() => Promise<Buffer | undefined>) | undefined>();
  if (!(await objectId(project, 'HEAD')) || (await isIgnored(project, '.'))) return versions;
  const diff = (filter: string) =>
    git(project, [
      'diff',
      '-z',
      '--name-only',
      '--relative',
      '--no-renames',
      `--diff-filter=${filter}`,
      'HEAD',
    ]);
  const untracked = await git(project, ['ls-files', '-z', '--others', '--exclude-standard']);
  for (const path of splitNul(untracked + (await diff('A')))) versions.set(path, undefined);
  for (const path of splitNul(await diff('a'))) {
    versions.set(path, async () => {
      const result = await runGit(project, ['cat-file', '--filters', `HEAD:./${path}`], {
        encoding: 'latin1',
      });
      // A submodule has no content.
      return result.kind === 'ok' ? Buffer.from(result.stdout, 'latin1') : undefined;
    });
  }
  return versions;
}
