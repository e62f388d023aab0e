import { expect, test } from 'vitest';
import { findSameStory, lookalikesOf } from '../../../src/loop/story-identity.ts';

const story = (id, title, details = '') => ({ id, title, task: `${id}: ${title}\n\n${details}` });

test.for([
  ['Export teh invoces', 'Export the invoices', true],
  ['Export invoices', 'Export invoices as CSV', true],
  ['Add login page', 'add Login page.', true],
  ['导出发漂为表格', '导出发票为表格', true],
  ['Add login page', 'Add logout page', false],
  ['Import the data', 'Export the data', false],
  ['Step 1', 'Step 2', false],
])('under one id, "%s" and "%s" are the same story: %s', ([before, now, isSame]) => {
  expect(findSameStory(story('S-1', before), [story('S-1', now)]) !== undefined).toBe(isSame);
});

test.for([
  ['', 'Use Vite and React', true],
  ['Use Vite', 'Use Vite and React, with strict types', true],
  ['Use Vite and React for a shop', 'Make one Cargo workspace holding three crates', false],
])('under one title, the details "%s" and "%s" are of the same story: %s', ([before, now, isSame]) => {
  const found = findSameStory(story('S-1', 'Set up', before), [story('S-1', 'Set up', now)]);
  expect(found !== undefined).toBe(isSame);
});

test('a story whose id has changed is found, but never taken for one that was there beside it', () => {
  const [cart, card] = [story('cart', 'Add a cart'), story('card', 'Add a card')];
  const known = { ...cart, lookalikes: lookalikesOf(cart, [cart, card]) };
  expect(findSameStory(known, [card])).toBeUndefined();
  expect(findSameStory(known, [card, story('carts', 'Add a carts')]).id).toBe('carts');
  expect(findSameStory(cart, [card])).toBeUndefined();
});
