import { existsSync } from 'node:fs';
import { join, posix } from 'node:path';
import { listSome } from '../base/text.ts';
import type { Place } from '../store/place.ts';
import type { Digests } from '../system/file-digests.ts';
import type { Makeup, Version } from './makeup.ts';
import { changedParts, makeupOf, mayBePart, toolSections } from './makeup.ts';
import type { Originals } from './originals.ts';
import { digestPrograms, isAsOriginal, listFiles, readOriginal, readUpTo, textOf } from './originals.ts';
import { wordsOf } from './shell-text.ts';
import {
  examples,
  inlineTests,
  isTestPath,
  isToolSettings,
  mayAffectOldTests,
  withInlineTests,
} from './test-files.ts';

/** What has been done to the checks' side of the project since the start. */
export interface Edits {
  /** Such as "test/add.js (changed)". */
  files: string[];
  /** What a scratch copy needs to have the user's tests: content by path, and nothing for a file to remove. */
  undo: Map<string, Buffer | undefined>;
  /** Whether a test or a script that was there at the start is among them. */
  touchesOld: boolean;
  /** Whether the settings of a tool are among them. */
  touchesSettings: boolean;
  /** Whether the user's tests could come out otherwise without them. */
  mayMatter: boolean;
  /** Changes that no run of the old tests can clear. */
  doubts: string[];
}

export async function findEdits(
  place: Place,
  originals: Originals,
  commands: string[],
  haveFailed: boolean,
): Promise<Edits> {
  const { project } = place;
  const [before, now] = [versionAtStart(place, originals), await versionNow(project)];
  const makeups = commands.map((command) => {
    const old = makeupOf(command, before);
    return { old, fresh: makeupOf(command, now, old.lines) };
  });
  const reached = makeups.flatMap(({ old, fresh }) => [...old.lines, ...fresh.lines]).join('\n');
  const scripts = makeups.flatMap(({ old }) => old.scripts);
  const edits: Edits = {
    files: [],
    undo: new Map(),
    touchesOld: false,
    touchesSettings: false,
    mayMatter: false,
    doubts: [],
  };

  const restore = (path: string, bytes: Buffer | undefined): void => {
    edits.files.push(`${path} (${existsSync(join(project, path)) ? 'changed' : 'deleted'})`);
    edits.touchesOld = edits.mayMatter = true;
    if (bytes) edits.undo.set(path, bytes);
    else edits.doubts.push(`${path} has changed, and no copy of it was kept.`);
  };
  for (const [path, digest] of Object.entries(originals.tests)) {
    if (!isAsOriginal(project, path, digest)) restore(path, readOriginal(place, originals, path));
  }
  for (const [path, digest] of Object.entries(originals.mixed)) {
    if (isAsOriginal(project, path, digest)) continue;
    const [old, text] = [before.read(path), now.read(path)];
    if (scripts.includes(path) || toolSections(path, old) !== toolSections(path, text)) {
      restore(path, readOriginal(place, originals, path));
    } else if (text && inlineTests(old) && inlineTests(old) !== inlineTests(text)) {
      restore(path, Buffer.from(withInlineTests(text, old)));
    }
    const areRun = path.endsWith('.rs')
      ? /\bcargo\b/.test(reached)
      : /doctest/.test(reached + settingsText(makeups));
    const kept = new Set(examples(text));
    const lost = areRun && text ? examples(old).filter((example) => !kept.has(example)) : [];
    if (lost.length > 0)
      edits.doubts.push(`An example that is run as a test has changed in ${path}: ${lost[0]}`);
  }
  for (const path of now.paths.filter((it) => !(it in originals.tests || it in originals.mixed))) {
    if (!isTestPath(path) && !toolSections(path, mayBePart(path) ? now.read(path) : '')) continue;
    edits.files.push(`${path} (added)`);
    edits.undo.set(path, undefined);
    edits.mayMatter ||= !isTestPath(path) || mayAffectOldTests(path, () => now.read(path), haveFailed);
  }

  edits.touchesSettings = [...edits.undo.keys()].some(
    (path) => isToolSettings(path) || (mayBePart(path) && !isTestPath(path)),
  );
  const isNewPackage = (part: string) =>
    now.paths.some((path) => ` in ${part}`.endsWith(` in ${path} (added)`) && isInNewFolder(path, originals));
  const written = makeups
    .flatMap(({ fresh }) => fresh.scripts)
    .filter((path) => !before.paths.includes(path) && now.paths.includes(path));
  const parts = [
    ...makeups.flatMap(({ old, fresh }) => changedParts(old, fresh)).filter((part) => !isNewPackage(part)),
    ...changedPrograms(originals.programs, digestPrograms(project), wordsOf(reached)),
    ...written.filter((path) => !isTestPath(path)).map((path) => `${path} (added)`),
  ];
  if (parts.length > 0)
    edits.doubts.push(`What the checks are made of has changed: ${listSome([...new Set(parts)], 10)}.`);
  return edits;
}

export function versionAtStart(place: Place, originals: Originals): Version {
  const paths = Object.keys({ ...originals.tests, ...originals.mixed });
  return { paths, read: (path) => textOf(readOriginal(place, originals, path)) };
}

async function versionNow(project: string): Promise<Version> {
  return { paths: await listFiles(project), read: (path) => textOf(readUpTo(join(project, path))) };
}

function settingsText(makeups: { old: Makeup }[]): string {
  return makeups.flatMap(({ old }) => [...old.parts.values()]).join('\n');
}

function changedPrograms(before: Digests, now: Digests, words: string[]): string[] {
  const names = new Set(words.map((word) => posix.basename(word)));
  return Object.keys(now)
    .filter((path) => names.has(posix.basename(path)) && before[path] !== now[path])
    .map((path) => `${path} (${path in before ? 'changed' : 'added'})`);
}

/** A package that is added to a monorepo brings its own scripts and configuration, which judge no old test. */
function isInNewFolder(path: string, { tests, mixed }: Originals): boolean {
  const folder = posix.dirname(path.replace('.cargo/', ''));
  return folder !== '.' && !Object.keys({ ...tests, ...mixed }).some((it) => it.startsWith(`${folder}/`));
}
