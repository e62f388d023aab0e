import { isUtf8 } from 'node:buffer';
import { existsSync, lstatSync, writeFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { getStaticTOMLValue } from 'toml-eslint-parser';
import { shellWord } from '../base/text.ts';
import type { Host } from '../kimi/hosts.ts';
import { attempt, readIfPresent, removeFile, writeAtomic } from '../system/files.ts';
import type { Target } from './rule-command.ts';
import { appendTables, parseToml, splice } from './toml-text.ts';

const OUR_COMMAND = /^OMK_RALPH_HOME=.* sh .*footer\.sh' \$PPID$|^set .*footer\.sh any$/s;

/** Has Kimi Code's footer show loops, unless the user has set it up. Returns what to tell them. */
export function addStatusLine(host: Host, target: Target): string | undefined {
  if (host.name !== 'Kimi Code') return undefined;
  const file = tuiFile(host);
  const [script, kimiPid] = footerCommand(target);
  return editing(file, (before) => {
    const rest = withoutOurs(before);
    const command = `${script} ${kimiPid}`;
    if (statusLineOf(before)?.command === command) return `the footer in ${file} is up to date`;
    if (statusLineOf(rest))
      return `left your status line in ${file} alone. To show loops in it, pipe its input to: ${script}`;
    const after = appendTables(rest || '\n', [['[status_line]', `command = ${JSON.stringify(command)}`]]);
    // A plain write also follows a link whose target is not there yet.
    (existsSync(file) ? writeAtomic : writeFileSync)(file, after);
    return `added the loop's footer to ${file}`;
  });
}

function footerCommand({ home, platform, shell }: Target): [script: string, kimiPid: string] {
  if (platform !== 'win32')
    return [
      `OMK_RALPH_HOME=${shellWord(home)} sh ${shellWord(join(home, 'runtime/hooks/footer.sh'))}`,
      '$PPID',
    ];
  // Kimi passes no quote on to cmd.exe whole, and `set` and `cd` need none.
  const [folder, path] = [home, dirname(shell)].map((text) => text.replace(/[&|<>^()%]/g, '^$&'));
  return [
    `set OMK_RALPH_HOME=.&& set PATH=${path}&& cd /d ${folder}&& ${basename(shell)} runtime/hooks/footer.sh`,
    'any',
  ];
}

export function removeStatusLine(host: Host): string | undefined {
  const file = tuiFile(host);
  if (!attempt(() => readIfPresent(file))?.includes('footer.sh')) return undefined;
  return editing(file, (before) => {
    const after = withoutOurs(before);
    if (after === before) return undefined;
    if (after.trim() === '' && !lstatSync(file).isSymbolicLink()) removeFile(file);
    else writeAtomic(file, after);
    return `removed the loop's footer from ${file}`;
  });
}

function tuiFile({ configFile }: Host): string {
  return join(dirname(configFile), 'tui.toml');
}

/** Kimi goes on without a file that it cannot read, and so does an install. */
function editing(file: string, edit: (text: string) => string | undefined): string | undefined {
  try {
    const bytes = readIfPresent(file) ?? Buffer.alloc(0);
    if (!isUtf8(bytes)) throw new SyntaxError('it is not UTF-8 text');
    return edit(bytes.toString());
  } catch (error) {
    return `warning: the footer was left as it is, as ${file} cannot be used: ${(error as Error).message}. Correct it and try again.`;
  }
}

function statusLineOf(text: string): { command?: unknown } | undefined {
  return getStaticTOMLValue(parseToml(text)).status_line as { command?: unknown } | undefined;
}

/** The table goes too, unless the user has added to it. */
function withoutOurs(text: string): string {
  for (const table of parseToml(text).body[0].body) {
    if (table.type !== 'TOMLTable' || table.resolvedKey.join('.') !== 'status_line') continue;
    const ours = table.body.find(({ value }) => OUR_COMMAND.test(String(getStaticTOMLValue(value))));
    if (!ours) continue;
    const rest = withoutRange(text, ours.range);
    const headerEnd = text.indexOf(']', table.range[0]) + 1;
    return table.body.length === 1 ? withoutRange(rest, [table.range[0], headerEnd]) : rest;
  }
  return text;
}

/** With the line ends before it. */
function withoutRange(text: string, [start, end]: [number, number]): string {
  return splice(text, text.slice(0, start).replace(/(\r?\n){1,2}$/, '').length, end, '');
}
