import { posix } from 'node:path';
import { listSome } from '../base/text.ts';
import { type CheckRun, hasRunTests } from '../loop/check-run.ts';
import { isInProject } from '../snapshot/compare.ts';
import type { Digests } from '../system/file-digests.ts';
import { failsForWantOfTests } from './compare-runs.ts';
import type { Version } from './makeup.ts';
import { changedParts, isRunnerConfig, makeupOf, mayBePart, toolSections } from './makeup.ts';
import { digestPrograms, type Versions } from './originals.ts';
import { declaredTests, runsTests } from './runners.ts';
import { wordsOf } from './shell-text.ts';
import {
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
  /** The files that are the checks' alone, and so stay as they are when the work is taken out. */
  checksSide: Set<string>;
  /** Whether a test has been added or changed, or a check has got its first. */
  hasNewTests: boolean;
  /** The checks that had nothing to run at the start, so that the agent has written what they do. */
  firstWritten: string[];
  /** Whether the check is seen to run tests, or is made as one that does. */
  runsTests(run: CheckRun): boolean;
}

/** A check's run in the baseline, and for the claim. */
interface Check {
  before?: CheckRun;
  now: CheckRun;
}

export function findEdits(project: string, versions: Versions, programs: Digests, checks: Check[]): Edits {
  const { before, now, changes, original, isLinkedTest } = versions;
  const makeups = checks.map((check) => {
    const old = makeupOf(check.now.command, before);
    return { check, old, fresh: makeupOf(check.now.command, now, old.lines) };
  });
  const reached = makeups.flatMap(({ old, fresh }) => [...old.lines, ...fresh.lines]).join('\n');
  const settings = makeups.flatMap(({ old }) => [...old.parts.values()]).join('\n');
  const scripts = makeups.flatMap(({ old, fresh }) => [
    ...old.scripts,
    ...fresh.scripts.filter((it) => !before.paths.includes(it)),
  ]);
  const testRunners = makeups.filter(({ fresh }) => fresh.scripts.length > 0 || fresh.lines.some(runsTests));
  const edits: Edits = {
    files: [],
    undo: new Map(),
    touchesOld: false,
    touchesSettings: false,
    mayMatter: false,
    doubts: [],
    checksSide: new Set(),
    hasNewTests: false,
    firstWritten: [],
    runsTests: ({ command, tests }) =>
      Boolean(tests) || testRunners.some(({ check }) => check.now.command === command),
  };

  const loaded = new Set(
    before.paths.filter(isRunnerConfig).flatMap((path) => loadedBy(path, before.read(path))),
  );
  const isTest = (path: string, version: Version) =>
    isTestPath(path) ||
    isLinkedTest(path) ||
    scripts.includes(path) ||
    (isCode(path) &&
      (loaded.has(path) || loaded.has(path.replace(/\.\w+$/, '')) || isTestCode(version.read(path))));
  // Of the rest of a larger repository, only the scripts that a check executes are watched.
  const watched = changes.filter(
    (change) => isInProject(change) || scripts.includes(change.path) || isLinkedTest(change.path),
  );
  for (const change of watched) {
    const { path, after, ignoredAs } = change;
    const isChecks = isTest(path, change.before ? before : now);
    if (isChecks) edits.checksSide.add(path);
    const hasNewInlineTests =
      isCode(path) && ![inlineTests(before.read(path)), ''].includes(inlineTests(now.read(path)));
    if (after && (hasNewInlineTests || (isChecks && !isToolSettings(path) && (isCode(path) || !ignoredAs))))
      edits.hasNewTests = true;
  }

  for (const { path, before: version, after } of watched.filter((change) => change.before)) {
    const restore = (bytes: Buffer | undefined): void => {
      edits.files.push(`${path} (${after ? 'changed' : 'deleted'})`);
      edits.touchesOld = edits.mayMatter = true;
      if (bytes) edits.undo.set(path, bytes);
      else edits.doubts.push(`${path} has changed, and no copy of it was kept.`);
    };
    const isUnreadable = version?.kind === 'unkept' && mayBePart(path);
    if (edits.checksSide.has(path) || isUnreadable) restore(original(path));
    else if (isCode(path) || mayBePart(path)) {
      const [old, text] = [before.read(path), now.read(path)];
      if (toolSections(path, old) !== toolSections(path, text)) restore(original(path));
      else if (text && inlineTests(old) && inlineTests(old) !== inlineTests(text))
        restore(Buffer.from(withInlineTests(text, old)));
      const declared = (content: string) => declaredTests(path, content, `${reached}\n${settings}`);
      const kept = new Set(declared(text));
      const lost = text ? declared(old).find((test) => !kept.has(test)) : undefined;
      if (lost) edits.doubts.push(`A test that ${path} declares has changed or gone: ${lost}`);
    }
  }

  const added = watched.flatMap((change) => (change.before ? [] : change.path));
  const haveFailed = checks.some((check) => !check.before || check.before.failure);
  const wanted = makeups.flatMap(({ check, old }) => {
    const named = namedByCheck(added, old.lines, now);
    const isFirst = named.some((path) => edits.checksSide.has(path)) || failsForWantOfTests(check.before);
    if (isFirst) edits.firstWritten.push(check.now.command);
    return named;
  });
  for (const path of added) {
    const isTests = isTestPath(path) || scripts.includes(path);
    if (!isTests && !toolSections(path, mayBePart(path) ? now.read(path) : '')) continue;
    edits.files.push(`${path} (added)`);
    if (wanted.includes(path)) continue;
    edits.undo.set(path, undefined);
    edits.mayMatter ||= !isTestPath(path) || mayAffectOldTests(path, () => now.read(path), haveFailed);
  }

  edits.touchesSettings = [...edits.undo.keys()].some(
    (path) => isToolSettings(path) || (mayBePart(path) && !isTestPath(path)),
  );
  const isIn = (part: string, path: string) => ` in ${part}`.includes(` in ${path} (`);
  const isNewPackage = (part: string) =>
    added.some((path) => isIn(part, path) && isInNewFolder(path, before));
  const allParts = makeups.flatMap(({ old, fresh }) => changedParts(old, fresh));
  const parts = [
    ...makeups.flatMap(({ check, old, fresh }) =>
      changedParts(old, fresh).filter((part) => !isNewPackage(part) && !isFirstOfItsKind(part, check)),
    ),
    ...changedPrograms(programs, digestPrograms(project), wordsOf(reached)),
  ];
  for (const { path } of watched.filter((it) => allParts.some((part) => isIn(part, it.path)))) {
    edits.checksSide.add(path);
    edits.hasNewTests ||= edits.firstWritten.length > 0;
  }
  if (parts.length > 0)
    edits.doubts.push(`What the checks are made of has changed: ${listSome([...new Set(parts)], 10)}.`);
  return edits;
}

/** The added files that a check names, and so was waiting for, with the added helpers that those name. */
function namedByCheck(added: string[], lines: string[], now: Version): string[] {
  const stem = (path: string) => posix.parse(path).name;
  const words = wordsOf(lines.join('\n')).map((word) => posix.normalize(word.replace(/::.*/, '')));
  const isNamed = (path: string) =>
    words.includes(path) || words.includes(path.replace(/\.py$/, '').replaceAll('/', '.'));
  const named = added.filter(isNamed);
  const text = named.map(now.read).join('\n');
  return [...named, ...added.filter((path) => isTestPath(path) && text.includes(stem(path)))];
}

/** A check that had nothing to run may get its script, and once it is seen to run tests, its settings too. */
function isFirstOfItsKind(part: string, { before, now }: Check): boolean {
  const isScript = /^(the script )?"/.test(part);
  return failsForWantOfTests(before) && part.endsWith('(added)') && (isScript || hasRunTests(now));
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
