import { readSync, writeSync } from 'node:fs';
import { errorCode } from '../system/files.ts';
import { sleepSync } from '../system/process.ts';

// Descriptors are used directly, because Node takes several milliseconds to set up its streams.

const MAX_INPUT_BYTES = 16 * 1024 * 1024;
const STDIN = 0;
export const STDOUT = 1;
export const STDERR = 2;

/** Nothing if it is over the limit. */
export function readInput(): string | undefined {
  const buffer = Buffer.allocUnsafe(MAX_INPUT_BYTES + 1);
  for (let length = 0; length <= MAX_INPUT_BYTES; ) {
    const read = whenReady(() => readSync(STDIN, buffer, length, buffer.length - length, null));
    if (read === 0) return buffer.toString('utf8', 0, length);
    length += read;
  }
  return undefined;
}

export function print(descriptor: number, text: string): void {
  const bytes = Buffer.from(`${text}\n`);
  for (let written = 0; written < bytes.length; ) {
    written += whenReady(() => writeSync(descriptor, bytes, written)) || bytes.length;
  }
}

/** The bytes moved, or 0 once the other end is closed. */
function whenReady(move: () => number): number {
  for (;;) {
    try {
      return move();
    } catch (error) {
      if (errorCode(error) !== 'EAGAIN') return 0;
      sleepSync(2);
    }
  }
}
