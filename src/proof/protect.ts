import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { filterAsync } from '../base/async.ts';
import { UsageError } from '../base/error.ts';
import type { Place } from '../store/place.ts';
import { protectedFile } from '../store/side-file.ts';
import { type Digests, digestFiles, MISSING, newHash } from '../system/file-digests.ts';
import { attempt } from '../system/files.ts';
import { isIgnored, runGit, splitNul } from '../system/git.ts';
import { listIgnored, listProjectFiles, staticPart, walk } from '../system/project-files.ts';
import { composed } from '../system/spelling.ts';

/** Finder and Explorer write these into any folder that is looked at. */
const FILE_MANAGERS = /(^|\/)(\.DS_Store|Thumbs\.db|desktop\.ini)$/;

export async function digestProtected(project: string, globs: string[]): Promise<Digests> {
  const files = await listProtected(project, globs);
  if (!files) {
    throw new UsageError('This folder holds too many files for --protect. Start in the project itself.');
  }
  return digestAll(project, files);
}

/** Such as "test/a.js (changed)". */
export async function protectedChanges(project: string, globs: string[], start: Digests): Promise<string[]> {
  const before = new Map(Object.entries(start));
  const files = [...new Set([...before.keys(), ...((await listProtected(project, globs)) ?? [])])];
  const now = new Map(Object.entries(digestAll(project, files)));
  const changes: string[] = [];
  for (const file of files.sort().filter((it) => before.get(it) !== now.get(it))) {
    if (await hasOnlyGitsLineEnds(project, file, before.get(file))) continue;
    changes.push(`${file} (${!before.has(file) ? 'added' : now.has(file) ? 'changed' : 'deleted'})`);
  }
  return changes;
}

/** With `core.autocrlf`, a `git checkout` or `git stash` gives a file back with other line ends. */
async function hasOnlyGitsLineEnds(project: string, file: string, digest?: string): Promise<boolean> {
  const now = digest && attempt(() => readFileSync(join(project, file), 'latin1'));
  if (!now) return false;
  const old = ['\n', '\r\n']
    .map((eol) => now.replace(/\r?\n/g, eol))
    .find((text) => newHash().update(text, 'latin1').digest('hex') === digest);
  if (old === undefined) return false;
  // Git would run the filter outside the sandbox, and in a workspace its config is the agent's.
  const attributes = await runGit(project, ['check-attr', '-z', '--all', '--', file]);
  if (attributes.kind !== 'ok' || splitNul(attributes.stdout).includes('filter')) return false;
  const stored = (text: string) =>
    runGit(project, ['hash-object', '--stdin', `--path=${file}`], { input: Buffer.from(text, 'latin1') });
  const [one, other] = [await stored(old), await stored(now)];
  return one.kind === 'ok' && one.stdout === other.stdout;
}

export function loadProtectedDigests(place: Place): Digests {
  return JSON.parse(readFileSync(protectedFile(place).path, 'utf8'));
}

export function unmatchedGlobs(globs: string[], start: Digests): string[] {
  const files = Object.keys(start);
  return globs.filter((glob) => !glob.startsWith('!') && !files.some(matcher([glob])));
}

/** What git ignores is left out, so that running the tests breaks nothing, unless a glob names it. */
async function listProtected(project: string, globs: string[]): Promise<string[] | undefined> {
  const wanted = globs.filter((glob) => !glob.startsWith('!'));
  const isSpared = matcher(globs.filter((glob) => glob.startsWith('!')).map((glob) => glob.slice(1)));
  const bases = wanted.map(staticPart).filter((base) => base !== '.');
  const ignoredBases = await filterAsync(bases, (base) => isIgnored(project, base));
  const [listed, inIgnored] = [await listProjectFiles(project), walk(project, ignoredBases)];
  if (!listed || !inIgnored) return undefined;

  const byName = wanted.filter((glob) => /\*[^/]*$/.test(glob) && !/(^|\/)\*+$/.test(glob));
  const named = (await listIgnored(project)).filter(matcher(byName));
  return [...listed, ...inIgnored, ...named]
    .filter(matcher(wanted))
    .filter((file) => !isSpared(file) && !FILE_MANAGERS.test(file));
}

/** A folder stands for all in it, and a glob with a star and no slash applies at any depth. */
function matcher(globs: string[]): (file: string) => boolean {
  // Loaded only here: few loops protect files.
  const picomatch: typeof import('picomatch') = require('picomatch');
  const widened = globs.map(composed).flatMap((glob) => {
    const anywhere = glob.includes('*') && !glob.includes('/') ? `**/${glob}` : glob;
    return [anywhere, `${anywhere}/**`];
  });
  const matches = picomatch(widened, { dot: true });
  // A path such as app/[id] is also meant as it stands.
  return (file) => matches(file) || globs.some((path) => file.startsWith(`${path}/`));
}

function digestAll(project: string, files: string[]): Digests {
  const digests = Object.entries(digestFiles(project, files, Infinity));
  return Object.fromEntries(digests.filter(([, digest]) => digest !== MISSING));
}
