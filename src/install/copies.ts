import { existsSync, lstatSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { readIfPresent, writeAtomic } from '../system/files.ts';
import { packagePath, ralphHome } from '../system/folders.ts';
import { NODE_FINDER, quote, type Target } from './rule-command.ts';

const HOOKS = ['notify', 'picomatch', 'proof', 'respond', 'ralph'].map((name) => `hooks/${name}.cjs`);
const OWNER_MARK = '.installed-by-omk-ralph';

/** The content of files, by path. */
export type Copies = Map<string, Buffer>;

/** The hook, the CLI and a launcher for it, so that nothing needs the package afterwards. */
export function runtimeCopies({ node, home, platform }: Target): Copies {
  const files = [
    ...HOOKS,
    'hooks/footer.sh',
    'hooks/with-node.sh',
    'dist/omk-ralph.cjs',
    ...filesIn('schemas'),
    ...skillNames().flatMap((name) => filesIn(`skills/${name}`)),
  ];
  const copies: Copies = new Map(
    files.map((file) => [join(home, 'runtime', file), readFileSync(packagePath(file))]),
  );
  const cli = join(home, 'runtime', 'dist', 'omk-ralph.cjs');
  const [nodePath, cliPath, homePath, finder] = [node, cli, home, join(home, NODE_FINDER)].map((path) =>
    quote(path, 'linux'),
  );
  const launcher =
    platform === 'win32'
      ? `@echo off\r\nsetlocal\r\nset "OMK_RALPH_HOME=%~dp0.."\r\n"${node.replaceAll('%', '%%')}" "%~dp0..\\runtime\\dist\\omk-ralph.cjs" %*\r\n`
      : `#!/bin/sh\nexport OMK_RALPH_HOME=${homePath}\n[ -x ${nodePath} ] && exec ${nodePath} ${cliPath} "$@"\nexec /bin/sh ${finder} ${cliPath} "$@"\n`;
  return copies.set(launcherPath(home, platform), Buffer.from(launcher));
}

export function launcherPath(home: string, platform: NodeJS.Platform): string {
  return join(home, 'bin', platform === 'win32' ? 'omk-ralph.cmd' : 'omk-ralph');
}

export function skillNames(): string[] {
  return readdirSync(packagePath('skills')).filter((name) => !name.startsWith('.'));
}

/** Nothing where a skill of that name is someone else's. */
export function skillCopies(skillsFolder: string, name: string): Copies | undefined {
  const folder = join(skillsFolder, name);
  if (lstatSync(folder, { throwIfNoEntry: false }) && !existsSync(join(folder, OWNER_MARK))) return undefined;
  return new Map([
    [
      join(folder, OWNER_MARK),
      Buffer.from('`omk-ralph install` and `uninstall` manage this folder while this file is in it.\n'),
    ],
    [join(folder, 'SKILL.md'), readFileSync(packagePath('skills', name, 'SKILL.md'))],
  ]);
}

export function outdated(copies: Copies): Copies {
  return new Map([...copies].filter(([path, content]) => !readIfPresent(path)?.equals(content)));
}

/** Returns whether anything had to be written. */
export function writeCopies(copies: Copies): boolean {
  const due = outdated(copies);
  for (const [path, content] of due)
    writeAtomic(path, content, content.indexOf('#!') === 0 ? { mode: 0o755 } : {});
  return due.size > 0;
}

function filesIn(folder: string): string[] {
  return readdirSync(packagePath(folder)).map((name) => `${folder}/${name}`);
}

/** Whether the installed hook is not this package's. */
export function isInstallStale(): boolean {
  const installed = readIfPresent(join(ralphHome(), 'runtime', 'hooks', 'respond.cjs'));
  return installed !== undefined && !readIfPresent(packagePath('hooks', 'respond.cjs'))?.equals(installed);
}
