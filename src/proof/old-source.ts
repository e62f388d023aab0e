import { posix } from 'node:path';
import type { Change } from '../snapshot/compare.ts';
import { readBlobs } from '../snapshot/snapshot.ts';
import { gitIn, openStore } from '../snapshot/store.ts';
import type { Comparison, Overlay } from './comparison.ts';
import { normalizedText } from './originals.ts';
import { inlineTests, isDocument, withInlineTests } from './test-files.ts';

const RUST_MODULE = /^(?:#\[cfg\(test\)\]\s*)?(?:pub(?:\(\w+\))? )?mod (\w+);/gm;

/** The changes that are not to the tests, nor to what the checks are made of. */
export function sourceChanges({ versions, edits }: Comparison): Change[] {
  return versions.all?.filter(({ path }) => !edits.checksSide.has(path)) ?? [];
}

/** The paths of those that a test could be expected to reach. */
export function changedCode(comparison: Comparison): string[] {
  return sourceChanges(comparison).flatMap(({ path, ignoredAs }) =>
    ignoredAs || isDocument(path) ? [] : path,
  );
}

/** What takes the work out of a copy, and leaves the new tests in it. A file that was too large to keep stays. */
export async function oldSource(comparison: Comparison): Promise<Overlay[]> {
  const { place, versions } = comparison;
  const changes = sourceChanges(comparison);
  const blobs = changes.flatMap(({ before }) => (before?.kind === 'kept' ? before.blob : []));
  const contents = await readBlobs(gitIn(await openStore(place)), blobs);

  // Rust compiles the tests in a new file only if a `mod` line leads there, so both stay, without their code.
  const rust = versions.changes.filter(({ path, after }) => after && path.endsWith('.rs'));
  const added = new Set(rust.flatMap(({ path, before }) => (before ? [] : moduleName(path))));
  const newModulesIn = (path: string) =>
    [...versions.now.read(path).matchAll(RUST_MODULE)].filter(
      ([line, name = '']) => added.has(name) && !versions.before.read(path).includes(line),
    );
  const declared = new Set(rust.flatMap(({ path }) => newModulesIn(path).map(([, name]) => name)));

  return changes.flatMap(({ path, before, ignoredAs }): Overlay[] => {
    if (before?.kind === 'unkept') return [];
    const bytes = before && contents.get(before.blob);
    const [now, isRust] = [versions.now.read(path), path.endsWith('.rs')];
    const modules = isRust ? newModulesIn(path).map(([line]) => line) : [];
    const holdsTests =
      isRust && !before ? declared.has(moduleName(path)) : inlineTests(now) || modules.length > 0;
    // What git ignores may have been built from the rest, and make must not take it for up to date.
    const file = { mode: before?.mode, modifiedAtMs: ignoredAs ? 0 : undefined };
    if (!holdsTests) return [[path, bytes, file]];
    return [[path, Buffer.from([withInlineTests(normalizedText(bytes), now), ...modules].join('\n')), file]];
  });
}

function moduleName(path: string): string {
  return posix.basename(path.replace(/(\/mod)?\.rs$/, ''));
}
