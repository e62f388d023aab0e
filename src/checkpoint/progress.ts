import { shortHash } from '../base/text.ts';
import { type Change, isInProject } from '../snapshot/compare.ts';
import { staticPart } from '../system/project-files.ts';
import type { Look } from './record.ts';

/** The changes that count as work: those in `scope`, and of what git ignores only what the scope itself names. */
export function inScope(changes: Change[], scope: string[] = []): Change[] {
  const inProject = changes.filter(isInProject);
  if (scope.length === 0) return inProject.filter(({ ignoredAs }) => !ignoredAs);
  // Loaded only here: few loops have a scope.
  const picomatch: typeof import('picomatch') = require('picomatch');
  const tests = scope.map((glob) => {
    const matches = picomatch(glob, { dot: true, bash: true });
    return ({ path, ignoredAs = '' }: Change) =>
      (glob === '.' || `${path}/`.startsWith(`${glob}/`) || matches(path)) &&
      `${staticPart(glob)}/`.startsWith(ignoredAs);
  });
  return inProject.filter((change) => tests.some((test) => test(change)));
}

/** A value that differs from `last` if, and only if, there has been progress. Nothing if that is unknown. */
export function progressMark(look: Look | undefined, scope: string[] = [], last = ''): string | undefined {
  if (!look) return undefined;
  const hasMoved = inScope(look.changes, scope).length > 0 || (look.hasHeadMoved && scope.length === 0);
  return hasMoved ? `${look.snapshot} ${look.head}` : last;
}

/** A value that differs whenever the loop's work does, but for the files in `except`. Nothing if that is unknown. */
export function workMark(
  look: Look | undefined,
  scope: string[] = [],
  except: string[] = [],
): string | undefined {
  const work = look ? [...inScope(look.work), ...inScope(look.work, scope)] : [];
  const versions = work.flatMap(({ path, after }) => (except.includes(path) ? [] : { path, after }));
  return look && shortHash(JSON.stringify(versions));
}
