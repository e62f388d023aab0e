import { join } from 'node:path';
import { milliseconds } from 'date-fns/milliseconds';
import { FOOTER_FOLDER, MARKER_FOLDER } from '../../hooks/rules.ts';
import { shortHash } from '../base/text.ts';
import type { Owner } from '../loop/loop.ts';
import {
  listIfPresent,
  loadIfWhole,
  modifiedAtMs,
  readIfPresent,
  removeFile,
  writeAtomic,
} from '../system/files.ts';
import { isRunning } from '../system/process.ts';
import { type Conversation, needsWatching } from './conversation.ts';
import { type ConversationV1, migrateConversation } from './conversation-migration.ts';
import { clearMarkers, setMarker } from './marker.ts';

const KEPT_MS = milliseconds({ days: 30 });

export function loadConversation(home: string, id: string): Conversation | undefined {
  const stored = loadIfWhole<Conversation | ConversationV1>(fileOf(home, id));
  if (stored?.version === 1) return migrateConversation(stored);
  return stored?.version === 2 ? stored : undefined;
}

export function saveConversation(home: string, owner: Owner, conversation: Conversation): void {
  if (needsWatching(conversation)) setMarker(home, owner);
  writeAtomic(fileOf(home, owner.id), JSON.stringify(conversation), { fsync: false });
  if (!needsWatching(conversation)) clearMarkers(home, (name) => name === shortHash(owner.id));
}

/** While a loop is live, each command and write of the agent's changes the file. */
export function lastHeardAtMs(home: string, id: string): number {
  return modifiedAtMs(fileOf(home, id));
}

/** The ids of Kimi Code's conversations in which a turn has ended, newest first. */
export function usedConversations(home: string): string[] {
  return allFiles(home)
    .sort((one, other) => modifiedAtMs(other) - modifiedAtMs(one))
    .map((file) => loadIfWhole<Conversation>(file))
    .flatMap((it) => (it?.lastTurnId && it.id) || []);
}

export function forgetConversation(home: string, id: string): void {
  removeFile(fileOf(home, id));
  clearMarkers(home, (name) => name === shortHash(id));
}

/** Forgets old conversations, and what was kept for a Kimi that is gone. */
export function sweepConversations(home: string, nowMs: number): void {
  const isOld = (path: string) => nowMs - modifiedAtMs(path) > KEPT_MS;
  for (const path of allFiles(home)) if (isOld(path)) removeFile(path);
  for (const name of listIfPresent(join(home, FOOTER_FOLDER))) {
    const [path, pid] = [join(home, FOOTER_FOLDER, name), /^kimi\.(\d+)$/.exec(name)?.[1]];
    if (pid ? !isRunning(Number(pid)) : isOld(path)) removeFile(path);
  }
  clearMarkers(home, (name) => {
    const path = join(home, MARKER_FOLDER, name);
    const pid = Number(String(readIfPresent(path)));
    return isOld(path) || (pid > 0 && !isRunning(pid));
  });
}

function allFiles(home: string): string[] {
  const folder = join(home, 'conversations');
  return listIfPresent(folder).map((name) => join(folder, name));
}

function fileOf(home: string, id: string): string {
  return join(home, 'conversations', `${shortHash(id)}.json`);
}
