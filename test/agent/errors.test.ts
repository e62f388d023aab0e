import { expect, test } from 'vitest';
import { codexFailure, exitFailure, kimiFailure, requestFailure } from '../../src/agent/errors.ts';

const kindOf = ({ kind, isCrowded }) => (isCrowded ? 'crowded' : kind);

test.for([
  [403, "You've reached your weekly (7-day) usage limit.", 'provider_error'],
  [403, "You've reached your concurrent request limit.", 'crowded'],
  [403, 'This key may not use that model', 'login_error'],
  [401, 'Invalid Authentication', 'login_error'],
  [429, 'Your account is suspended due to insufficient balance', 'provider_error'],
  [429, 'Too many requests', 'crowded'],
  [503, 'The engine is currently overloaded', 'provider_error'],
  [undefined, 'Connection error.', 'provider_error'],
  [400, 'Invalid value for temperature', 'fatal'],
  [400, 'Invalid max_tokens value', 'fatal'],
  [404, 'No such model', 'fatal'],
  [400, 'total message size 2200000 exceeds limit 2097152', 'failed'],
  [402, 'We are unable to verify your membership', 'provider_error'],
  [499, 'The request was cancelled', 'provider_error'],
  [400, 'Your request exceeded the model token limit', 'failed'],
])("Kimi's %s, %s, is taken as %s", ([statusCode, message, kind]) => {
  const result = kimiFailure({ code: 'provider.api_error', message, details: { statusCode } });
  expect([kindOf(result), result.cause]).toEqual([kind, message]);
});

test.for([
  [1, "You've hit your usage limit. Try again in 4 days.", 'provider_error'],
  [1, "You've hit your session limit · resets 10:20pm", 'provider_error'],
  [1, 'Claude AI usage limit reached|1750000000', 'provider_error'],
  [1, 'API Error: 429 slow down', 'crowded'],
  [1, 'getaddrinfo EAI_AGAIN api.example.com', 'provider_error'],
  [1, 'Error: 401 Unauthorized', 'login_error'],
  [1, 'Invalid API key · Please run /login', 'login_error'],
  [1, 'API Error: 400 unknown parameter', 'fatal'],
  [1, 'TypeError: fetch failed', 'provider_error'],
  [1, 'Error: prompt exceeded the context limit', 'failed'],
  [1, 'Added a reply for uploads that have exceeded the size limit', 'failed'],
  [1, "You're out of extra usage", 'provider_error'],
  [1, 'Your workspace is out of credits. Add credits to continue.', 'provider_error'],
  [1, 'You have exhausted your capacity on this model.', 'provider_error'],
  [1, 'FAIL test/api.test.js: expected 429 Too Many Requests', 'failed'],
  [1, 'AssertionError: status 401 is not 200', 'failed'],
  [1, 'not ok 3 - sums\nAPI Error: 529 overloaded_error', 'provider_error'],
  [127, 'sh: 1: claud: not found', 'fatal'],
  [1, 'TypeError: limit is not a function', 'failed'],
])('a program that exits %i after "%s" is taken as %s', ([code, words, kind]) => {
  expect(kindOf(exitFailure(code, words))).toBe(kind);
});

test.for([
  [{ code: 500, message: 'boom' }, 'provider_error'],
  [{ code: 429, message: 'slow' }, 'crowded'],
  [{ code: 401, message: 'no' }, 'login_error'],
  [{ code: 400, message: 'The tool wrote: fetch failed' }, 'fatal'],
  [{ code: -32603, message: 'Request rejected', data: { errorKind: 'rate_limit' } }, 'crowded'],
  [{ code: -32603, message: 'API Error: 400 odd', data: { errorKind: 'unknown' } }, 'fatal'],
  [{ code: -32603, message: 'API Error: 402 pay', data: { errorKind: 'unknown' } }, 'provider_error'],
  [{ code: -32603, message: 'No such model', data: { errorKind: 'model_not_found' } }, 'fatal'],
  [{ code: -32603, message: 'Internal error' }, 'failed'],
  [{ code: -32000, message: 'Authentication required' }, 'login_error'],
  [{ code: -32000, message: "You've reached your usage limit" }, 'provider_error'],
])("an ACP agent's %j is taken as %s", ([error, kind]) => {
  expect(kindOf(requestFailure(error))).toBe(kind);
});

test.for([
  ['We’re currently experiencing high demand, which may cause temporary errors.', 'provider_error'],
  ['exceeded retry limit, last status: 429 Too Many Requests', 'crowded'],
  ['{"error":{"type":"invalid_request_error","message":"No such parameter"}}', 'fatal'],
  ['{"detail":"The model is not supported with this account."}', 'fatal'],
  ['Invalid prompt: your prompt was flagged', 'failed'],
  ["Codex ran out of room in the model's context window.", 'failed'],
])("Codex's %s is taken as %s", ([message, kind]) => {
  expect(kindOf(codexFailure(message))).toBe(kind);
});
