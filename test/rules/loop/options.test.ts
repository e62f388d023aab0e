import { expect, test } from 'vitest';
import { isDuration, readFlags, readSettings } from '../../../src/loop/options.ts';

const settings = (fields) => readSettings(Buffer.from(JSON.stringify(fields)));

test.for([
  ['500', 500],
  [' 500k ', 500_000],
  ['12.25 M', 12_250_000],
  ['1.5M', 1_500_000],
  ['2,000,000', 2_000_000],
  ['250_000', 250_000],
])('--max-tokens %j is %i', ([text, max_tokens]) => {
  expect(readFlags([['max_tokens', text]])).toEqual({ max_tokens });
});

test.for(['1.5', '1,5M', '2G', 'about 2M', '2M or so', '0'])('--max-tokens %j is refused', (text) => {
  expect(() => readFlags([['max_tokens', text]])).toThrow('--max-tokens must be a number of tokens from 1');
});

test('a token limit that is an object is refused like any other wrong setting', () => {
  expect(() => settings({ max_tokens: { input: 5 } })).toThrow('"max_tokens" must be a number of tokens');
});

test('a repeated flag adds to a list, and replaces any other value', () => {
  const flags = [
    ['verify', 'a'],
    ['max_cost', '1'],
    ['verify', 'b'],
    ['max_cost', '2.5'],
  ];
  expect(readFlags(flags)).toStrictEqual({ verify: ['a', 'b'], max_cost: 2.5 });
});

test('spaces around a promise or a duration are dropped', () => {
  expect(settings({ completion_promise: ' FIXED ', max_time: ' 1h', check_timeout: ' 2m' })).toEqual({
    completion_promise: 'FIXED',
    max_time: '1h',
    check_timeout: '2m',
  });
});

test('each deny rule must be a regular expression', () => {
  expect(settings({ deny: ['^git push'] })).toEqual({ deny: ['^git push'] });
  expect(() => settings({ deny: ['ok', '('] })).toThrow('"deny" holds "(", which is no regular expression.');
});

test.for([
  ['1h30m', true],
  ['90', false],
])('%j is a duration: %s', ([text, expected]) => {
  expect(isDuration(text)).toBe(expected);
});

test('--no-review takes the values that --review takes', () => {
  expect(['true', 'FALSE'].map((value) => readFlags([['no_review', value]]).review)).toEqual([false, true]);
  expect(() => readFlags([['no_review', 'banana']])).toThrow('--no-review must be');
});

test('the worker and the reviewer may each have one agent', () => {
  expect(settings({ agent: 'claude', review_acp: 'x' })).toEqual({ agent: 'claude', review_acp: 'x' });
  expect(() => settings({ agent: 'claude', acp: 'x' })).toThrow('"acp" names a second agent beside "agent"');
  expect(() => settings({ review_acp: 'x', review_agent_command: 'y' })).toThrow('beside "review_acp"');
});
