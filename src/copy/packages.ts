import { existsSync, type Stats } from 'node:fs';
import { basename, dirname, join } from 'node:path';

// What is known of the folders that package managers and other tools fill.

const NOT_COPIED = /[/\\](\.git|__pycache__|\.omk[/\\]state|node_modules[/\\]\.(cache|vite|vite-temp|tmp))$/;
const PACKAGE = /[/\\]((node_modules([/\\](\.pnpm|@[^/\\]+))?)|site-packages)[/\\][^.@/\\][^/\\]*$/;

/** A copy does without it. */
export function isDispensable(path: string, stats: Stats): boolean {
  // uv marks its virtual environments as caches too.
  const isCache = () => existsSync(join(path, 'CACHEDIR.TAG')) && !holdsPackages(path);
  return NOT_COPIED.test(path) || (stats.isDirectory() && isCache());
}

export function holdsPackages(folder: string): boolean {
  return /^(node_modules|vendor|Pods)$/.test(basename(folder)) || existsSync(join(folder, 'pyvenv.cfg'));
}

/** An installer replaces a package's folder whole, so its age tells of all that is in it. Nothing for any other path. */
export function installedAtMs(path: string, stats: Stats): number | undefined {
  return stats.isDirectory() && PACKAGE.test(path) ? stats.birthtimeMs || stats.ctimeMs : undefined;
}

/** Node looks for packages in every folder above a file. */
export function packagesAbove(folder: string): string[] {
  if (folder === dirname(folder)) return [];
  return [join(dirname(folder), 'node_modules')].filter(existsSync).concat(packagesAbove(dirname(folder)));
}
