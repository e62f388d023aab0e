import { statSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { milliseconds } from 'date-fns/milliseconds';
import { HOME_FLAG, WATCH_FLAG } from '../../hooks/rules.ts';
import { isLive } from '../loop/loop.ts';
import { placeOf } from '../store/place.ts';
import { transact } from '../store/transaction.ts';
import { type HookContext, ownLoop } from './context.ts';
import { loadConversation } from './conversation-file.ts';
import { writeEntry } from './iteration-log.ts';
import { leaveProcess } from './leave-process.ts';

// Kimi asks about every tool call of a reply before it runs the first. So a write to the state file
// that we let through may land minutes later, after a test run, on top of the user's "blocked".

const POLL_MS = 100;
const LONGEST_WAIT_MS = milliseconds({ minutes: 30 });

/** Notes a write that is about to happen, and leaves a process to see a hand edit that comes before it. */
export function expectWrite({ tx, conversation, owner }: HookContext): void {
  conversation.isWritingState = true;
  if (conversation.watchedVersion === tx.fileModifiedAtMs) return;
  conversation.watchedVersion = tx.fileModifiedAtMs;
  tx.alsoWrite(() => leaveProcess('ralph.cjs', [HOME_FLAG, tx.place.home, WATCH_FLAG, owner.id]));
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
  transact(place, (tx) => {
    const { observation, record } = tx;
    const loop = observation.kind === 'present' ? observation.loop : observation.orphan;
    const conversation = loadConversation(home, conversationId);
    if (!loop || !record || !isLive(record) || isLive(loop)) return;
    if (conversation?.watchedVersion !== watchedVersion) return;
    tx.remember(loop);
    if (observation.kind === 'present') writeEntry(tx, loop, conversation, { id: conversationId });
  });
}

/** A write that was under way when the loop ended does not reopen it. */
export function upholdEnding(context: HookContext): void {
  const { tx, conversation } = context;
  if (!conversation.isWritingState || ownLoop(context)) return;
  const { record, observation } = tx;
  if (record && !isLive(record) && record.id === conversation.loopId && observation.kind === 'present') {
    tx.publish(isLive(observation.loop) ? record : observation.loop);
  }
  forgetWrite(context);
}

export function forgetWrite({ conversation }: HookContext): void {
  conversation.isWritingState = undefined;
  conversation.watchedVersion = undefined;
}
