import { existsSync } from 'node:fs';
import { isAbsolute, join, parse } from 'node:path';
import { attempt } from '../system/files.ts';
import { isWithin, userHome } from '../system/folders.ts';
import { fromShellPath, realPath, withSlashes } from '../system/spelling.ts';

/** A copy has each file at its own absolute path below `base`, so every relative path leads where it did. */
export interface PathMap {
  /** The user's repository, or else their project. */
  root: string;
  /** Scripts outside it that name it. They are copied too, and paths to them are redirected. */
  scripts: string[];
  base: string;
  /** Where the root lies in another copy: the `base` of that one. */
  origin?: string;
  /** Where the copy's path has a space: a link to its root whose path has none, and so needs no quotes. */
  alias?: string;
  /** Ours. */
  home: string;
}

/** Where an absolute path may begin, as a shell or a settings file has it. */
const PATH_START = /(?<![\w.~/\\$)}<*-])(?:(?:~|\$HOME|\$\{HOME\})(?=\/)|[A-Za-z]:(?=[/\\]\w)|(?=\/[\w.]))/g;
/** A path may hold a space or a quote, so each of these may end it or not. */
const PATH_ENDS = /[/\\\s"'`:;,=&|)\]}<>]|$/g;
const LONGEST_PATH = 300;
const MOST_WORDS_IN_NAME = 8;

export function mirrored({ base, origin }: Pick<PathMap, 'base' | 'origin'>, path: string): string {
  return join(base, path.slice((origin && isWithin(origin, path) ? origin : parse(path).root).length));
}

/** Replaces each path that leads into the user's repository, however it is spelled, by the same in the copy. */
export function redirectPaths(map: PathMap, text: string): string {
  let [result, done] = ['', 0];
  for (const { index } of text.matchAll(PATH_START)) {
    const found = index >= done && pathIntoRoot(map, text.slice(index, index + LONGEST_PATH));
    if (!found) continue;
    const { alias, root } = map;
    const copy =
      alias && isWithin(root, found.real) ? alias + found.real.slice(root.length) : mirrored(map, found.real);
    // Forward slashes need no escape in a shell, JSON or Python, and Windows takes them too.
    result += text.slice(done, index) + withSlashes(copy);
    done = index + found.length;
  }
  return result + text.slice(done);
}

/** The shortest beginning of `text` that is such a path. */
function pathIntoRoot(
  { root, scripts }: PathMap,
  text: string,
): { length: number; real: string } | undefined {
  let misses = 0;
  for (const { index: length, 0: end } of text.matchAll(PATH_ENDS)) {
    const path = fromShellPath(text.slice(0, length))
      .replace(/^(~|\$HOME|\$\{HOME\})/, userHome)
      .replaceAll('\\ ', ' ');
    // `C:` alone is the current folder of that drive.
    if (!isAbsolute(path)) continue;
    const real = existsSync(path) ? attempt(() => realPath(path)) : undefined;
    if (real && (isWithin(root, real) || scripts.includes(real))) return { length, real };
    misses = real ? 0 : misses + 1;
    if (end === '\n' || (!real && end === '/') || misses > MOST_WORDS_IN_NAME) return undefined;
  }
  return undefined;
}
