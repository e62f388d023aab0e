import { existsSync, lstatSync, readdirSync, readFileSync } from 'node:fs';
import { isAbsolute, join, relative } from 'node:path';
import { shellWord } from '../base/text.ts';
import { readIfPresent, writeAtomic } from '../system/files.ts';
import { packagePath, ralphHome } from '../system/folders.ts';
import { NODE_FINDER, type Target } from './rule-command.ts';

const HOOKS = ['notify', 'picomatch', 'proof', 'respond', 'warden', 'ralph'].map(
  (name) => `hooks/${name}.cjs`,
);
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
  const [nodePath, cli, homePath, finder] = [
    node,
    join(home, 'runtime/dist/omk-ralph.cjs'),
    home,
    join(home, NODE_FINDER),
  ].map(shellWord);
  const launcher = `#!/bin/sh\nexport OMK_RALPH_HOME=${homePath}\n[ -x ${nodePath} ] && exec ${nodePath} ${cli} "$@"\nexec /bin/sh ${finder} ${cli} "$@"\n`;
  if (platform === 'win32') copies.set(`${launcherPath(home)}.cmd`, Buffer.from(batchLauncher(node, home)));
  return copies.set(launcherPath(home), Buffer.from(launcher));
}

/** A shell script, which Git Bash runs too. Windows has a `.cmd` beside it. */
export function launcherPath(home: string): string {
  return join(home, 'bin', 'omk-ralph');
}

/** cmd.exe reads this in the console's code page. A path from its own folder leaves out the user's name, which may not be in that. */
function batchLauncher(node: string, home: string): string {
  const path = relative(join(home, 'bin'), node).replaceAll('%', '%%');
  return [
    '@echo off',
    'setlocal',
    'set "OMK_RALPH_HOME=%~dp0.."',
    `set "OMK_RALPH_NODE=${isAbsolute(path) ? '' : '%~dp0'}${path}"`,
    'if not exist "%OMK_RALPH_NODE%" for %%i in (node.exe) do set "OMK_RALPH_NODE=%%~$PATH:i"',
    'if not exist "%OMK_RALPH_NODE%" (echo omk-ralph finds no Node. Install Node, then run omk-ralph install.>&2& exit /b 127)',
    '"%OMK_RALPH_NODE%" "%~dp0..\\runtime\\dist\\omk-ralph.cjs" %*',
    '',
  ].join('\r\n');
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
