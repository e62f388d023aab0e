import { readSync, writeSync } from 'node:fs';
import { CHECK_TIMEOUT_S, HOME_FLAG, KIMI_PID_FLAG } from '../../hooks/rules.ts';
import { RalphError } from '../loop/error.ts';
import { describeError } from '../store/fault.ts';
import { errorCode } from '../store/files.ts';
import { ralphHome } from '../store/place.ts';
import { sleepSync } from '../store/process.ts';
import { redact } from '../store/secrets.ts';
import { deliver, MESSAGE_VARIABLE } from './announce.ts';
import { handle } from './handle.ts';
import { readPayload } from './payload.ts';
import { WATCH_FLAG, watchForEnding } from './pending-write.ts';
import { isSparePlugin } from './plugin.ts';

const MAX_INPUT_BYTES = 16 * 1024 * 1024;
const [STDIN, STDOUT, STDERR] = [0, 1, 2];

main().catch((error: unknown) => {
  print(STDERR, `omk-ralph: ${describeError(error)}`);
  process.exitCode = 1;
});

async function main(): Promise<void> {
  if (process.env.OMK_RALPH === '0' || isSparePlugin()) return;
  const home = flagValue(HOME_FLAG) ?? ralphHome();
  // The rule's home is the one that holds the secrets.
  process.env.OMK_RALPH_HOME = home;
  const message = process.env[MESSAGE_VARIABLE];
  if (message) return deliver(home, JSON.parse(message));
  const watched = flagValue(WATCH_FLAG);
  if (watched) return watchForEnding(home, watched);
  const firedAtMs = Date.now() - process.uptime() * 1000;
  const payload = readPayload(readInput());
  if (!payload) return;
  const answer = await handle(payload, {
    home,
    kimiPid: Number(flagValue(KIMI_PID_FLAG)) || undefined,
    firedAtMs,
    deadlineMs: firedAtMs + CHECK_TIMEOUT_S * 1000,
  });
  if (answer.kind === 'allow') return;
  print(answer.kind === 'block' ? STDERR : STDOUT, redact(answer.text));
  process.exitCode = answer.kind === 'block' ? 2 : 0;
}

function flagValue(name: string): string | undefined {
  const index = process.argv.indexOf(name);
  return index === -1 ? undefined : process.argv[index + 1];
}

// Descriptors are used directly, because Node takes several milliseconds to set up its streams.

function readInput(): string {
  const buffer = Buffer.allocUnsafe(MAX_INPUT_BYTES + 1);
  let length = 0;
  for (;;) {
    const read = whenReady(() => readSync(STDIN, buffer, length, buffer.length - length, null));
    if (read === 0) return buffer.toString('utf8', 0, length);
    length += read;
    if (length > MAX_INPUT_BYTES)
      throw new RalphError('refused', 'The hook input is over the limit of 16 MiB.');
  }
}

function print(descriptor: number, text: string): void {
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
