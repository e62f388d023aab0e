import { expect, test } from 'vitest';
import {
  addSpent,
  budgetHalt,
  costOf,
  countText,
  isBudget,
  sumUsage,
  usageText,
} from '../../../src/loop/usage.ts';
import { spentOf } from '../../support/loops.ts';

const USAGE = { input: 1, cached: 20, output: 300 };
const prices = { kimi: { input: 2, cached: 0.5, output: 10 }, plain: { input: 1, output: 4 } };
const MILLIONS = { input: 3e6, cached: 4e6, output: 2e6 };

test('tokens are added up by model', () => {
  expect(addSpent({ a: USAGE, b: USAGE }, { b: USAGE, c: USAGE })).toEqual({
    a: USAGE,
    b: { input: 2, cached: 40, output: 600 },
    c: USAGE,
  });
});

test('a sum leaves out what is unknown, and is unknown only if all is', () => {
  expect(sumUsage([null, USAGE, undefined])).toEqual(USAGE);
  expect(sumUsage([null, undefined])).toBeNull();
});

test.for([
  ['each kind of token has its price for a million', { kimi: MILLIONS }, 6 + 2 + 20],
  ['cached tokens without a price cost as much as input', { plain: MILLIONS }, 3 + 4 + 8],
  ['the costs of models are added up', { kimi: MILLIONS, plain: MILLIONS }, 28 + 15],
  ['one model without a price makes the cost unknown', { kimi: MILLIONS, other: USAGE }, null],
  ['unknown tokens have an unknown cost', undefined, null],
])('%s', ([, spent, cost]) => {
  expect(costOf(spent, prices)).toBe(cost);
});

test.for([
  [{ max_tokens: 2000 }, spentOf(1500, 500), 'max_tokens_reached', 'Stopped at the limit of 2k tokens.'],
  [{ max_cost: 2, prices }, spentOf(1e6), 'max_cost_reached', 'Stopped at the cost limit of 2.'],
  [{ max_cost: 2 }, spentOf(1), 'max_cost_reached', expect.stringContaining('has no model "kimi". Add it')],
])(
  'a budget (%#) halts the loop once it is reached, or cannot be held',
  ([options, spent, stopReason, reason]) => {
    expect(budgetHalt(options, spent)).toEqual({ stopReason, reason });
    expect(isBudget(stopReason)).toBe(true);
  },
);

test.for([
  ['there is none', {}, spentOf(1e9)],
  ['no tokens are known', { max_tokens: 1, max_cost: 1 }, undefined],
  ['only cached tokens would exceed it', { max_tokens: 2000 }, spentOf(1500, 499, 9000)],
  ['the cost is below it', { max_cost: 2, prices }, spentOf(999_999)],
])('a budget does not halt the loop if %s', ([, options, spent]) => {
  expect(budgetHalt(options, spent)).toBeUndefined();
});

test('the time limit is no budget', () => {
  expect(isBudget('max_time_reached')).toBe(false);
});

test.for([
  [999, '999'],
  [1000, '1k'],
  [12_345, '12.3k'],
  [999_949, '999.9k'],
  [999_950, '1M'],
  [1_234_567, '1.23M'],
])('%i tokens are shown as %s', ([count, text]) => {
  expect(countText(count)).toBe(text);
});

test.for([
  [null, 1, 'unknown'],
  [USAGE, null, '1 in, 300 out, 20 cached'],
  [USAGE, 12.341, '1 in, 300 out, 20 cached; cost 12.34'],
  [USAGE, 0.00123, '1 in, 300 out, 20 cached; cost 0.0012'],
])('the usage %j at a cost of %s is shown as %j', ([usage, cost, text]) => {
  expect(usageText(usage, cost)).toBe(text);
});
