import type { Access } from '../system/executor/sandbox.ts';
import type { Rule, SandboxKind } from './kind.ts';

/** A profile that denies by default crashes browsers. Of several rules that match, the last counts. */
const OPENING = '(version 1) (allow default) (deny file-write*) (allow file-write* (subpath "/dev"))';

const VERBS: Record<Access, [read: string, write: string]> = {
  write: ['allow', 'allow'],
  read: ['allow', 'deny'],
  hidden: ['deny', 'deny'],
};

/** macOS's own. Paths are given as parameters, so none needs an escape. */
export const seatbelt: SandboxKind = {
  name: 'sandbox-exec',
  platform: 'darwin',
  program: 'sandbox-exec',
  nests: false,
  hasExceptions: true,
  writeError: /EPERM|Operation not permitted/i,
  open: async (program) => ({
    prefix: (rules) => [
      program,
      ...rules.flatMap(([path], index) => ['-D', `PATH${index}=${path}`]),
      ...['-p', [OPENING, ...rules.map(profileLine)].join('\n')],
    ],
  }),
};

function profileLine([, access]: Rule, index: number): string {
  const [[read, write], path] = [VERBS[access], `(subpath (param "PATH${index}"))`];
  return `(${read} file-read-data ${path}) (${write} file-write* ${path}) (${read} network-outbound (remote unix-socket ${path}))`;
}
