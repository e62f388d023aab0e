import { mkdirSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import { CACHE_FOLDER } from '../../hooks/rules.ts';
import { RalphError } from '../base/error.ts';
import { shellWord } from '../base/text.ts';
import { findHosts, hostTitle, NO_KIMI } from '../kimi/hosts.ts';
import { removeTree } from '../system/files.ts';
import { applyInstall, planEdit } from './config-file.ts';
import { readRules } from './config-text.ts';
import { launcherPath, runtimeCopies, skillCopies, skillNames, writeCopies } from './copies.ts';
import { hostProblems } from './host-problems.ts';
import { hasMcp, planMcp } from './mcp-config.ts';
import { configRule, rulesFor, type Target } from './rule-command.ts';
import { addStatusLine } from './status-line.ts';
import { isShadowed, takeOver, withoutReplaceable } from './takeover.ts';

export interface InstallOptions {
  mcp?: boolean;
  /** Takes over from oh-my-kimicli's Ralph. */
  replace?: boolean;
}

/** Returns the lines to show the user. */
export function install(target: Target, { mcp, replace }: InstallOptions): string[] {
  const hosts = findHosts();
  if (hosts.length === 0) throw new RalphError(NO_KIMI);
  // Every config is read before anything is written, so a refusal leaves no half of an install.
  const plans = hosts.map((host) => {
    const rules = rulesFor(host).map((rule) => configRule(rule, target));
    const editMcp = mcp || hasMcp(host) ? planMcp(host, target) : undefined;
    return {
      host,
      edit: planEdit(host.configFile, rules, replace ? withoutReplaceable : undefined),
      editMcp,
    };
  });

  mkdirSync(target.home, { recursive: true, mode: 0o700 });
  const runtime = join(target.home, 'runtime');
  const isNew = writeCopies(runtimeCopies(target));
  // What Node has compiled of an older hook is never read again.
  if (isNew) removeTree(join(target.home, CACHE_FOLDER));
  const lines = [isNew ? `Copied the runtime to ${runtime}` : `${runtime} is up to date`];
  for (const { host, edit, editMcp } of plans) {
    const done = [
      replace && takeOver(host, target.home, edit.rules),
      applyInstall(edit),
      editMcp?.(),
      addStatusLine(host, target),
    ];
    lines.push(`${hostTitle(host)}:`, ...done.filter(Boolean).map((line) => `  ${line}`));
    for (const name of skillNames()) {
      const copies = skillCopies(host.skillsFolder, name);
      const folder = join(host.skillsFolder, name);
      if (!copies) lines.push(`  left ${folder} alone: that skill is not ours`);
      else lines.push(writeCopies(copies) ? `  installed ${folder}` : `  ${folder} is up to date`);
    }
    lines.push(...hostProblems(host, readRules(edit.after)).map((problem) => `  warning: ${problem}`));
  }

  const next = hosts.every(isShadowed)
    ? 'Run `omk-ralph install --replace`.'
    : 'Restart Kimi, and type: /skill:omk-ralph <task>';
  lines.push('', next);
  const bin = dirname(launcherPath(target.home));
  if (!process.env.PATH?.split(delimiter).includes(bin)) {
    const [where, line] =
      target.platform === 'win32'
        ? ['PowerShell profile', `$env:Path = '${bin.replaceAll("'", "''")};' + $env:Path`]
        : ["shell's profile", `export PATH=${shellWord(bin)}:"$PATH"`];
    lines.push(
      `${bin} is not on your PATH. For the omk-ralph command, add this line to your ${where}:`,
      `  ${line}`,
    );
  }
  return lines;
}
