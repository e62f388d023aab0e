import { statSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { milliseconds } from 'date-fns/milliseconds';
import { WATCH_FLAG } from '../../hooks/rules.ts';
import { isLive } from '../loop/loop.ts';
import { transact } from '../store/desk.ts';
import { placeOf } from '../store/place.ts';
import { loadConversation } from './conversation-file.ts';
import { writeEntry } from './iteration-log.ts';
import { leaveProcess } from './leave-process.ts';
import { ownLoop, type Scene } from './scene.ts';

// Kimi asks about every tool call of a reply before it runs the first. So a write to the state file
// that we let through may land minutes later, after a test run, on top of the user's "blocked".

const POLL_MS = 100;
const LONGEST_WAIT_MS = milliseconds({ minutes: 30 });

/** Notes a write that is about to happen, and leaves a process to see a hand edit that comes before it. */
export function expectWrite({ desk, conversation, owner }: Scene): void {
  conversation.isWritingState = true;
  if (conversation.watchedVersion === desk.fileModifiedAtMs) return;
  conversation.watchedVersion = desk.fileModifiedAtMs;
  desk.alsoWrite(() => leaveProcess(desk.place.home, [WATCH_FLAG, owner.id]));
}

/** Waits for the file's next change, or the turn's end. If that change ends the loop, it goes on record. */
export async function watchForEnding(home: string, conversationId: string): Promise<void> {
  const { project, watchedVersion } = loadConversation(home, conversationId) ?? {};
  if (!project || !watchedVersion) return;
  const place = placeOf(project, home);
  const deadlineMs = Date.now() + LONGEST_WAIT_MS;
  const isStillDue = () => loadConversation(home, conversationId)?.watchedVersion === watchedVersion;
  while (statSync(place.stateFile, { throwIfNoEntry: false })?.mtimeMs === watchedVersion) {
    if (Date.now() > deadlineMs || !isStillDue()) return;
    await sleep(POLL_MS);
  }
  // An editor saves in several steps.
  await sleep(POLL_MS);
  transact(place, (desk) => {
    const { sight, record } = desk;
    const loop = sight.kind === 'present' ? sight.loop : sight.orphan;
    const conversation = loadConversation(home, conversationId);
    if (!loop || !record || !isLive(record) || isLive(loop)) return;
    if (conversation?.watchedVersion !== watchedVersion) return;
    desk.remember(loop);
    if (sight.kind === 'present') writeEntry(desk, loop, conversation, { id: conversationId });
  });
}

/** A write that was under way when the loop ended does not reopen it. */
export function upholdEnding(scene: Scene): void {
  const { desk, conversation } = scene;
  if (!conversation.isWritingState || ownLoop(scene)) return;
  const { record, sight } = desk;
  if (record && !isLive(record) && record.id === conversation.loopId && sight.kind === 'present') {
    desk.publish(isLive(sight.loop) ? record : sight.loop);
  }
  forgetWrite(scene);
}

export function forgetWrite({ conversation }: Scene): void {
  conversation.isWritingState = undefined;
  conversation.watchedVersion = undefined;
}
