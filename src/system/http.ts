import { setTimeout as sleep } from 'node:timers/promises';
import pRetry from 'p-retry';
import type { Dispatcher } from 'undici';
import { RalphError } from '../base/error.ts';
import { errorCode } from './files.ts';

const FIRST_WAIT_MS = 250;
/** GitHub asks for this wait where it names none. */
const SECONDARY_LIMIT_MS = 60_000;

export interface HttpRequest {
  method?: 'GET' | 'POST' | 'PUT' | 'PATCH' | 'DELETE';
  headers?: Record<string, string>;
  json?: object;
  timeoutMs: number;
  signal?: AbortSignal;
  /** Turns a transient fault, such as "HTTP 503" or "ECONNRESET", into a message for the user. */
  explain?(fault: string): string;
}

/** No answer, or one that says "later". Its message never holds the address, which may be a secret. */
class TransientError extends RalphError {
  /** What the server asked for. Infinite once it has been retried, so that retries around those do not multiply. */
  waitMs: number;

  constructor(message: string, waitMs = 0) {
    super(message);
    this.waitMs = waitMs;
  }
}

let dispatcher: Dispatcher | undefined;

/** One attempt, through the proxy that HTTP_PROXY, HTTPS_PROXY and NO_PROXY name. No redirect is followed. */
export async function sendHttp(url: string | URL, request: HttpRequest) {
  const { method = 'GET', headers, json, timeoutMs, signal, explain = String } = request;
  // Loaded only here: it takes longer to load than most commands take to run.
  const undici = await import('undici');
  try {
    // Many proxies tunnel to no port but 443, so plain HTTP is handed to them as it is.
    const [httpProxy, httpsProxy] = ['http_proxy', 'https_proxy'].map(proxyIn);
    dispatcher ??= new undici.EnvHttpProxyAgent({ httpProxy, httpsProxy, proxyTunnel: false });
    const { statusCode: status, ...response } = await undici.request(url, {
      dispatcher,
      method,
      headers: { 'user-agent': 'omk-ralph', ...headers, ...(json && { 'content-type': 'application/json' }) },
      body: json && JSON.stringify(json),
      signal: AbortSignal.any([AbortSignal.timeout(timeoutMs), ...(signal ? [signal] : [])]),
    });
    const text = await response.body.text();
    // GitHub also says "later" with a 403.
    const isLimited = status === 429 || (status === 403 && /rate limit/i.test(text));
    if (status !== 408 && !isLimited && status < 500) return { status, text, headers: response.headers };
    // Discord gives the exact wait in the body.
    const waitS = /"retry_after":\s*([\d.]+)/.exec(text)?.[1] ?? response.headers['retry-after'];
    const isSpent = response.headers['x-ratelimit-remaining'] === '0';
    const resetMs = isSpent ? Number(response.headers['x-ratelimit-reset']) * 1000 - Date.now() : 0;
    const usualMs = /secondary rate limit/i.test(text) ? SECONDARY_LIMIT_MS : 0;
    const askedMs = Number(waitS) * 1000;
    throw new TransientError(
      explain(`HTTP ${status}`),
      askedMs >= 0 ? askedMs : Math.max(usualMs, resetMs || 0),
    );
  } catch (error) {
    if (error instanceof TransientError) throw error;
    const code = errorCode(error);
    throw new TransientError(explain(typeof code === 'string' ? code : 'no answer'));
  }
}

export interface RetryPolicy {
  retries: number;
  /** A server that asks for a longer wait is given up on. */
  longestWaitMs: number;
  signal?: AbortSignal;
}

/** Runs `action` again after a transient fault. A write that seemed to fail may have landed all the same. */
export function withRetries<T>(policy: RetryPolicy, action: () => Promise<T>): Promise<T> {
  const { retries, longestWaitMs, signal } = policy;
  return pRetry(action, {
    retries,
    minTimeout: FIRST_WAIT_MS,
    signal,
    shouldRetry: ({ error }) =>
      error instanceof TransientError &&
      error.waitMs <= longestWaitMs &&
      sleep(error.waitMs, true, { signal }),
  }).catch((error: unknown) => {
    if (error instanceof TransientError) error.waitMs = Infinity;
    throw error;
  });
}

/** As for curl, it needs no scheme. */
function proxyIn(name: string): string | undefined {
  return (process.env[name] ?? process.env[name.toUpperCase()])?.replace(/^(?!\w+:\/\/|$)/, 'http://');
}

/** Nothing unless `text` is an http or https address. */
export function webAddress(text: string): URL | undefined {
  const url = URL.parse(text);
  return url && /^https?:$/.test(url.protocol) ? url : undefined;
}
