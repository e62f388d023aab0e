import { UsageError } from '../base/error.ts';
import { listSome } from '../base/text.ts';
import { MAX_MESSAGE_LENGTH, unheardOf, withMessages } from '../loop/messages.ts';
import { shownHalt } from '../loop/observe.ts';
import { refuseIfDone } from '../loop/resume.ts';
import { loadLedger, otherQueueRun } from '../store/ledger-file.ts';
import { parkedIn } from '../store/parked-file.ts';
import { messagesFile } from '../store/side-file.ts';
import type { Transaction } from '../store/transaction.ts';
import { usableLoop } from './commands.ts';
import { withAnswer, writeParked } from './parked.ts';

/** Returns what to tell the user. */
export function steerLoop(tx: Transaction, text: string): string {
  if (text.trim() === '') throw new UsageError('There is nothing to pass on. Give the message in quotes.');
  const loop = tx.observation.kind === 'queue' ? undefined : usableLoop(tx, 'steer');
  const { place } = tx;
  const ledger = loop ? undefined : loadLedger(place);
  // With no run at work, it is the answer to whatever is parked.
  const parked = ledger?.request.queue.backlog && !otherQueueRun(ledger) ? parkedIn(place, ledger.name) : [];
  if (parked.length === 0) refuseIfDone(shownHalt(tx.observation));
  const waiting = [...(loop ? unheardOf(loop) : (messagesFile(place).load() ?? [])), text];
  if (waiting.join('').length > MAX_MESSAGE_LENGTH) {
    throw new UsageError(
      `Waiting messages are limited to ${MAX_MESSAGE_LENGTH} characters. Put the text in a file, and name that file.`,
    );
  }
  const isForNext = parked.length === 0 || ledger?.stage.kind !== 'finished';
  if (loop) tx.remember(withMessages(loop, [text]));
  else if (isForNext) tx.alsoWrite(() => messagesFile(place).save(waiting));
  const isAtWork = loop ? loop.stage.kind === 'running' : otherQueueRun(ledger);
  if (!ledger || parked.length === 0)
    return `The agent will get this ${isAtWork && !(loop?.run ?? ledger?.request)?.options.agentCommand ? 'at its next tool call' : 'at its next iteration'}.`;
  tx.alsoWrite(() => writeParked(place, ledger.name, (items) => items.map((item) => withAnswer(item, text))));
  const ids = listSome(
    parked.map(({ id }) => id),
    10,
  );
  return `This goes to what is parked (${ids})${isForNext ? ', and to the next story' : ''}.`;
}
