import { setTimeout as sleep } from 'node:timers/promises';
import { milliseconds } from 'date-fns/milliseconds';
import { HOME_FLAG, WATCH_FLAG } from '../../hooks/rules.ts';
import { isLive } from '../loop/loop.ts';
import { placeOf } from '../store/place.ts';
import { transact } from '../store/transaction.ts';
import { modifiedAtMs } from '../system/files.ts';
import { type HookContext, ownLoop } from './context.ts';
import type { Conversation } from './conversation.ts';
import { loadConversation } from './conversation-file.ts';
import { spawnDetached } from './detached.ts';
import { writeEntry } from './iteration-log.ts';

// Kimi asks about every tool call of a reply before it runs the first. So a write to the state file
// that we let through may land minutes later, after a test run, on top of the user's "blocked".

const POLL_MS = 100;
const LONGEST_WAIT_MS = milliseconds({ minutes: 30 });

/** Notes a write that is about to happen, and leaves a process to see a hand edit that comes before it. */
export function expectWrite({ tx, conversation, owner }: HookContext): void {
  const version = tx.stateFile.modifiedAtMs;
  if (watchedVersion(conversation) === version) return;
  conversation.stateWrite = { kind: 'watched', modifiedAtMs: version };
  tx.alsoWrite(() => spawnDetached('hooks/ralph.cjs', [HOME_FLAG, tx.place.home, WATCH_FLAG, owner.id]));
}

/** Waits for the file's next change, or the turn's end. If that change ends the loop, it goes on record. */
export async function watchForEnding(home: string, conversationId: string): Promise<void> {
  const load = () => loadConversation(home, conversationId);
  const begun = load();
  const version = watchedVersion(begun);
  if (!begun || !version) return;
  const place = placeOf(begun.project, home);
  const deadlineMs = Date.now() + LONGEST_WAIT_MS;
  while (modifiedAtMs(place.stateFile) === version) {
    if (Date.now() > deadlineMs || watchedVersion(load()) !== version) return;
    await sleep(POLL_MS);
  }
  // An editor saves in several steps.
  await sleep(POLL_MS);
  await transact(place, (tx) => {
    const { observation, record } = tx;
    const loop = observation.kind === 'absent' ? observation.orphan : tx.loop;
    const conversation = load();
    if (!loop || !record || !isLive(record) || isLive(loop)) return;
    if (!conversation || watchedVersion(conversation) !== version) return;
    if (!tx.loop) return tx.remember(loop);
    tx.publish(loop);
    writeEntry(tx, loop, conversation, { id: conversationId });
  });
}

/** A write that was under way when the loop ended does not reopen it. */
export function keepLoopEnded(context: HookContext): void {
  const { tx, conversation } = context;
  if (!conversation.stateWrite || ownLoop(context)) return;
  const { record, observation } = tx;
  if (record && !isLive(record) && record.id === conversation.loopId && observation.kind === 'present') {
    tx.publish(isLive(observation.loop) ? record : observation.loop);
  }
  forgetWrite(context);
}

export function forgetWrite({ conversation }: HookContext): void {
  conversation.stateWrite = undefined;
}

function watchedVersion(conversation: Conversation | undefined): number | undefined {
  return conversation?.stateWrite?.kind === 'watched' ? conversation.stateWrite.modifiedAtMs : undefined;
}
