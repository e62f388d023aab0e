import { UsageError } from '../../base/error.ts';
import { secret, secretFor } from '../../system/secrets.ts';
import { assertTokenFormat, serviceAddress } from '../tracker/service-access.ts';

export interface Credentials {
  /** Without a closing slash. */
  base: string;
  isCloud: boolean;
  authorization: string;
  /** The variables to check when Jira rejects them. */
  names: string;
}

const NEEDED = 'Set JIRA_BASE_URL, and JIRA_EMAIL with JIRA_API_TOKEN for Cloud or JIRA_PAT for Data Center.';

/** No message here repeats a value: any of them may be a token in the wrong place. */
export function readCredentials(): Credentials {
  const [address, email] = [secret('JIRA_BASE_URL'), secret('JIRA_EMAIL')];
  const [token, pat] = [secretFor('JIRA_BASE_URL', 'JIRA_API_TOKEN'), secretFor('JIRA_BASE_URL', 'JIRA_PAT')];
  const refuse = (problem: string) => new UsageError(`${problem}. ${NEEDED}`);
  if (!address) throw refuse('JIRA_BASE_URL is not set');
  const base = serviceAddress(address);
  if (!base) {
    throw new UsageError(
      'JIRA_BASE_URL is not a plain address. Give it like https://example.atlassian.net, with no name or password in it.',
    );
  }
  if (token && pat) throw refuse('JIRA_API_TOKEN and JIRA_PAT are both set');
  assertTokenFormat(token ? 'JIRA_API_TOKEN' : 'JIRA_PAT', token ?? pat ?? '');
  if (pat) return { base, isCloud: false, authorization: `Bearer ${pat}`, names: 'JIRA_PAT' };
  if (!token) throw refuse(`${email ? 'JIRA_API_TOKEN is not' : 'No Jira token is'} set`);
  if (!email) throw refuse('JIRA_EMAIL is not set');
  const authorization = `Basic ${Buffer.from(`${email}:${token}`).toString('base64')}`;
  return { base, isCloud: true, authorization, names: 'JIRA_EMAIL and JIRA_API_TOKEN' };
}
