import { RalphError } from '../../base/error.ts';
import { oneLine } from '../../base/text.ts';
import { attempt } from '../../system/files.ts';
import { type HttpRequest, sendHttp } from '../../system/http.ts';
import { redact } from '../../system/secrets.ts';
import { explainFor, Refused } from '../tracker/service-errors.ts';
import type { Credentials } from './credentials.ts';

const TIMEOUT_MS = 30_000;

export type Call = Pick<HttpRequest, 'method' | 'json' | 'signal'>;

/** One attempt. */
export async function request<T>(credentials: Credentials, path: string, call: Call): Promise<T> {
  const { base, isCloud, authorization } = credentials;
  const { status, text } = await sendHttp(`${base}/rest/api/${isCloud ? 3 : 2}/${path}`, {
    ...call,
    headers: { authorization, accept: 'application/json' },
    timeoutMs: TIMEOUT_MS,
    explain: explainFor('Jira', 'JIRA_BASE_URL'),
  });
  const json = attempt(() => JSON.parse(text));
  if (status < 300 && (json instanceof Object || (call.method && text === ''))) return json;
  if (status === 401) throw rejected(credentials, 'HTTP 401');
  if (status < 400) {
    const what = status < 300 ? 'a page that is not JSON' : 'a redirect';
    throw new RalphError(
      `JIRA_BASE_URL answered with ${what}. Give the address of Jira itself, not that of a login page.`,
    );
  }
  const words = [json?.errorMessages ?? [], Object.values(json?.errors ?? {})].flat().join(' ');
  const said = oneLine(redact(words.replaceAll(authorization, '[credentials]')), 400);
  throw new Refused('Jira', said || `HTTP ${status}`);
}

export function rejected({ names, base, isCloud }: Credentials, said: string): RalphError {
  const scoped =
    isCloud && !base.includes('/ex/jira/')
      ? ` A service account's or other scoped token needs https://api.atlassian.com/ex/jira/CLOUD_ID there; your site's /_edge/tenant_info gives the id.`
      : '';
  return new RalphError(
    `Jira did not accept the credentials (${said}). Check ${names}, and JIRA_BASE_URL.${scoped}`,
  );
}
