import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { attempt } from '../system/files.ts';
import { isWithin } from '../system/folders.ts';
import type { Rule, SandboxKind } from './kind.ts';
import script from './landlock.pl';

const PRCTL: Partial<Record<NodeJS.Architecture, number>> = {
  x64: 157,
  arm64: 167,
  riscv64: 167,
  loong64: 167,
};
const DEVICES = ['null', 'zero', 'full', 'random', 'urandom', 'tty', 'ptmx', 'pts'].map(
  (name) => `/dev/${name}`,
);

/** The kernel's own, which needs no package and no user namespace. It only grants, and each grant holds for all below. */
export const landlock: SandboxKind = {
  name: 'landlock',
  platform: 'linux',
  program: 'perl',
  nests: false,
  hasExceptions: false,
  writeError: /EACCES|Permission denied/i,
  async open(program) {
    const prctl = PRCTL[process.arch];
    if (!prctl) throw new Error(`it is not known on ${process.arch}`);
    // Perl would warn of a locale that is not installed.
    const start = ['/usr/bin/env', 'PERL_BADLANG=0', program, '-e', script, String(prctl)];
    return { prefix: (rules) => [...start, ...grants(rules), '--'] };
  },
};

function grants(rules: Rule[]): string[] {
  const hidden = rules.flatMap(([path, access]) => (access === 'hidden' ? path : []));
  const allowed: Rule[] = [['/', 'read'], ...rules.filter(([, access]) => access !== 'hidden')];
  return [
    ...['list', '/'],
    // Chromium's own sandbox writes its map of users there. Only root could do harm with that.
    ...[...DEVICES, ...(process.getuid?.() ? ['/proc'] : [])].flatMap((path) => ['write', path]),
    ...allowed.flatMap(([path, access]) =>
      (access === 'read' ? allBut(path, hidden) : [path]).flatMap((it) => [access, it]),
    ),
  ];
}

/** The fewest paths that cover all of `path`, and nothing `hidden`. What a link leads to is covered in its own place. */
function allBut(path: string, hidden: string[]): string[] {
  if (hidden.includes(path)) return [];
  if (!hidden.some((it) => isWithin(path, it))) return [path];
  const entries = attempt(() => readdirSync(path, { withFileTypes: true })) ?? [];
  return entries.flatMap((entry) => (entry.isSymbolicLink() ? [] : allBut(join(path, entry.name), hidden)));
}
