import { type Dirent, existsSync, readdirSync } from 'node:fs';
import { join, relative, sep } from 'node:path';
import { RalphError } from '../base/error.ts';
import { attempt } from '../system/files.ts';
import { runGit, splitNul } from '../system/git.ts';
import { entryFor, fromName, type Name, onDisk, toName } from './names.ts';
import type { Store } from './store.ts';

export const MOST_FILES = 200_000;
/** An ignored folder with more files is noted by its name alone. */
export const MOST_IGNORED_FILES = 5000;

const STATE_FOLDER = /(^|\/)\.omk\/state\//;
/** Made by tools alone, whether git ignores them or not. */
const BY_PRODUCT = /(^|\/)((node_modules|__pycache__|\.pytest_cache)\/|\.DS_Store)$/;
const BY_PRODUCT_MARKERS = ['pyvenv.cfg', 'CACHEDIR.TAG', 'CMakeCache.txt'];
/** These are by-products only where git ignores them. */
const OUTPUT_FOLDER =
  /(^|\/)(dist|build|_build|out|target|obj|vendor|Pods|coverage|htmlcov|\.nyc_output|\.next|\.nuxt|\.svelte-kit|\.turbo|\.gradle|\.tox|\.nox|\.terraform|\.dart_tool|\.[\w-]*cache|[^/]*\.egg-info)\/$/;
const OUTPUT_FILE =
  /(^|\/)(\.coverage|\.eslintcache|coverage\.xml|junit\.xml|lcov\.info)$|\.(log|o|obj|class|pyc|tsbuildinfo)$/;

export class TooManyFilesError extends RalphError {}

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

/** What git ignores in those of `folders` that are repositories. */
export async function readRepositories(store: Store, folders: Name[], signal?: AbortSignal) {
  const repositories = folders.filter((folder) => existsSync(onDisk(store.root, `${folder}.git`)));
  const args = ['ls-files', '-z', '--others', '--ignored', '--exclude-standard', '--directory'];
  const ignored: Name[][] = [];
  for (const folder of repositories) {
    const result = await runGit(join(store.root, fromName(folder)), args, { encoding: 'latin1', signal });
    // A repository that the agent has broken ignores nothing. That is when a snapshot is needed most.
    ignored.push(result.kind === 'ok' ? splitNul(result.stdout).map((name) => folder + name) : []);
  }
  return { repositories, ignored: ignored.flat().filter((name) => !STATE_FOLDER.test(name)) };
}

/** Finds the files at `starts`, but for those that can be made again. `wanted` ones are never taken for such. */
export async function findFiles(
  store: Store,
  starts: Name[],
  known: Awaited<ReturnType<typeof readRepositories>>,
  wanted: Name[],
): Promise<Found> {
  const { root, place } = store;
  const ourHome = toName(`${relative(root, place.home).replaceAll(sep, '/')}/`);
  const found: Found = {
    ...known,
    files: [],
    skipped: [],
    largeFolders: [],
    ignored: new Set(known.ignored),
  };
  const isWanted = (name: Name) => wanted.some((it) => it === name || `${it}/`.startsWith(name));

  const visit = async (name: Name): Promise<unknown> => {
    if (STATE_FOLDER.test(name) || name === ourHome) return;
    if (name && isByProduct(root, name, found.ignored) && !isWanted(name)) return found.skipped.push(name);
    if (name && !name.endsWith('/')) return found.files.push(name);
    if (found.ignored.has(name) && !isWanted(name) && holdsMoreThan(root, name, MOST_IGNORED_FILES))
      return [found.skipped, found.largeFolders].map((list) => list.push(name));

    if (!found.repositories.includes(name)) {
      const nested = await readRepositories(store, [name]);
      found.repositories.push(...nested.repositories);
      for (const entry of nested.ignored) found.ignored.add(entry);
    }
    const entries = entriesOf(root, name);
    if (!entries) found.skipped.push(name);
    for (const entry of entries ?? []) await visit(entry);
    if (found.files.length <= MOST_FILES) return;
    throw new TooManyFilesError(
      `${root} has over ${MOST_FILES.toLocaleString('en')} files that git neither tracks nor ignores. Start in the project's own folder, or have git ignore the data.`,
    );
  };
  for (const name of new Set(starts)) await visit(name);
  return found;
}

function isByProduct(root: string, name: Name, ignored: Set<Name>): boolean {
  if (BY_PRODUCT.test(name)) return true;
  if (!name.endsWith('/')) return OUTPUT_FILE.test(name) && entryFor(ignored, name) !== undefined;
  if (OUTPUT_FOLDER.test(name) && entryFor(ignored, name)) return true;
  return BY_PRODUCT_MARKERS.some((marker) => existsSync(onDisk(root, name + marker)));
}

/** Nothing for a folder that cannot be read. */
function entriesOf(root: string, folder: Name): Name[] | undefined {
  const nameOf = (entry: Dirent) => folder + entry.name + (entry.isDirectory() ? '/' : '');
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
