import { type Dirent, existsSync, readdirSync } from 'node:fs';
import { join, relative } from 'node:path';
import { RalphError } from '../base/error.ts';
import { attempt } from '../system/files.ts';
import { runGit, splitNul } from '../system/git.ts';
import { withSlashes } from '../system/spelling.ts';
import { composedName, entryFor, fromName, type Name, onDisk, toName } from './names.ts';
import { gitIn, type Store } from './store.ts';

const MOST_FILES = 200_000;
/** An ignored folder with more files is noted by its name alone. */
export const MOST_IGNORED_FILES = 5000;

const STATE_FOLDER = /(^|\/)\.omk\/state\//;
/** Made by tools alone, whether git ignores them or not. */
const BY_PRODUCT = /(^|\/)((node_modules|__pycache__|\.pytest_cache)\/|\.DS_Store)$/;
/** These are by-products only where git ignores them. */
const OUTPUT_FOLDER =
  /(^|\/)(dist|build|_build|cmake-build-\w+|out|target|obj|vendor|Pods|coverage|htmlcov|\.nyc_output|\.next|\.nuxt|\.svelte-kit|\.turbo|\.gradle|\.tox|\.nox|\.terraform|\.dart_tool|\.[\w-]*cache|[^/]*\.egg-info)\/$/;
const OUTPUT_FILE =
  /(^|\/)(\.coverage|\.eslintcache|coverage\.xml|junit\.xml|lcov\.info)$|\.(log|o|obj|class|pyc|tsbuildinfo)$/;

export class TooManyFilesError extends RalphError {
  constructor(root: string) {
    super(
      `${root} has over ${MOST_FILES.toLocaleString('en')} files that git neither tracks nor ignores. Start in the project's own folder, or have git ignore the data.`,
    );
  }
}

/** What a walk has found. */
export interface Found {
  files: Name[];
  skipped: Name[];
  /** Those of `skipped` that are no by-products, and only too large. */
  largeFolders: Name[];
  /** The folders that have a `.git`. */
  repositories: Name[];
  ignored: Set<Name>;
}

/** What is known before a walk. */
interface Known extends Pick<Found, 'repositories'> {
  ignored: Name[];
  /** The folders that were too large last time. */
  large: Name[];
  /** These are never taken for by-products. */
  wanted: Name[];
}

/** Which of `folders` are repositories, and what git ignores in them. The root's .gitignore counts without one too. */
export async function readRepositories(store: Store, folders: Name[], signal?: AbortSignal) {
  const repositories = folders.filter((folder) => existsSync(onDisk(store.root, `${folder}.git`)));
  const args = ['ls-files', '-z', '--others', '--ignored', '--exclude-standard', '--directory'];
  const ignored: Name[][] = [];
  for (const folder of folders.filter((it) => it === '' || repositories.includes(it))) {
    const options = { encoding: 'latin1', signal } as const;
    const theirs =
      repositories.includes(folder) && (await runGit(join(store.root, fromName(folder)), args, options));
    const ours = () => (folder === '' ? gitIn(store, signal, join(store.folder, 'no-index'))(args) : '');
    const names = splitNul(theirs && theirs.kind === 'ok' ? theirs.stdout : await ours());
    // Git also lists a folder that only happens to hold ignored files alone, and then those files.
    const isIgnoredWhole = (name: Name, index: number) =>
      !(name.endsWith('/') && names[index + 1]?.startsWith(name));
    ignored.push(names.filter(isIgnoredWhole).map((name) => folder + name));
  }
  return { repositories, ignored: ignored.flat().filter((name) => !STATE_FOLDER.test(name)) };
}

/** Finds the files at `starts`, but for those that can be made again. */
export async function findFiles(
  store: Store,
  starts: Name[],
  { large, wanted, ...known }: Known,
): Promise<Found> {
  const { root, place } = store;
  const ourHome = toName(`${withSlashes(relative(root, place.home))}/`);
  const found: Found = {
    ...known,
    files: [],
    skipped: [],
    largeFolders: [],
    ignored: new Set(known.ignored),
  };
  const isWanted = (name: Name) => wanted.some((it) => it === name || `${it}/`.startsWith(name));

  let count = 0;
  const visit = async (name: Name): Promise<unknown> => {
    if (STATE_FOLDER.test(name) || name === ourHome) return;
    if (name && isByProduct(root, name, found.ignored) && !isWanted(name)) return found.skipped.push(name);
    if (name && !name.endsWith('/')) {
      if (!entryFor(found.ignored, name) && ++count > MOST_FILES) throw new TooManyFilesError(root);
      return found.files.push(name);
    }
    // A large folder that lost its mark would count as deleted, so it keeps it until it is under half the limit.
    const most = large.includes(name)
      ? MOST_IGNORED_FILES / 2
      : found.ignored.has(name) && MOST_IGNORED_FILES;
    if (most && !isWanted(name) && holdsMoreThan(root, name, most))
      return [found.skipped, found.largeFolders].map((list) => list.push(name));

    if (name && !found.repositories.includes(name)) {
      const nested = await readRepositories(store, [name]);
      found.repositories.push(...nested.repositories);
      for (const entry of nested.ignored) found.ignored.add(entry);
    }
    const entries = entriesOf(root, name);
    if (!entries) found.skipped.push(name);
    for (const entry of entries ?? []) await visit(entry);
    return undefined;
  };
  for (const name of new Set(starts)) await visit(name);
  return found;
}

function isByProduct(root: string, name: Name, ignored: Set<Name>): boolean {
  if (BY_PRODUCT.test(name)) return true;
  if (!name.endsWith('/')) return OUTPUT_FILE.test(name) && entryFor(ignored, name) !== undefined;
  if (OUTPUT_FOLDER.test(name) && entryFor(ignored, name)) return true;
  const has = (file: string) => existsSync(onDisk(root, name + file));
  // A virtual environment may have been made in a folder of source.
  const mayBeEnvironment = /(^|\/)\.?v?env\/$/.test(name) || entryFor(ignored, `${name}pyvenv.cfg`);
  return has('CACHEDIR.TAG') || (Boolean(mayBeEnvironment) && has('pyvenv.cfg'));
}

/** Nothing for a folder that cannot be read. */
function entriesOf(root: string, folder: Name): Name[] | undefined {
  const nameOf = (entry: Dirent) => folder + composedName(entry.name) + (entry.isDirectory() ? '/' : '');
  return attempt(() => readdirSync(onDisk(root, folder), { withFileTypes: true, encoding: 'latin1' }))
    ?.filter(({ name }) => name !== '.git')
    .map(nameOf);
}

function holdsMoreThan(root: string, folder: Name, most: number): boolean {
  const names = [folder];
  // The list grows while it is read.
  for (const name of names) {
    if (!name.endsWith('/') || BY_PRODUCT.test(name)) continue;
    for (const entry of entriesOf(root, name) ?? []) names.push(entry);
    if (names.length > most + 1) return true;
  }
  return false;
}
