import { posix, win32 } from 'node:path';
import { HOME_FLAG, KIMI_PID_FLAG, MARKER_FOLDER, type Rule } from '../../hooks/rules.ts';

/** A rule as it stands in config.toml. */
export interface ConfigRule {
  event: string;
  matcher?: string;
  command: string;
  timeout?: number;
}

export interface Target {
  /** Absolute, because Kimi's native build ships no Node, and an editor's PATH may have none. */
  node: string;
  home: string;
  platform: NodeJS.Platform;
}

/** Tested in the shell too, so that a run's own agent does not start Node at each of its events. */
const OFF_SWITCH = '[ "$OMK_RALPH" = 0 ] && exit 0; ';

export function configRule(
  { event, matcher, timeoutS, isGuarded }: Rule,
  { node, home, platform }: Target,
): ConfigRule {
  const { join } = platform === 'win32' ? win32 : posix;
  const [program, hook, folder, marker] = [
    node,
    join(home, 'runtime/hooks/ralph.cjs'),
    home,
    join(home, MARKER_FOLDER),
  ].map((path) => quote(path, platform));
  const run = `${program} ${hook} ${HOME_FLAG} ${folder}`;
  // The shell's parent is Kimi, whose exit the hook can then notice.
  const command =
    platform === 'win32'
      ? `${isGuarded ? `if exist ${marker} ` : ''}${run}`
      : `${OFF_SWITCH}${isGuarded ? `[ -d ${marker} ] || exit 0; ` : ''}exec ${run} ${KIMI_PID_FLAG} $PPID`;
  return { event, ...(matcher && { matcher }), command, ...(timeoutS && { timeout: timeoutS }) };
}

/** Ours are known by their command, because Kimi's own saves drop comments. */
export function isOurCommand(command: unknown): boolean {
  return typeof command === 'string' && new RegExp(`ralph\\.cjs["'] ${HOME_FLAG} `).test(command);
}

/** The Node that an unguarded rule of ours starts. */
export function nodeOf(command: string): string | undefined {
  const [, posixPath, windowsPath] = /\bexec '((?:[^']|'\\'')*)' |^"((?:[^"]|"\^%")*)" /.exec(command) ?? [];
  return posixPath?.replaceAll("'\\''", "'") ?? windowsPath?.replaceAll('"^%"', '%');
}

export function quote(text: string, platform: NodeJS.Platform): string {
  // cmd.exe expands %NAME% inside quotes too, and a Windows path cannot hold a quote.
  return platform === 'win32' ? `"${text.replaceAll('%', '"^%"')}"` : `'${text.replaceAll("'", "'\\''")}'`;
}
