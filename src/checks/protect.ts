import { join } from 'node:path';
import { RalphError } from '../loop/error.ts';
import { isIgnored } from './git.ts';
import { fileDigester, listProjectFiles, walk } from './project-files.ts';

/** Digests by path. */
export type Snapshot = Record<string, string>;

export function snapshotProtected(project: string, globs: string[]): Snapshot {
  const files = listProtected(project, globs);
  if (!files) {
    throw new RalphError(
      'usage',
      'This folder holds too many files for --protect. Start in the project itself.',
    );
  }
  return digestAll(project, files);
}

/** Such as "test/a.js (changed)". */
export function protectedChanges(project: string, globs: string[], start: Snapshot): string[] {
  const before = new Map(Object.entries(start));
  const files = [...new Set([...before.keys(), ...(listProtected(project, globs) ?? [])])];
  const now = new Map(Object.entries(digestAll(project, files)));
  return files.sort().flatMap((file) => {
    if (before.get(file) === now.get(file)) return [];
    if (!before.has(file)) return [`${file} (added)`];
    return [`${file} (${now.has(file) ? 'changed' : 'deleted'})`];
  });
}

/** What git ignores is left out, so that running the tests breaks nothing, unless the glob names it. */
function listProtected(project: string, globs: string[]): string[] | undefined {
  // Loaded only here: few loops protect files.
  const picomatch: typeof import('picomatch') = require('picomatch');
  const [wanted, spared] = [
    globs.filter((it) => !it.startsWith('!')),
    globs.filter((it) => it.startsWith('!')),
  ];
  const bases = wanted
    .map((glob) => picomatch.scan(glob).base)
    .filter((base) => base && isIgnored(project, base));
  const [listed, ignored] = [listProjectFiles(project), walk(project, bases)];
  if (!listed || !ignored) return undefined;

  // As in .gitignore, a folder stands for all in it, and a glob with no slash applies at any depth.
  const widen = (glob: string) => {
    if (glob === '.') return ['**'];
    const anywhere = glob.includes('/') || !glob.includes('*') ? glob : `**/${glob}`;
    return [anywhere, `${anywhere}/**`];
  };
  const matches = picomatch(wanted.flatMap(widen), {
    dot: true,
    ignore: spared.flatMap((it) => widen(it.slice(1))),
  });
  const isNamed = (file: string) => wanted.some((path) => file === path || file.startsWith(`${path}/`));
  return [...listed, ...ignored].filter((file) => matches(file) || (spared.length === 0 && isNamed(file)));
}

function digestAll(project: string, files: string[]): Snapshot {
  const digest = fileDigester(Number.POSITIVE_INFINITY);
  const entries = files.map((file) => [file, digest(join(project, file))]);
  return Object.fromEntries(entries.filter(([, value]) => value !== 'missing'));
}
