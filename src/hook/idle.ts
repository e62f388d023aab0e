import { existsSync } from 'node:fs';
import { placeOf } from '../store/place.ts';
import { attempt } from '../system/files.ts';
import { isAtRest, projectOf } from './conversation.ts';
import { loadConversation } from './conversation-file.ts';

/** A stop's payload is far shorter. */
const LONGEST_STOP = 8192;

/** Whether the hook has certainly nothing to do. Any doubt is left to the full hook, which can name a fault. */
export function isIdle(home: string, input: Buffer): boolean {
  return input.length < LONGEST_STOP && (attempt(() => isPlainStop(home, input.toString())) ?? false);
}

function isPlainStop(home: string, input: string): boolean {
  const { hook_event_name, session_id, cwd } = JSON.parse(input);
  if (hook_event_name !== 'Stop') return false;
  const conversation = loadConversation(home, session_id);
  if (conversation && !isAtRest(conversation)) return false;
  const { stateFile, recordFile } = placeOf(projectOf(conversation, cwd), home);
  return !existsSync(stateFile) && !existsSync(recordFile);
}
