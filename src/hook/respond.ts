import { CHECK_TIMEOUT_S } from '../../hooks/rules.ts';
import { RalphError } from '../base/error.ts';
import { describeError } from '../system/describe-error.ts';
import { redact } from '../system/secrets.ts';
import { type HookProcess, handle } from './handle.ts';
import { readPayload } from './payload.ts';
import { watchForEnding } from './pending-write.ts';
import { print, STDERR, STDOUT } from './stdio.ts';

export interface Call extends Omit<HookProcess, 'deadlineMs'> {
  /** Nothing if it was over the limit. */
  input: string | undefined;
  /** The conversation for which this process was left to watch the state file. */
  watched?: string;
}

/** Exits as soon as the answer is written, since Kimi waits for that. */
export function respond(call: Call): void {
  answer(call).then(
    () => process.exit(),
    (error: unknown) => {
      print(STDERR, `omk-ralph: ${describeError(error)}`);
      process.exit(1);
    },
  );
}

async function answer({ input, watched, ...hookProcess }: Call): Promise<void> {
  if (watched) return watchForEnding(hookProcess.home, watched);
  if (input === undefined) throw new RalphError('refused', 'The hook input is over the limit of 16 MiB.');
  const payload = readPayload(input);
  if (!payload) return;
  const reply = await handle(payload, {
    ...hookProcess,
    deadlineMs: hookProcess.firedAtMs + CHECK_TIMEOUT_S * 1000,
  });
  if (reply.kind === 'allow') return;
  print(reply.kind === 'block' ? STDERR : STDOUT, redact(reply.text));
  process.exitCode = reply.kind === 'block' ? 2 : 0;
}
