import { posix } from 'node:path';
import { listSome } from '../base/text.ts';
import { type CheckRun, hasRunTests } from '../loop/check-run.ts';
import { type Change, isInProject } from '../snapshot/compare.ts';
import type { Digests } from '../system/file-digests.ts';
import {
  type ChangedPart,
  type CheckDefinition,
  changedParts,
  definitionOf,
  isRunnerConfig,
  mayBePart,
  partTexts,
  toolSections,
} from './check-definition.ts';
import { failsForWantOfTests } from './compare-runs.ts';
import { digestPrograms, type Versions } from './originals.ts';
import type { Version } from './project-version.ts';
import { declaredTests, runsTests } from './runners.ts';
import { programName, wordsOf } from './shell-text.ts';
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

/** A check with what it was made of at the start, and is now. */
interface DefinedCheck extends Check {
  old: CheckDefinition;
  fresh: CheckDefinition;
  /** It had nothing to run at the start. */
  wasEmpty: boolean;
}

/** What the steps of `findEdits` read. */
interface Inputs {
  versions: Versions;
  checks: DefinedCheck[];
  /** Of the rest of a larger repository, only the scripts that a check executes are watched. */
  watched: Change[];
  /** The files that the checks execute. */
  scripts: string[];
  /** The command lines that the checks reach. */
  reached: string;
  /** The project is new, so there are no old tests for its first files to upset. */
  hadNoTests: boolean;
}

export function findEdits(project: string, versions: Versions, programs: Digests, runs: Check[]): Edits {
  const isNewProject = !versions.before.paths.some((it) => isCode(it) || mayBePart(it) || isTestPath(it));
  const checks = runs.map((check) => {
    const old = definitionOf(check.now.command, versions.before);
    const fresh = definitionOf(check.now.command, versions.now, old.lines);
    const isBegun =
      isNewProject && !hasRunTests(check.before ?? {}) && (hasRunTests(check.now) || fresh.parts.size > 0);
    return { ...check, old, fresh, wasEmpty: isBegun || failsForWantOfTests(check.before) };
  });
  const scripts = checks.flatMap(({ old, fresh }) => [
    ...old.scripts,
    ...fresh.scripts.filter((it) => !versions.before.paths.includes(it)),
  ]);
  const watched = versions.changes.filter(
    (change) => isInProject(change) || scripts.includes(change.path) || versions.isLinkedTest(change.path),
  );
  const reached = checks.flatMap(({ old, fresh }) => [...old.lines, ...fresh.lines]).join('\n');
  const hadNoTests = isNewProject && checks.some(({ wasEmpty }) => wasEmpty);
  const inputs = { versions, checks, watched, scripts, reached, hadNoTests };
  const mayTest = (script: string) => versions.now.read(script) !== '' && !script.includes('lint');
  const testRunners = checks.filter(
    ({ fresh }) => fresh.scripts.some(mayTest) || fresh.lines.some(runsTests),
  );
  const edits: Edits = {
    ...findChecksSide(inputs),
    files: [],
    undo: new Map(),
    touchesOld: false,
    touchesSettings: false,
    mayMatter: false,
    doubts: [],
    firstWritten: [],
    runsTests: ({ command, tests }) =>
      Boolean(tests) || testRunners.some(({ now }) => now.command === command),
  };
  noteChangedFiles(inputs, edits);
  noteAddedFiles(inputs, edits);
  edits.touchesSettings = [...edits.undo.keys()].some(
    (path) => isToolSettings(path) || (mayBePart(path) && !isTestPath(path)),
  );
  noteChangedParts(inputs, edits, changedPrograms(programs, digestPrograms(project), checks));
  return edits;
}

function findChecksSide({ versions, watched, scripts }: Inputs): Pick<Edits, 'checksSide' | 'hasNewTests'> {
  const { before, now, isLinkedTest } = versions;
  const loaded = new Set(
    before.paths.filter(isRunnerConfig).flatMap((path) => loadedBy(path, before.read(path))),
  );
  const isTest = (path: string, version: Version) =>
    isTestPath(path) ||
    isLinkedTest(path) ||
    scripts.includes(path) ||
    (isCode(path) &&
      (loaded.has(path) || loaded.has(path.replace(/\.\w+$/, '')) || isTestCode(version.read(path))));
  const checksSide = new Set(
    watched.flatMap((it) => (isTest(it.path, it.before ? before : now) ? it.path : [])),
  );
  const holdsNewTests = ({ path, ignoredAs }: Change) =>
    (isCode(path) && ![inlineTests(before.read(path)), ''].includes(inlineTests(now.read(path)))) ||
    (checksSide.has(path) && !isToolSettings(path) && (isCode(path) || !ignoredAs));
  return { checksSide, hasNewTests: watched.some((change) => change.after && holdsNewTests(change)) };
}

function noteChangedFiles({ versions, checks, watched, reached }: Inputs, edits: Edits): void {
  const { before, now, original } = versions;
  const reachedWithSettings = [reached, ...checks.flatMap(({ old }) => partTexts(old))].join('\n');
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
      const declared = (content: string) => declaredTests(path, content, reachedWithSettings);
      const kept = new Set(declared(text));
      const lost = text ? declared(old).find((test) => !kept.has(test)) : undefined;
      // A list of tests, such as CMakeLists.txt, has to stay for its new ones to be run on the old source.
      if (!isCode(path) && kept.size > declared(old).length) {
        edits.checksSide.add(path);
        edits.hasNewTests = true;
      }
      if (lost) edits.doubts.push(`A test that ${path} declares has changed or gone: ${lost}`);
    }
  }
}

function noteAddedFiles(
  { versions: { now }, checks, watched, scripts, hadNoTests }: Inputs,
  edits: Edits,
): void {
  const added = watched.flatMap((change) => (change.before ? [] : change.path));
  const haveFailed = checks.some((check) => !check.before || check.before.failure);
  const wanted = checks.flatMap((check) => {
    const named = namedByCheck(added, check.old.lines, now);
    const isFirst = named.some((path) => edits.checksSide.has(path)) || check.wasEmpty;
    if (isFirst) edits.firstWritten.push(check.now.command);
    return named;
  });
  for (const path of added) {
    const isTests = isTestPath(path) || scripts.includes(path);
    if (!isTests && !toolSections(path, mayBePart(path) ? now.read(path) : '')) continue;
    edits.files.push(`${path} (added)`);
    if (hadNoTests || wanted.includes(path)) continue;
    edits.undo.set(path, undefined);
    edits.mayMatter ||= !isTestPath(path) || mayAffectOldTests(path, () => now.read(path), haveFailed);
  }
}

function noteChangedParts({ versions, checks, watched }: Inputs, edits: Edits, programs: string[]): void {
  const isNewPackage = ({ path }: ChangedPart) =>
    watched.some((it) => it.path === path && !it.before) && isInNewFolder(path, versions.before);
  const changed = checks.flatMap((check) =>
    changedParts(check.old, check.fresh).map((part) => ({ part, check })),
  );
  for (const { path } of watched.filter((it) => changed.some(({ part }) => part.path === it.path))) {
    edits.checksSide.add(path);
    edits.hasNewTests ||= edits.firstWritten.length > 0;
  }
  const doubtful = changed.filter(({ part, check }) => !isNewPackage(part) && !isFirstOfItsKind(part, check));
  const parts = new Set([...doubtful.map(({ part }) => `${part.name} (${part.change})`), ...programs]);
  if (parts.size > 0)
    edits.doubts.push(`What the checks are made of has changed: ${listSome([...parts], 10)}.`);
}

/** The added files that a check names, and so was waiting for, with the added helpers that those name. */
function namedByCheck(added: string[], lines: string[], now: Version): string[] {
  const stem = (path: string) => posix.parse(path).name;
  const words = wordsOf(lines.join('\n')).map((word) => posix.normalize(word.replace(/::.*/, '')));
  // In `python -m unittest`, that names the runner, and a file of that name would take its place.
  const moduleName = (path: string) => path.replace(/\.py$/, '').replaceAll('/', '.');
  const isNamed = (path: string) =>
    words.includes(path) || (words.includes(moduleName(path)) && !runsTests(moduleName(path)));
  const named = added.filter(isNamed);
  const text = named.map(now.read).join('\n');
  return [...named, ...added.filter((path) => isTestPath(path) && text.includes(stem(path)))];
}

/** A check that had nothing to run may get its script, and once it is seen to run tests, its settings too. */
function isFirstOfItsKind(part: ChangedPart, { before, now, wasEmpty }: DefinedCheck): boolean {
  // make takes a folder named `test` for a target that is up to date.
  const hadNothingToRun = wasEmpty || /Nothing to be done for/.test(before?.outputTail ?? '');
  return hadNothingToRun && part.change === 'added' && (part.isEntry || hasRunTests(now));
}

/** A check that had nothing to run may get its runner. */
function changedPrograms(before: Digests, now: Digests, checks: DefinedCheck[]): string[] {
  const isUsedBy = ({ old, fresh }: DefinedCheck, path: string) =>
    wordsOf([...old.lines, ...fresh.lines].join('\n')).some(
      (word) => programName(word) === programName(path),
    );
  return Object.keys(now)
    .filter((path) => before[path] !== now[path])
    .filter((path) => checks.some((check) => (path in before || !check.wasEmpty) && isUsedBy(check, path)))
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
