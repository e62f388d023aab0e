import { setTimeout as sleep } from 'node:timers/promises';
import { secret } from '../store/secrets.ts';
import { networkFault, webAddress } from '../store/web.ts';
import type { Message } from './message.ts';
import { fitToSend, type Webhook, webhooks } from './webhooks.ts';

const ATTEMPTS = 3;
const TIMEOUT_MS = 10_000;
const RETRY_MS = 500;
const LONGEST_WAIT_MS = 30_000;

export interface Sender {
  /** Returns at once. Each webhook gets its messages in order. */
  send(message: Message): void;
  /** Gives what is still on its way this long. */
  close(waitMs: number): Promise<void>;
}

/** `onProblem` is told of each webhook once, and never of its address. */
export function openSender(onProblem: (text: string) => void): Sender {
  const closed = new AbortController();
  const lines = webhooks().map((webhook) => ({
    webhook,
    last: Promise.resolve(),
    isGone: false,
    isReported: false,
  }));
  return {
    send(message) {
      for (const line of lines) {
        line.last = line.last.then(async () => {
          const problem = line.isGone
            ? undefined
            : await post(line.webhook, fitToSend(message), closed.signal);
          if (!problem) return;
          // Discord bans a client that keeps calling a deleted webhook.
          line.isGone = problem === 'HTTP 404';
          if (!line.isReported)
            onProblem(`A message to ${line.webhook.name} was not delivered (${problem}).`);
          line.isReported = true;
        });
      }
    },
    async close(waitMs) {
      const timer = setTimeout(() => closed.abort(), waitMs);
      await Promise.all(lines.map(({ last }) => last));
      clearTimeout(timer);
    },
  };
}

/** Returns what went wrong, if anything did. */
async function post(
  { name, query = {}, body }: Webhook,
  message: Message,
  closed: AbortSignal,
): Promise<string | undefined> {
  const url = webAddress(secret(name) ?? '');
  if (!url) return 'it is not an http or https address';
  for (const [key, value] of Object.entries(query)) url.searchParams.set(key, value);
  try {
    for (let attempt = 1; ; attempt++) {
      const response = await fetch(url, {
        method: 'POST',
        headers: { 'content-type': 'application/json' },
        body: JSON.stringify(body(message)),
        redirect: 'manual',
        signal: AbortSignal.any([closed, AbortSignal.timeout(TIMEOUT_MS)]),
      });
      const answer = await response.text();
      if (response.ok) return undefined;
      const askedS = /"retry_after":\s*([\d.]+)/.exec(answer)?.[1] ?? response.headers.get('retry-after');
      const waitMs = Number(askedS) * 1000 || RETRY_MS * attempt;
      const mayPass = response.status === 429 || response.status >= 500;
      if (!mayPass || attempt === ATTEMPTS || waitMs > LONGEST_WAIT_MS) return `HTTP ${response.status}`;
      await sleep(waitMs, undefined, { signal: closed });
    }
  } catch (error) {
    return networkFault(error);
  }
}
