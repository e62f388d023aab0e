import { mkdirSync, readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { removeFile, sleepBlocking } from '../system/files.ts';
import { isRunning } from '../system/process.ts';
import type { Place } from './place.ts';

/** A lock is held for milliseconds. This only covers a dead holder whose pid is in use again. */
const STALE_MS = 15_000;
const GIVE_UP_MS = 25_000;

/** The lock is reentrant: an action is synchronous, so a second request for a held key comes from within it. */
const held = new Set<string>();

/**
 * Each contender leaves a ticket of its own, and holds the lock if it then sees no other.
 * No name is ever shared, so clearing a dead process's ticket cannot take a live one's.
 */
export function withLock<T>(place: Place, action: () => T): T {
  if (held.has(place.key)) return action();
  const folder = join(place.home, 'locks');
  mkdirSync(place.home, { recursive: true, mode: 0o700 });
  mkdirSync(folder, { recursive: true });
  const deadlineMs = Date.now() + GIVE_UP_MS;
  while (Date.now() < deadlineMs) {
    const ticket = `${place.key}.${process.pid}.${Date.now()}`;
    if (!hasRival(place, folder, ticket)) {
      try {
        writeFileSync(join(folder, ticket), '');
        held.add(place.key);
        if (!hasRival(place, folder, ticket)) return action();
      } finally {
        held.delete(place.key);
        removeFile(join(folder, ticket));
      }
    }
    // A sleep that blocks, as the lock is taken and given back in one go.
    sleepBlocking(2 + Math.random() * 20);
  }
  throw new Error(`the loop stayed locked for ${GIVE_UP_MS / 1000} s (see ${folder})`);
}

function hasRival(place: Place, folder: string, own: string): boolean {
  return readdirSync(folder).some((ticket) => {
    const [key, pid, takenAtMs] = ticket.split('.');
    if (key !== place.key || ticket === own) return false;
    if (Math.abs(Date.now() - Number(takenAtMs)) < STALE_MS && isRunning(Number(pid))) return true;
    removeFile(join(folder, ticket));
    return false;
  });
}
