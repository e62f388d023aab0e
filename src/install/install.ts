import { mkdirSync, rmSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import { CACHE_FOLDER } from '../../hooks/rules.ts';
import { RalphError } from '../base/error.ts';
import { findHosts, hostTitle, NO_KIMI } from '../kimi/hosts.ts';
import { applyInstall, planEdit } from './config-file.ts';
import { launcherPath, runtimeCopies, skillCopies, skillNames, writeCopies } from './copies.ts';
import { hostProblems } from './host-problems.ts';
import { hasMcp, planMcp } from './mcp-config.ts';
import { configRule, rulesFor, type Target } from './rule-command.ts';

/** Returns the lines to show the user. */
export function install(target: Target, withMcp: boolean): string[] {
  const hosts = findHosts();
  if (hosts.length === 0) throw new RalphError(NO_KIMI);
  // Every config is read before anything is written, so a refusal leaves no half of an install.
  const plans = hosts.map((host) => {
    const rules = rulesFor(host).map((rule) => configRule(rule, target));
    const editMcp = withMcp || hasMcp(host) ? planMcp(host, target) : undefined;
    return { host, edit: planEdit(host.configFile, rules), editMcp };
  });

  mkdirSync(target.home, { recursive: true, mode: 0o700 });
  const runtime = join(target.home, 'runtime');
  const isNew = writeCopies(runtimeCopies(target));
  // What Node has compiled of an older hook is never read again.
  if (isNew) rmSync(join(target.home, CACHE_FOLDER), { recursive: true, force: true });
  const lines = [isNew ? `Copied the runtime to ${runtime}` : `${runtime} is up to date`];
  for (const { host, edit, editMcp } of plans) {
    lines.push(`${hostTitle(host)}:`, `  ${applyInstall(edit)}`);
    if (editMcp) lines.push(`  ${editMcp()}`);
    for (const name of skillNames()) {
      const copies = skillCopies(host.skillsFolder, name);
      const folder = join(host.skillsFolder, name);
      if (!copies) lines.push(`  left ${folder} alone: that skill is not ours`);
      else lines.push(writeCopies(copies) ? `  installed ${folder}` : `  ${folder} is up to date`);
    }
    lines.push(...hostProblems(host, edit.rules).map((problem) => `  warning: ${problem}`));
  }

  lines.push('', 'Restart Kimi, and type: /skill:omk-ralph <task>');
  const bin = dirname(launcherPath(target.home, target.platform));
  if (!process.env.PATH?.split(delimiter).includes(bin)) {
    lines.push(`For the omk-ralph command in any terminal, add ${bin} to your PATH.`);
  }
  return lines;
}
