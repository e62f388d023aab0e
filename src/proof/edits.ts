import { posix } from 'node:path';
import { listSome } from '../base/text.ts';
import { isInProject } from '../snapshot/compare.ts';
import type { Place } from '../store/place.ts';
import type { Digests } from '../system/file-digests.ts';
import type { Makeup, Version } from './makeup.ts';
import { changedParts, isRunnerConfig, makeupOf, mayBePart, toolSections } from './makeup.ts';
import { digestPrograms, type Originals, readVersions } from './originals.ts';
import { wordsOf } from './shell-text.ts';
import {
  examples,
  inlineTests,
  isCode,
  isTestCode,
  isTestPath,
  isToolSettings,
  loadedBy,
  mayAffectOldTests,
  withInlineTests,
} from './test-files.ts';

/** What has been done to the checks' side of the project since the start. */
export interface Edits {
  /** Such as "test/add.js (changed)". */
  files: string[];
  /** What a copy needs to have the user's tests: content by path, and nothing for a file to remove. */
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
  const { before, now, changes, original, isLinkedTest } = await readVersions(place, originals);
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

  const loaded = new Set(
    before.paths.filter(isRunnerConfig).flatMap((path) => loadedBy(path, before.read(path))),
  );
  const isTest = (path: string) =>
    isTestPath(path) ||
    isLinkedTest(path) ||
    (isCode(path) &&
      (loaded.has(path) || loaded.has(path.replace(/\.\w+$/, '')) || isTestCode(before.read(path))));
  // Of the rest of a larger repository, only the scripts that a check executes are watched.
  const watched = changes.filter(
    (change) => isInProject(change) || scripts.includes(change.path) || isLinkedTest(change.path),
  );

  for (const { path, before: version, after } of watched.filter((change) => change.before)) {
    const restore = (bytes: Buffer | undefined): void => {
      edits.files.push(`${path} (${after ? 'changed' : 'deleted'})`);
      edits.touchesOld = edits.mayMatter = true;
      if (bytes) edits.undo.set(path, bytes);
      else edits.doubts.push(`${path} has changed, and no copy of it was kept.`);
    };
    const isUnreadable = version?.kind === 'unkept' && mayBePart(path);
    if (isTest(path) || scripts.includes(path) || isUnreadable) restore(original(path));
    else if (isCode(path) || mayBePart(path)) {
      const [old, text] = [before.read(path), now.read(path)];
      if (toolSections(path, old) !== toolSections(path, text)) restore(original(path));
      else if (text && inlineTests(old) && inlineTests(old) !== inlineTests(text))
        restore(Buffer.from(withInlineTests(text, old)));
      const areRun = path.endsWith('.rs')
        ? /\bcargo\b/.test(reached)
        : /doctest/.test(reached + settingsText(makeups));
      const kept = new Set(examples(text));
      const lost = areRun && text ? examples(old).filter((example) => !kept.has(example)) : [];
      if (lost.length > 0)
        edits.doubts.push(`An example that is run as a test has changed in ${path}: ${lost[0]}`);
    }
  }
  for (const { path } of watched.filter((change) => !change.before)) {
    if (!isTestPath(path) && !toolSections(path, mayBePart(path) ? now.read(path) : '')) continue;
    edits.files.push(`${path} (added)`);
    edits.undo.set(path, undefined);
    edits.mayMatter ||= !isTestPath(path) || mayAffectOldTests(path, () => now.read(path), haveFailed);
  }

  edits.touchesSettings = [...edits.undo.keys()].some(
    (path) => isToolSettings(path) || (mayBePart(path) && !isTestPath(path)),
  );
  const isNewPackage = (part: string) =>
    now.paths.some((path) => ` in ${part}`.endsWith(` in ${path} (added)`) && isInNewFolder(path, before));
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
function isInNewFolder(path: string, before: Version): boolean {
  const folder = posix.dirname(path.replace('.cargo/', ''));
  return (
    folder !== '.' &&
    !before.paths.some((it) => it.startsWith(`${folder}/`) && (isTestPath(it) || mayBePart(it)))
  );
}
