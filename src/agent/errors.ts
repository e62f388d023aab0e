import { oneLine } from '../base/text.ts';
import type { TurnError } from '../kimi/session-files.ts';
import type { JobResult } from './agent.ts';

// Services say the same things with different statuses: Kimi's answers 403 when a quota is spent. So words come first.

const CROWDED = /concurren\w+ (request |connection )?limit|too many concurrent/i;
const QUOTA =
  /(hit|reached|exceeded) (your (?!context)[^.\n]{0,30}(limit|quota)|the [^.\n]{0,30}(usage limit|quota))|usage limit\W+(\w+ ){0,2}(reached|exceeded)|\blimit reached\W+resets|quota (\w+ ){0,2}(exceeded|exhausted)|insufficient.(balance|quota|credits)|credit balance is too low|RESOURCE_EXHAUSTED/i;
const LOGIN =
  /\b401\b.*\b(unauthori[sz]ed|auth|api.?key)|(error|status)\W*(code\W*)?401\b|not logged in|invalid api.?key|LLM not set/i;
const RATE_LIMIT = /\b429\b.*too many|(error|status)\W*(code\W*)?429\b|rate.?limit(ed| exceeded| reached)/i;
const OUTAGE =
  /(error|status)\W*(code\W*)?(50[0234]|529)\b|overloaded_error|\b(is|are) (currently )?overloaded|\b(ENOTFOUND|EAI_AGAIN|ENETUNREACH)\b|connection error|fetch failed|stream disconnected|unable to connect to api/i;
const REFUSED = /\bAPI error\W*(40[034]|422)\b/i;
/** Of one conversation, and not of the provider: another prompt may well work. */
const OWN_FAULT =
  /context|too long|too large|exceed.*tokens|tokens.*exceed|token limit|high risk|content.filter/i;
/** What a shell exits with when it cannot start a program. */
const CANNOT_START = [126, 127];

/** Tells what kind of failure it is, by the agent's last words. */
export function failure(cause: string, lastWords = cause): JobResult {
  const refusal = limitIn(cause, lastWords);
  if (refusal) return refusal;
  if (LOGIN.test(lastWords)) return { kind: 'login_error', cause };
  if (RATE_LIMIT.test(lastWords)) return { kind: 'provider_error', cause, isCrowded: true };
  if (REFUSED.test(lastWords) && !OWN_FAULT.test(lastWords)) return { kind: 'fatal', cause };
  return { kind: OUTAGE.test(lastWords) ? 'provider_error' : 'failed', cause };
}

export function exitFailure(code: number | null, cause: string, lastWords = cause): JobResult {
  return CANNOT_START.includes(code ?? 0) ? { kind: 'fatal', cause } : failure(cause, lastWords);
}

/** Nothing unless `words` say that a usage limit is reached. */
export function limitIn(cause: string, words: string): JobResult | undefined {
  if (CROWDED.test(words)) return { kind: 'provider_error', cause, isCrowded: true };
  return QUOTA.test(words) ? { kind: 'provider_error', cause } : undefined;
}

/** Of a turn that Kimi has noted as failed. */
export function kimiFailure({ code = '', message = code, details }: TurnError): JobResult {
  const status = details?.statusCode;
  const cause = oneLine(message, 400);
  if (CROWDED.test(message)) return { kind: 'provider_error', cause, isCrowded: true };
  const isOwnFault =
    status === 413 || (status === 400 && OWN_FAULT.test(message)) || code === 'provider.filtered';
  if (isOwnFault) return { kind: 'failed', cause };
  if (QUOTA.test(message) || /usage limit/i.test(message)) return { kind: 'provider_error', cause };
  if (status === 401 || status === 403 || /^auth\.|auth_error/.test(code))
    return { kind: 'login_error', cause };
  if (status === 429) return { kind: 'provider_error', cause, isCrowded: true };
  if (status && status < 500 && ![408, 409].includes(status)) return { kind: 'fatal', cause };
  if (code.startsWith('provider.')) return { kind: 'provider_error', cause };
  return code === 'loop.max_steps_exceeded' ? { kind: 'finished' } : failure(cause);
}
