import { existsSync, lstatSync } from 'node:fs';
import { join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { REPLACED_FOLDER } from '../../hooks/rules.ts';
import type { Host } from '../kimi/hosts.ts';
import {
  copyTree,
  fileStamp,
  listIfPresent,
  loadIfWhole,
  removeFile,
  removeTree,
  toJson,
  writeAtomic,
} from '../system/files.ts';
import { readRules, withRules } from './config-text.ts';
import { skillCopies } from './copies.ts';
import type { ConfigRule } from './rule-command.ts';

// oh-my-kimicli has a skill called omk-ralph, and one hook for many jobs. Its loop is in two of that hook's rules.

const SKILL = 'omk-ralph';
const LOOP_EVENTS = ['Stop', 'UserPromptSubmit'];
const RULES_FILE = 'rules.json';

export function isReplaceable(rule: ConfigRule | undefined): boolean {
  return (
    LOOP_EVENTS.includes(rule?.event ?? '') && /\bomk(?:\.\w+)?["']?\s+hook\b/i.test(rule?.command ?? '')
  );
}

export function isShadowed({ skillsFolder }: Host): boolean {
  return skillCopies(skillsFolder, SKILL) === undefined;
}

export function withoutReplaceable(config: string): string {
  return withRules(config, [], isReplaceable);
}

/** Moves the other skill to a backup, and notes there the `rules` that are about to go. Returns what to tell the user. */
export function takeOver(host: Host, home: string, rules: ConfigRule[]): string | undefined {
  const [backup, skill] = [backupOf(host, home), join(host.skillsFolder, SKILL)];
  const theirs = rules.filter(isReplaceable);
  const taken = [isShadowed(host) && skill, theirs.length > 0 && 'the loop rules of `omk hook`'].filter(
    Boolean,
  );
  if (taken.length === 0) return undefined;
  if (theirs.length > 0) writeAtomic(join(backup, RULES_FILE), toJson(theirs));
  if (isShadowed(host)) move(skill, join(backup, `${SKILL}.${fileStamp(Date.now())}`));
  return `replaced ${taken.join(' and ')} (backup: ${backup})`;
}

/** `config` with the replaced rules again. If they were all that `original` had more, it is that very text. */
export function withRestoredRules(host: Host, home: string, config: string, original = ''): string {
  const rules = loadIfWhole<ConfigRule[]>(join(backupOf(host, home), RULES_FILE));
  if (!rules || readRules(config).some(isReplaceable)) return config;
  const isAsBefore = isDeepStrictEqual(readRules(original).filter(isReplaceable), rules);
  return isAsBefore && withoutReplaceable(original) === config
    ? original
    : withRules(config, rules, isReplaceable);
}

export function hasBackup(host: Host, home: string): boolean {
  return existsSync(backupOf(host, home));
}

/** Called once the rules are back, and our skill is gone. A skill for which there is no room stays in the backup. */
export function restoreSkill(host: Host, home: string): string {
  const [backup, skill] = [backupOf(host, home), join(host.skillsFolder, SKILL)];
  removeFile(join(backup, RULES_FILE));
  const newest = listIfPresent(backup).sort().at(-1);
  if (newest && !lstatSync(skill, { throwIfNoEntry: false })) move(join(backup, newest), skill);
  if (listIfPresent(backup).length > 0)
    return `put back the replaced rules; a replaced skill is still in ${backup}`;
  removeTree(backup);
  return 'put back what --replace had taken out';
}

function backupOf({ name }: Host, home: string): string {
  return join(home, REPLACED_FOLDER, name.toLowerCase().replace(' ', '-'));
}

/** The two may be on different disks. */
function move(from: string, to: string): void {
  copyTree(from, to);
  removeTree(from);
}
