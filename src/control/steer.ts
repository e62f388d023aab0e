import { UsageError } from '../base/error.ts';
import { shownHalt } from '../loop/observe.ts';
import { refuseIfDone } from '../loop/resume.ts';
import { messagesFile } from '../store/side-file.ts';
import type { Transaction } from '../store/transaction.ts';
import { usableLoop } from './commands.ts';

const MAX_STEERING_LENGTH = 8000;

/** Returns what to tell the user. */
export function steerLoop(tx: Transaction, text: string): string {
  if (text.trim() === '') throw new UsageError('There is nothing to pass on. Give the message in quotes.');
  const loop = tx.observation.kind === 'queue' ? undefined : usableLoop(tx, 'steer');
  refuseIfDone(shownHalt(tx.observation));
  const steering = [...(loop?.steering ?? messagesFile(tx.place).load() ?? []), text];
  if (steering.join('').length > MAX_STEERING_LENGTH) {
    throw new UsageError(
      `Waiting messages are limited to ${MAX_STEERING_LENGTH} characters. Put the text in a file, and name that file.`,
    );
  }
  if (loop) tx.remember({ ...loop, steering });
  else tx.alsoWrite(() => messagesFile(tx.place).save(steering));
  return 'The agent will get this at its next iteration.';
}
