import { RalphError } from '../base/error.ts';
import { sendHttp, webAddress, withRetries } from '../system/http.ts';
import { secret } from '../system/secrets.ts';
import type { Message } from './message.ts';
import { sanitizeMessage, type Webhook, webhooks } from './webhooks.ts';

const TIMEOUT_MS = 10_000;
const RETRIES = { retries: 2, longestWaitMs: 30_000 };

/** `onProblem` is told of each webhook once, and never of its address. */
export function openSender(onProblem: (text: string) => void) {
  const closed = new AbortController();
  const channels = webhooks().map((webhook) => ({
    webhook,
    last: Promise.resolve(),
    isGone: false,
    isReported: false,
  }));
  return {
    /** Returns at once. Each webhook gets its messages in order. */
    send(message: Message): void {
      for (const channel of channels) {
        channel.last = channel.last.then(async () => {
          if (channel.isGone) return;
          const failure = await post(channel.webhook, sanitizeMessage(message), closed.signal);
          if (!failure) return;
          // Discord bans a client that keeps calling a deleted webhook.
          channel.isGone = failure.status === 404;
          if (!channel.isReported)
            onProblem(`A message to ${channel.webhook.name} was not delivered (${failure.text}).`);
          channel.isReported = true;
        });
      }
    },
    /** Gives what is still on its way this long. */
    async close(waitMs: number): Promise<void> {
      const timer = setTimeout(() => closed.abort(), waitMs);
      await Promise.all(channels.map(({ last }) => last));
      clearTimeout(timer);
    },
  };
}

/** Returns what went wrong, if anything did. */
async function post({ name, query = {}, body }: Webhook, message: Message, closed: AbortSignal) {
  const url = webAddress(secret(name) ?? '');
  if (!url) return { text: 'it is not an http or https address' };
  for (const [key, value] of Object.entries(query)) url.searchParams.set(key, value);
  const request = { method: 'POST', json: body(message), timeoutMs: TIMEOUT_MS, signal: closed } as const;
  try {
    const { status } = await withRetries({ ...RETRIES, signal: closed }, () => sendHttp(url, request));
    return status < 300 ? undefined : { text: `HTTP ${status}`, status };
  } catch (error) {
    return { text: error instanceof RalphError ? error.message : 'no answer' };
  }
}
