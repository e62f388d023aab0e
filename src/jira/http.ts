import { setTimeout as sleep } from 'node:timers/promises';
import pRetry from 'p-retry';
import { RalphError } from '../loop/error.ts';
import { oneLine } from '../loop/text.ts';
import { attempt } from '../store/files.ts';
import { redact } from '../store/secrets.ts';
import { networkFault } from '../store/web.ts';
import type { Credentials } from './credentials.ts';

const TIMEOUT_MS = 30_000;
const RETRIES = 4;
const FIRST_WAIT_MS = 250;
const LONGEST_WAIT_MS = 120_000;

class JiraError extends RalphError {
  /** `passing` may work in a moment, `refused` is Jira's answer to this request, and `unusable` holds for all. */
  readonly kind: 'passing' | 'refused' | 'unusable';
  /** Jira's own words, or the status. */
  readonly said: string;
  readonly waitMs: number;

  constructor(kind: JiraError['kind'], message: string, { said = '', waitMs = 0 } = {}) {
    super('refused', message);
    this.kind = kind;
    this.said = said;
    this.waitMs = waitMs;
  }
}

export function isRefusal(error: unknown): error is JiraError {
  return error instanceof JiraError && error.kind === 'refused';
}

/** A write that seemed to fail may have landed, so `action` must look before it writes. */
export function withRetries<T>(signal: AbortSignal | undefined, action: () => Promise<T>): Promise<T> {
  return pRetry(action, {
    retries: RETRIES,
    minTimeout: FIRST_WAIT_MS,
    signal,
    async shouldRetry({ error }) {
      if (!(error instanceof JiraError) || error.kind !== 'passing' || error.waitMs > LONGEST_WAIT_MS)
        return false;
      await sleep(error.waitMs, undefined, { signal });
      return true;
    },
  }).catch((error: unknown) => {
    // Retries around this call must not multiply its own.
    throw error instanceof JiraError && error.kind === 'passing'
      ? new JiraError('unusable', error.message)
      : error;
  });
}

export interface Call {
  method?: 'POST' | 'PUT';
  body?: object;
  signal?: AbortSignal;
}

/** One attempt. */
export async function request<T>(
  credentials: Credentials,
  path: string,
  { method, body, signal }: Call,
): Promise<T> {
  const { base, isCloud, authorization } = credentials;
  let response: Response;
  let text: string;
  try {
    response = await fetch(`${base}/rest/api/${isCloud ? 3 : 2}/${path}`, {
      method,
      headers: {
        authorization,
        accept: 'application/json',
        ...(body && { 'content-type': 'application/json' }),
      },
      body: body && JSON.stringify(body),
      redirect: 'manual',
      signal: AbortSignal.any([AbortSignal.timeout(TIMEOUT_MS), ...(signal ? [signal] : [])]),
    });
    text = await response.text();
  } catch (error) {
    const cause = networkFault(error);
    throw new JiraError('passing', `Jira cannot be reached (${cause}). Check JIRA_BASE_URL and the network.`);
  }
  const json = parse(text);
  if (response.ok && (json || (method && text === ''))) return json as T;
  throw errorFor(response, json ?? {}, credentials);
}

interface Complaints {
  errorMessages?: string[];
  errors?: Record<string, string>;
}

function errorFor(
  { status, headers }: Response,
  { errorMessages = [], errors = {} }: Complaints,
  credentials: Credentials,
): JiraError {
  if (status === 429 || status === 408 || status >= 500) {
    const waitMs = Number(headers.get('retry-after')) * 1000 || 0;
    return new JiraError('passing', `Jira is busy or down (HTTP ${status}). Run again later.`, { waitMs });
  }
  if (status === 401) return rejected(credentials, 'HTTP 401');
  if (status < 400) {
    const what = status < 300 ? 'a page that is not JSON' : 'a redirect';
    return new JiraError(
      'unusable',
      `JIRA_BASE_URL answered with ${what}. Give the address of Jira itself, not that of a login page.`,
    );
  }
  const words = [errorMessages, Object.values(errors ?? {})].flat().join(' ');
  const said =
    oneLine(redact(words.replaceAll(credentials.authorization, '[credentials]')), 400) || `HTTP ${status}`;
  return new JiraError('refused', `Jira refused a request: ${said}`, { said });
}

export function rejected({ names }: Credentials, said: string): JiraError {
  return new JiraError(
    'unusable',
    `Jira did not accept the credentials (${said}). Check ${names}, and JIRA_BASE_URL.`,
  );
}

function parse(text: string): object | undefined {
  const json = attempt(() => JSON.parse(text));
  return typeof json === 'object' && json !== null ? json : undefined;
}
