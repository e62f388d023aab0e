import { posix } from 'node:path';
import type { Change } from '../snapshot/compare.ts';
import { readBlobs } from '../snapshot/snapshot.ts';
import { gitIn, openStore } from '../snapshot/store.ts';
import type { Comparison, Overlay } from './comparison.ts';
import { textOf } from './originals.ts';
import { inlineTests, withInlineTests } from './test-files.ts';

const RUST_MODULE = /^(?:#\[cfg\(test\)\]\s*)?(?:pub(?:\(\w+\))? )?mod (\w+);/gm;

/** The changes that are not to the tests, nor to what the checks are made of. */
export function sourceChanges({ versions, edits }: Comparison): Change[] {
  return versions.all?.filter(({ path }) => !edits.checksSide.has(path)) ?? [];
}

/** What takes the work out of a copy, and leaves the new tests in it. A file that was too large to keep stays. */
export async function oldSource(comparison: Comparison): Promise<Overlay> {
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

  return changes.flatMap(({ path, before }): [string, Buffer | undefined, number?][] => {
    if (before?.kind === 'unkept') return [];
    const bytes = before && contents.get(before.blob);
    const [now, isRust] = [versions.now.read(path), path.endsWith('.rs')];
    const modules = isRust ? newModulesIn(path).map(([line]) => line) : [];
    const holdsTests =
      isRust && !before ? declared.has(moduleName(path)) : inlineTests(now) || modules.length > 0;
    if (!holdsTests) return [[path, bytes, before?.mode]];
    return [[path, Buffer.from([withInlineTests(textOf(bytes), now), ...modules].join('\n')), before?.mode]];
  });
}

function moduleName(path: string): string {
  return posix.basename(path.replace(/(\/mod)?\.rs$/, ''));
}
