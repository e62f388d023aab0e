import { existsSync, mkdirSync, rmSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import { CACHE_FOLDER, HOME_FLAG, MARKER_FOLDER } from '../../hooks/rules.ts';
import { RalphError } from '../base/error.ts';
import { findHosts, hostTitle, NO_KIMI, possibleHosts } from '../kimi/hosts.ts';
import { readIfPresent } from '../system/files.ts';
import { applyInstall, applyUninstall, planEdit } from './config-file.ts';
import {
  launcherPath,
  removeCopies,
  removeIfEmpty,
  runtimeCopies,
  skillCopies,
  skillNames,
  writeCopies,
} from './copies.ts';
import { hostProblems } from './host-problems.ts';
import { hasMcp, planMcp } from './mcp-config.ts';
import { configRule, rulesFor, type Target } from './rule-command.ts';

/** Returns the lines to show the user. */
export function install(target: Target, withMcp: boolean): string[] {
  const hosts = findHosts();
  if (hosts.length === 0) throw new RalphError('refused', NO_KIMI);
  // Every config is read before anything is written, so a refusal leaves no half of an install.
  const plans = hosts.map((host) => {
    const rules = rulesFor(host).map((rule) => configRule(rule, target));
    return {
      host,
      edit: planEdit(host.configFile, rules),
      editMcp: withMcp || hasMcp(host) ? planMcp(host, target) : undefined,
    };
  });

  mkdirSync(target.home, { recursive: true, mode: 0o700 });
  const runtime = join(target.home, 'runtime');
  const lines = [
    writeCopies(runtimeCopies(target)) ? `Copied the runtime to ${runtime}` : `${runtime} is up to date`,
  ];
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

/** Needs no Kimi, which may be gone already. The loops' records stay. */
export function uninstall({ home, platform }: Target): string[] {
  const plans = possibleHosts().map((host) => {
    const holdsRules = readIfPresent(host.configFile)?.includes(HOME_FLAG);
    return {
      host,
      edit: holdsRules ? planEdit(host.configFile, []) : undefined,
      editMcp: hasMcp(host) ? planMcp(host) : undefined,
    };
  });
  const lines: string[] = [];
  for (const { host, edit, editMcp } of plans) {
    const done = edit && applyUninstall(edit);
    if (done) lines.push(`${host.name}: ${done}`);
    if (editMcp) lines.push(`${host.name}: ${editMcp()}`);
    for (const name of skillNames()) {
      const copies = skillCopies(host.skillsFolder, name);
      if (!copies || !removeCopies(copies)) continue;
      lines.push(`${host.name}: removed the skill ${name}`);
      removeIfEmpty(join(host.skillsFolder, name));
      removeIfEmpty(host.skillsFolder);
    }
  }

  const runtime = join(home, 'runtime');
  if (existsSync(join(runtime, 'hooks', 'ralph.cjs'))) {
    const launcher = launcherPath(home, platform);
    for (const path of [runtime, launcher, join(home, MARKER_FOLDER), join(home, CACHE_FOLDER)])
      rmSync(path, { recursive: true, force: true });
    for (const folder of [
      dirname(launcher),
      ...['locks', 'records', 'conversations'].map((name) => join(home, name)),
      home,
    ])
      removeIfEmpty(folder);
    lines.push(`Removed ${runtime}`);
  } else if (plans.some(({ edit }) => edit)) {
    lines.push(
      `There is no runtime in ${home}. If you installed with another OMK_RALPH_HOME, set it and uninstall again.`,
    );
  }
  return lines.length > 0 ? lines : ['omk-ralph is not installed, so nothing was changed.'];
}
