import { readdirSync, realpathSync } from 'node:fs';
import { basename, dirname, join, parse, posix, resolve, sep } from 'node:path';
import { attempt, modifiedAtMs } from './files.ts';

// The ways in which macOS and Windows let one file have several names.

const IS_WINDOWS = process.platform === 'win32';

/** Without links, and in the case that the disk has. A mapped drive keeps its letter, since cmd.exe cannot work in `\\server\share`. */
export function realPath(path: string): string {
  const real = realpathSync.native(path);
  if (!real.startsWith('\\\\')) return real;
  const drive = parse(resolve(path)).root;
  const share = realpathSync.native(drive);
  return /^\w:/.test(drive) && real.startsWith(share)
    ? join(drive.toUpperCase(), real.slice(share.length))
    : real;
}

/** Git Bash writes `C:\` as `/c/`. */
export function fromShellPath(path: string): string {
  return IS_WINDOWS ? path.replace(/^\/(\w)(\/|$)/, '$1:/') : path;
}

/** The files that a program of this name may be. */
export function programFiles(name: string): string[] {
  return IS_WINDOWS ? ['.exe', '.cmd', '.bat'].map((ending) => name + ending) : [name];
}

/** A name from a folder's listing, as git has it. Finder writes an accent apart from its letter, and macOS opens either form. */
export function composed(name: string): string {
  return process.platform === 'darwin' ? name.normalize() : name;
}

/** Where git takes `Cart.js` for `cart.js`, and so does not see a file being renamed from one to the other. */
export function ignoresCase(folder: string): boolean {
  const name = basename(folder);
  const other = name === name.toUpperCase() ? name.toLowerCase() : name.toUpperCase();
  return modifiedAtMs(join(dirname(folder), other)) > 0;
}

/** Of `paths` from `root`, those that the disk has only in another case, each with that spelling. */
export function respelled(root: string, paths: string[]): Map<string, string> {
  const listings = new Map<string, Map<string, string>>();
  const spellings = new Map([['.', '.']]);
  const spellingOf = (path: string): string => {
    const known = spellings.get(path);
    if (known) return known;
    const [folder, name] = [spellingOf(posix.dirname(path)), posix.basename(path)];
    const listing = listings.get(folder) ?? namesIn(join(root, folder));
    listings.set(folder, listing);
    const spelling = posix.join(folder, listing.get(name) ?? listing.get(name.toLowerCase()) ?? name);
    spellings.set(path, spelling);
    return spelling;
  };
  // A repository from Linux may have both, and then neither has been renamed.
  const listed = new Set(paths);
  return new Map(paths.flatMap((path) => (listed.has(spellingOf(path)) ? [] : [[path, spellingOf(path)]])));
}

/** The folder's names, keyed both as they are and in lower case. */
function namesIn(folder: string): Map<string, string> {
  const names = attempt(() => readdirSync(folder).map(composed)) ?? [];
  return new Map([
    ...names.map((name) => [name.toLowerCase(), name] as const),
    ...names.map((name) => [name, name] as const),
  ]);
}

/** As git writes a path, on Windows too. */
export function withSlashes(path: string): string {
  return path.replaceAll(sep, '/');
}
