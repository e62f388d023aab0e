import { accessSync, constants, existsSync, realpathSync, statSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import type { SandboxRefusal } from '../loop/check-run.ts';
import { attempt } from '../system/files.ts';
import type { Rule } from './kind.ts';
import { accessOf } from './policy.ts';

/** What is hidden may seem to be missing, forbidden, or a socket that nobody listens on. */
const READ_ERROR = /ENOENT|EACCES|EPERM|ECONNREFUSED|No such file|not found|not permitted|denied|connect/i;
/** In quotes, or a word that does not end in a full stop. */
const PATH = /(?<=['"`‘])\/[^'"`’\n]+(?=['"`’])|(?<=^|[\s=(]|unix:\/\/)\/[^\s'"`:,;()]*[^\s'"`:,;().]/g;
/** Rust's tools give the error some lines below the path that it is about. */
const CAUSE = /\n+(Caused by:\n)? +(Caused by: )?(?=[A-Z][\w -]+ \(os error)/g;
const LINE_LENGTH = 1000;
const LOOKED_AT = 200;

/** The first path that a command's output complains of, if only the sandbox's `rules` stood in the way. */
export function findRefusal(output: string, rules: Rule[], writeError: RegExp): SandboxRefusal | undefined {
  const lines = output
    .replace(CAUSE, ' ')
    .split('\n')
    .map((line) => line.slice(0, LINE_LENGTH));
  const errors = lines.filter((line) => writeError.test(line) || READ_ERROR.test(line));
  for (const line of [...new Set(errors)].slice(0, LOOKED_AT)) {
    for (const named of (line.match(PATH) ?? []).reverse()) {
      const { existing, path } = realOf(named);
      const access = accessOf(rules, path);
      if (access === 'hidden' && existing === path && can(path, constants.R_OK))
        return { path, access: 'read' };
      // A message often begins with the program that gives it.
      const isProgram = statSync(existing).isFile() && can(existing, constants.X_OK);
      // A web route looks like a path, and root could make any.
      const isRoute = existing === '/';
      if (
        access !== 'write' &&
        writeError.test(line) &&
        !isProgram &&
        !isRoute &&
        can(existing, constants.W_OK)
      )
        return { path, access: 'write' };
    }
  }
  return undefined;
}

function realOf(path: string): { existing: string; path: string } {
  if (existsSync(path)) return { existing: realpathSync.native(path), path: realpathSync.native(path) };
  const above = realOf(dirname(path));
  return { ...above, path: join(above.path, basename(path)) };
}

function can(path: string, mode: number): boolean {
  return attempt(() => accessSync(path, mode) ?? true) ?? false;
}
