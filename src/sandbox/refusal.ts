import { constants, existsSync, statSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import type { SandboxRefusal } from '../loop/check-run.ts';
import { canAccess } from '../system/files.ts';
import { realPath } from '../system/spelling.ts';
import type { Rule } from './kind.ts';
import { accessOf } from './policy.ts';

/** What is hidden may seem to be missing, forbidden, or a socket that nobody listens on. */
const READ_ERROR = /ENOENT|EACCES|EPERM|ECONNREFUSED|No such file|not found|not permitted|denied|connect/i;
/** Programs say these and go on. Browsers do without the bus. */
const NOISE = /\bwarn(ing)?\b|\bd-?bus\b|\/bus\b/i;
const QUOTED = /(?<=['"`‘])\/[^'"`’\n]+(?=['"`’])/g;
/** It may have spaces, and so ends only at punctuation. Git names its own files from the root. */
const BARE = /(?<=^|[\s=(]|unix:\/\/)(?=((?:\/|\.git\/)[^'"`:,;()]*))/g;
/** Rust's tools give the error some lines below the path that it is about. */
const CAUSE = /\n+(Caused by:\n)? +(Caused by: )?(?=[A-Z][\w -]+ \(os error)/g;
const LINE_LENGTH = 1000;
const LOOKED_AT = 200;
const LAST_LINES = 12;

/** The last path that the output of a command in `root` complains of, if only the sandbox's `rules` stood in the way. */
export function findRefusal(
  output: string,
  rules: Rule[],
  writeError: RegExp,
  root = '/',
): SandboxRefusal | undefined {
  const lines = output
    .trimEnd()
    .replace(CAUSE, ' ')
    .split('\n')
    .map((line) => line.slice(0, LINE_LENGTH))
    .reverse();
  const errors = lines.filter(
    (line) => (writeError.test(line) || READ_ERROR.test(line)) && !NOISE.test(line),
  );
  for (const line of [...new Set(errors)].slice(0, LOOKED_AT)) {
    for (const { existing, path } of pathsIn(line, root).reverse()) {
      const [access, isLast] = [accessOf(rules, path), lines.indexOf(line) < LAST_LINES];
      if (access === 'hidden' && existing === path && canAccess(path, constants.R_OK))
        return { path, access: 'read', isLast };
      // A message often begins with the program that gives it, and a web route looks like a path that root could make.
      const isMeant =
        existing !== '/' && !(statSync(existing).isFile() && canAccess(existing, constants.X_OK));
      if (access !== 'write' && writeError.test(line) && isMeant && canAccess(existing, constants.W_OK))
        return { path, access: 'write', isLast };
    }
  }
  return undefined;
}

/** A space belongs to a path only where the disk shows that it does. */
function pathsIn(line: string, root: string) {
  const bare = [...line.matchAll(BARE)].map(([, text = '']) => {
    const whole = realOf(resolve(root, text.trim()));
    return whole.existing.includes(' ') ? whole : realOf(resolve(root, text.replace(/\.?(\s.*)?$/, '')));
  });
  return [...bare, ...(line.match(QUOTED) ?? []).map(realOf)];
}

function realOf(path: string): { existing: string; path: string } {
  if (existsSync(path)) return { existing: realPath(path), path: realPath(path) };
  const above = realOf(dirname(path));
  return { ...above, path: join(above.path, basename(path)) };
}
