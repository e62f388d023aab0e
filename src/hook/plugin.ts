import { join } from 'node:path';
import { HOME_FLAG, PLUGIN_FLAG } from '../../hooks/rules.ts';
import { readIfPresent } from '../store/files.ts';

/** The plugin's hook gives way to installed rules, so that each event counts once. Kimi tells plugins its home. */
export function isSparePlugin(): boolean {
  const home = process.env.KIMI_CODE_HOME;
  if (!home || !process.argv.includes(PLUGIN_FLAG)) return false;
  const config = readIfPresent(join(home, 'config.toml'))?.toString() ?? '';
  return config.split('\n').some((line) => line.includes(HOME_FLAG) && !line.trimStart().startsWith('#'));
}
