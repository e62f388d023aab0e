import { CHECK_TIMEOUT_S } from '../../hooks/rules.ts';
import { RalphError } from '../base/error.ts';
import { describeError } from '../system/describe-error.ts';
import { redact } from '../system/secrets.ts';
import { ALLOW } from './answer.ts';
import { type HookProcess, handle } from './handle.ts';
import { readPayload } from './payload.ts';
import { watchForEnding } from './pending-write.ts';

const MAX_INPUT_BYTES = 16 * 1024 * 1024;

export interface Call extends Omit<HookProcess, 'deadlineMs'> {
  input: Buffer;
  /** The conversation for which this process was left to watch the state file. */
  watched?: string;
}

/** What Kimi reads: 2 with text on stderr blocks, 0 allows, and 1 is a fault, which also allows. */
export interface Response {
  code: 0 | 1 | 2;
  stdout?: string;
  stderr?: string;
}

export async function respond({ input, watched, ...hookProcess }: Call): Promise<Response> {
  try {
    if (watched) await watchForEnding(hookProcess.home, watched);
    if (input.length > MAX_INPUT_BYTES) throw new RalphError('The hook input is over the limit of 16 MiB.');
    const payload = readPayload(input.toString());
    const deadlineMs = hookProcess.firedAtMs + CHECK_TIMEOUT_S * 1000;
    const reply = payload ? await handle(payload, { ...hookProcess, deadlineMs }) : ALLOW;
    if (reply.kind === 'allow') return { code: 0 };
    const text = `${redact(reply.text)}\n`;
    return reply.kind === 'block' ? { code: 2, stderr: text } : { code: 0, stdout: text };
  } catch (error) {
    return { code: 1, stderr: `omk-ralph: ${describeError(error)}\n` };
  }
}
