import { oneLine } from '../base/text.ts';
import type { TurnError } from '../kimi/session-files.ts';
import type { JobResult } from './agent.ts';

// A status decides where there is one. Words only tell apart what shares one: Kimi's service answers 403 for a spent quota.

const CROWDED = /concurren\w+ (request |connection )?limit|too many concurrent/i;
const QUOTA =
  /(hit|reached|exceeded) (your (?!context)[^.\n]{0,30}(limit|quota)|the [^.\n]{0,30}(usage limit|quota))|usage limit\W+(\w+ ){0,2}(reached|exceeded)|\blimit reached\W+resets|quota (\w+ ){0,2}(exceeded|exhausted)|insufficient.(balance|quota|credits)|credit balance is too low|RESOURCE_EXHAUSTED|out of (\w+ )?(usage|credits)|exhausted your capacity|capacity (\w+ ){0,2}exhausted|no capacity available/i;
const LOGIN =
  /\b401\b.*\b(unauthori[sz]ed|auth|api.?key)|(error|status)\W*(code\W*)?401\b|not logged in|invalid api.?key|LLM not set/i;
const RATE_LIMIT = /\b429\b.*too many|(error|status)\W*(code\W*)?429\b|rate.?limit(ed| exceeded| reached)/i;
const OUTAGE =
  /(error|status)\W*(code\W*)?(50[0234]|529)\b|overloaded_error|\b(is|are) (currently )?overloaded|\b(ENOTFOUND|EAI_AGAIN|ENETUNREACH)\b|high demand|at capacity|connection error|fetch failed|stream disconnected|unable to connect to api/i;
/** Of one conversation, and not of the provider: another prompt may well work. */
const OWN_FAULT =
  /context|too long|too large|exceed.*tokens|tokens.*exceed|token limit|message size|high risk|flagged|invalid.prompt|content.filter/i;
/** A line of a test's output may name any error. */
const OF_A_TEST = /^.*(\b(FAIL(ED)?|not ok|[Ee]xpected|[Aa]ssert\w*)\b|[✕✗✖●]).*$/gm;
/** Of the 4xx, these pass: an unpaid bill, a timeout, a conflict, and a request that was cut off. */
const PASSING = [402, 408, 409, 499];
/** What Claude's adapter gives in the place of a status. */
const ERROR_KINDS: Record<string, number> = {
  authentication_failed: 401,
  billing_error: 402,
  model_not_found: 404,
  rate_limit: 429,
  server_error: 500,
  overloaded: 529,
};
/** What a shell exits with when it cannot start a program. */
const CANNOT_START = [126, 127];

export const AUTH_REQUIRED = -32000;

function statusFailure(status: number, cause: string): JobResult {
  if (status === 413 || (status === 400 && OWN_FAULT.test(cause))) return { kind: 'failed', cause };
  const limit = limitIn(cause, cause);
  if (limit || /usage limit/i.test(cause)) return limit ?? { kind: 'provider_error', cause };
  if (status === 401 || status === 403) return { kind: 'login_error', cause };
  if (status === 429) return { kind: 'provider_error', cause, isCrowded: true };
  return { kind: status >= 500 || PASSING.includes(status) ? 'provider_error' : 'fatal', cause };
}

/** Where there are only the agent's last words. */
function failureFromText(cause: string, lastWords = cause): JobResult {
  const words = lastWords.replace(OF_A_TEST, '');
  const status = /\bAPI error\W*([45]\d\d)\b/i.exec(words)?.[1];
  const refusal = status ? statusFailure(Number(status), cause) : limitIn(cause, words);
  if (refusal) return refusal;
  if (LOGIN.test(words)) return { kind: 'login_error', cause };
  if (RATE_LIMIT.test(words)) return { kind: 'provider_error', cause, isCrowded: true };

  return { kind: OUTAGE.test(words) ? 'provider_error' : 'failed', cause };
}

/** Of an ACP request. Gemini puts the HTTP status in `code`. */
export function requestFailure(error: { code?: number; message: string; data?: unknown }): JobResult {
  const { code = 0, message, data } = error;
  if (code === AUTH_REQUIRED) return statusFailure(401, oneLine(message, 300));
  const details = data ? ` ${JSON.stringify(data)}` : '';
  const cause = `the agent answered with an error: ${oneLine(message + details, 300)}`;
  const status = code >= 400 && code < 600 ? code : ERROR_KINDS[Object(data).errorKind];
  return status ? statusFailure(status, cause) : failureFromText(cause);
}

/** Of a turn that Codex has marked as failed by its provider. Its message may hold the status. */
export function codexFailure(message: string): JobResult {
  const cause = oneLine(message, 400) || 'the provider failed';
  const named = /(?:status|code)\W+([45]\d\d)\b/.exec(message)?.[1];
  // The body of a 400 is passed on as it is.
  const status = named ?? (message.trimStart().startsWith('{') && 400);
  return status ? statusFailure(Number(status), cause) : failureFromText(cause);
}

export function exitFailure(code: number | null, cause: string, lastWords = cause): JobResult {
  return CANNOT_START.includes(code ?? 0) ? { kind: 'fatal', cause } : failureFromText(cause, lastWords);
}

/** Nothing unless `words` say that a usage limit is reached. */
export function limitIn(cause: string, words: string): JobResult | undefined {
  if (CROWDED.test(words)) return { kind: 'provider_error', cause, isCrowded: true };
  return QUOTA.test(words) ? { kind: 'provider_error', cause } : undefined;
}

/** Of a turn that Kimi has noted as failed. */
export function kimiFailure({ code = '', message = code, details }: TurnError): JobResult {
  const cause = oneLine(message, 400);
  if (code === 'provider.filtered') return { kind: 'failed', cause };
  const status = details?.statusCode ?? (/^auth\.|auth_error/.test(code) ? 401 : undefined);
  if (status) return statusFailure(status, cause);
  if (code.startsWith('provider.')) return { kind: 'provider_error', cause };
  return code === 'loop.max_steps_exceeded' ? { kind: 'finished' } : failureFromText(cause);
}
