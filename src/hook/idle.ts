import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { HOME_FLAG, PLUGIN_FLAG } from '../../hooks/rules.ts';
import { readIfPresent } from '../store/files.ts';
import { placeOf } from '../store/place.ts';
import { isAtRest } from './conversation.ts';
import { loadConversation } from './conversation-file.ts';

/** A stop's payload is far shorter. */
const LONGEST_STOP = 8192;

/** Whether the hook has certainly nothing to do. Any doubt is left to the full hook, which can name a fault. */
export function isIdle(home: string, input: string | undefined): boolean {
  try {
    return (
      isSparePlugin() || (input !== undefined && input.length < LONGEST_STOP && isPlainStop(home, input))
    );
  } catch {
    return false;
  }
}

/** The plugin's hook gives way to installed rules, so that each event counts once. Kimi tells plugins its home. */
function isSparePlugin(): boolean {
  const kimiHome = process.env.KIMI_CODE_HOME;
  if (!kimiHome || !process.argv.includes(PLUGIN_FLAG)) return false;
  const config = readIfPresent(join(kimiHome, 'config.toml'))?.toString() ?? '';
  return config.split('\n').some((line) => line.includes(HOME_FLAG) && !line.trimStart().startsWith('#'));
}

function isPlainStop(home: string, input: string): boolean {
  const { hook_event_name, session_id, cwd } = JSON.parse(input);
  if (hook_event_name !== 'Stop') return false;
  const conversation = loadConversation(home, session_id);
  if (conversation && !isAtRest(conversation)) return false;
  const { stateFile, recordFile } = placeOf(conversation?.project ?? cwd, home);
  return !existsSync(stateFile) && !existsSync(recordFile);
}
