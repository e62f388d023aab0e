import { closeSync, openSync, readSync, statSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { attempt, loadIfWhole, readIfPresent } from '../system/files.ts';
import { userHome } from '../system/folders.ts';

// Kimi Code's own files, which are no public interface: what cannot be read is taken as not there.

/** Holds the system prompt, and what Kimi notes around it. */
const HEAD_BYTES = 256 * 1024;

export function kimiCodeHome(): string {
  return resolve(process.env.KIMI_CODE_HOME || join(userHome(), '.kimi-code'));
}

/** Whether an editor opened the session. No hook's payload says so. */
export function isEditorSession(sessionId: string): boolean {
  const folder = mainAgentFolder(sessionId);
  const head = folder && attempt(() => readHead(join(folder, 'wire.jsonl')));
  return Boolean(head?.includes('"runtimeId":"acp:'));
}

export interface BackgroundCommand {
  file: string;
  description: string;
  /** It has outlasted the hook's patience, as a server does. */
  isEndless?: boolean;
}

/** Where Kimi keeps the state of a background command of the main agent's. */
export function commandFile(sessionId: string, taskId: string): string | undefined {
  const folder = mainAgentFolder(sessionId);
  return folder && join(folder, 'tasks', `${taskId}.json`);
}

export function isCommandRunning({ file }: BackgroundCommand): boolean {
  return loadIfWhole<{ status?: string }>(file)?.status === 'running';
}

/** Of the agent whose commands these are. */
export function logSizeOf([command]: BackgroundCommand[]): number {
  return attempt(() => statSync(join(command?.file ?? '', '../../wire.jsonl')).size) ?? 0;
}

function mainAgentFolder(sessionId: string): string | undefined {
  return attempt(() => {
    const lines = String(readIfPresent(join(kimiCodeHome(), 'session_index.jsonl'))).split('\n');
    const line = lines.findLast((it) => it.includes(JSON.stringify(sessionId)));
    return line && join(JSON.parse(line).sessionDir, 'agents', 'main');
  });
}

function readHead(file: string): string {
  const descriptor = openSync(file, 'r');
  try {
    const buffer = Buffer.alloc(HEAD_BYTES);
    return buffer.toString('utf8', 0, readSync(descriptor, buffer));
  } finally {
    closeSync(descriptor);
  }
}
