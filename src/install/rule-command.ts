import { posix, win32 } from 'node:path';
import {
  HOME_FLAG,
  KIMI_PID_FLAG,
  MARKER_FOLDER,
  OLDEST_KIMI_CODE,
  PLUGIN_FLAG,
  RULES,
  type Rule,
} from '../../hooks/rules.ts';
import { shellWord } from '../base/text.ts';
import { type Host, isAtLeast } from '../kimi/hosts.ts';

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
  /** On Windows, Git Bash. */
  shell: string;
}

/** Tested in the shell too, so that a run's own agent does not start Node at each of its events. */
const OFF_SWITCH = '[ "$OMK_RALPH" = 0 ] && exit 0; ';

/** The shell's parent is Kimi, whose exit the hook can then notice. */
const KIMI_PID = `${KIMI_PID_FLAG} $PPID`;
/** Under our home. */
export const NODE_FINDER = 'runtime/hooks/with-node.sh';

export function configRule(rule: Rule, { node, home, platform, shell }: Target): ConfigRule {
  const { join } = platform === 'win32' ? win32 : posix;
  const [program, hook, folder, marker, finder] = [
    node,
    ...['runtime/hooks/ralph.cjs', '.', MARKER_FOLDER, NODE_FINDER].map((path) => join(home, path)),
  ].map((path) => quote(path, platform));
  const args = `${hook} ${HOME_FLAG} ${folder}`;
  if (platform === 'win32') {
    const run = `if not exist ${program} (${quote(shell, platform)} ${finder} ${args}) else ${program} ${args}`;
    return withCommand(rule, rule.isGuarded ? `if exist ${marker} ${run}` : run);
  }
  const guard = rule.isGuarded ? `[ -d ${marker} ] || exit 0; ` : '';
  const run = `set -- ${args} ${KIMI_PID}; [ -x ${program} ] && exec ${program} "$@"; exec /bin/sh ${finder} "$@"`;
  return withCommand(rule, OFF_SWITCH + guard + run);
}

/**
 * A plugin is the same for everyone, and runs in its own folder. A POSIX shell reads this up to the `#`.
 * To cmd.exe all before the `&` asks for a variable that is not there.
 */
export function pluginRule(rule: Rule): ConfigRule {
  const when = rule.isGuarded ? 'guarded' : 'always';
  return withCommand(
    rule,
    `set -- ${when}; . hooks/plugin.sh # 2>nul >nul & node hooks/ralph.cjs ${PLUGIN_FLAG}`,
  );
}

function withCommand({ event, matcher, timeoutS }: Rule, command: string): ConfigRule {
  return { event, ...(matcher && { matcher }), command, ...(timeoutS && { timeout: timeoutS }) };
}

/** Ours are known by their command, because Kimi's own saves drop comments. */
export function isOurCommand(command: unknown): boolean {
  return typeof command === 'string' && new RegExp(`ralph\\.cjs["'] ${HOME_FLAG} `).test(command);
}

/** The Node that an unguarded rule of ours starts. */
export function nodeOf(command: string): string | undefined {
  const [, posixPath, windowsPath] =
    /\bexec '((?:[^']|'\\'')*)' |^(?:if not exist )?"((?:[^"]|"\^%")*)" /.exec(command) ?? [];
  return posixPath?.replaceAll("'\\''", "'") ?? windowsPath?.replaceAll('"^%"', '%');
}

function quote(text: string, platform: NodeJS.Platform): string {
  // cmd.exe expands %NAME% inside quotes too, and a Windows path cannot hold a quote.
  return platform === 'win32' ? `"${text.replaceAll('%', '"^%"')}"` : shellWord(text);
}

/** One unknown event makes Kimi Code ignore every hook, and stops kimi-cli from starting. */
export function rulesFor(host: Host): Rule[] {
  const isKnown = host.name === 'kimi-cli' || isAtLeast(host, OLDEST_KIMI_CODE);
  return RULES.filter(({ only }) => !only || (isKnown && only === host.name));
}
