import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { HOME_FLAG, PLUGIN_FOLDER } from '../../hooks/rules.ts';
import { attempt, listIfPresent, readIfPresent, removeFile } from '../system/files.ts';
import { isRunning } from '../system/process.ts';

// The plugin's hook gives way to installed rules, so that each event counts once. But Kimi reads its
// rules only at its start, so in a Kimi that was open before they were installed, the plugin goes on.

/** Records which of the two hooks answers this Kimi's events, and says whether that is the calling one. */
export function claimEvents(home: string, isPlugin: boolean, kimiPid: number | undefined): boolean {
  const folder = join(home, PLUGIN_FOLDER);
  const mark = join(folder, String(kimiPid));
  const isMarked = existsSync(mark);
  if (!isPlugin) {
    if (isMarked) removeFile(mark);
    return true;
  }
  if (isMarked) return true;
  if (hasInstalledRules()) return false;
  if (kimiPid) {
    attempt(() => {
      for (const pid of listIfPresent(folder)) if (!isRunning(Number(pid))) removeFile(join(folder, pid));
      mkdirSync(folder, { recursive: true, mode: 0o700 });
      writeFileSync(mark, '');
    });
  }
  return true;
}

/** Kimi tells a plugin its home. */
function hasInstalledRules(): boolean {
  const config = attempt(() => readIfPresent(join(process.env.KIMI_CODE_HOME ?? '', 'config.toml')));
  return String(config)
    .split('\n')
    .some((line) => line.includes(HOME_FLAG) && !line.trimStart().startsWith('#'));
}
