import { isUtf8 } from 'node:buffer';
import { existsSync, mkdirSync, statSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { RalphError } from '../base/error.ts';
import { readIfPresent, removeFile, writeAtomic } from '../system/files.ts';
import { readRules, withRules } from './config-text.ts';
import { type ConfigRule, isOurCommand } from './rule-command.ts';

interface ConfigEdit {
  file: string;
  /** Nothing where there is no file. */
  before: string | undefined;
  after: string;
  /** The rules before the edit, the user's included. */
  rules: ConfigRule[];
}

/** Works out the edit that leaves `wanted` as our rules, and writes nothing. `more` may change others' rules. */
export function planEdit(file: string, wanted: ConfigRule[], more = (text: string) => text): ConfigEdit {
  const bytes = readIfPresent(file);
  const before = bytes?.toString();
  try {
    if (bytes && !isUtf8(bytes)) throw new SyntaxError('it is not UTF-8 text');
    return { file, before, after: more(withRules(before ?? '', wanted)), rules: readRules(before ?? '') };
  } catch (error) {
    if (!(error instanceof SyntaxError)) throw error;
    throw new RalphError(
      `${file} cannot be used: ${error.message}. Nothing was changed. Correct it and try again.`,
    );
  }
}

export function applyInstall({ file, before, after, rules }: ConfigEdit): string {
  if (after === before) return `the rules in ${file} are up to date`;
  if (before === undefined) {
    // Kimi will put API keys in it. A plain write also follows a link whose target is not there yet.
    mkdirSync(dirname(file), { recursive: true });
    writeFileSync(file, after, { mode: 0o600 });
    return `created ${file}`;
  }
  const backup = backupOf(file);
  const isUpdate = rules.some(({ command }) => isOurCommand(command));
  if (!isUpdate || !existsSync(backup)) writeAtomic(backup, before, { mode: statSync(file).mode });
  writeAtomic(file, after);
  return `${isUpdate ? 'updated the rules in' : 'added the rules to'} ${file} (backup: ${backup})`;
}

export function applyUninstall({ file, before = '', after }: ConfigEdit): string | undefined {
  if (after === before) return undefined;
  const backup = readBackup(file);
  if (after === '' && backup !== '') removeFile(file);
  else writeAtomic(file, after);
  if (backup === after) removeFile(backupOf(file));
  const isKept = backup !== undefined && backup !== after;
  return `removed the rules from ${file}${isKept ? ` (it has changed since the install, so ${backupOf(file)} is kept)` : ''}`;
}

/** The config as it was before the first install. */
export function readBackup(file: string): string | undefined {
  return readIfPresent(backupOf(file))?.toString();
}

function backupOf(file: string): string {
  return `${file}.omk-ralph.bak`;
}
