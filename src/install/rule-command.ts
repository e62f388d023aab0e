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
}

/** Tested in the shell too, so that a run's own agent does not start Node at each of its events. */
const OFF_SWITCH = '[ "$OMK_RALPH" = 0 ] && exit 0; ';

/** The shell's parent is Kimi, whose exit the hook can then notice. */
const KIMI_PID = `${KIMI_PID_FLAG} $PPID`;
/** Under our home. */
export const NODE_FINDER = 'runtime/hooks/with-node.sh';

export function configRule(rule: Rule, { node, home, platform }: Target): ConfigRule {
  const { join } = platform === 'win32' ? win32 : posix;
  const [program, hook, folder, marker, finder] = [
    node,
    ...['runtime/hooks/ralph.cjs', '.', MARKER_FOLDER, NODE_FINDER].map((path) => join(home, path)),
  ].map((path) => quote(path, platform));
  const args = `${hook} ${HOME_FLAG} ${folder}`;
  const run =
    platform === 'win32'
      ? `${program} ${args}`
      : `set -- ${args} ${KIMI_PID}; [ -x ${program} ] && exec ${program} "$@"; exec /bin/sh ${finder} "$@"`;
  return ruleFor(rule, platform, run, marker as string);
}

/** A plugin is the same for everyone, so it leaves Node and our home to the shell. It runs in its own folder. */
export function pluginRule(rule: Rule, platform: NodeJS.Platform): ConfigRule {
  const run = `node hooks/ralph.cjs ${PLUGIN_FLAG}`;
  // cmd.exe has no default for a variable, so there the guard is left out.
  if (platform === 'win32') return ruleFor({ ...rule, isGuarded: false }, platform, run, '');
  return ruleFor(
    rule,
    platform,
    `exec ${run} ${KIMI_PID}`,
    `"\${OMK_RALPH_HOME:-$HOME/.omk-ralph}/${MARKER_FOLDER}"`,
  );
}

function ruleFor(rule: Rule, platform: NodeJS.Platform, run: string, marker: string): ConfigRule {
  const { event, matcher, timeoutS, isGuarded } = rule;

  const command =
    platform === 'win32'
      ? `${isGuarded ? `if exist ${marker} ` : ''}${run}`
      : `${OFF_SWITCH}${isGuarded ? `[ -d ${marker} ] || exit 0; ` : ''}${run}`;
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
  return platform === 'win32' ? `"${text.replaceAll('%', '"^%"')}"` : shellWord(text);
}

/** One unknown event makes Kimi Code ignore every hook, and stops kimi-cli from starting. */
export function rulesFor(host: Host): Rule[] {
  const isKnown = host.name === 'kimi-cli' || isAtLeast(host, OLDEST_KIMI_CODE);
  return RULES.filter(({ only }) => !only || (isKnown && only === host.name));
}
