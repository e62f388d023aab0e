import { expect, test } from 'vitest';
import { findSameStory, lookalikesOf, readsAlike } from '../../../src/loop/story-identity.ts';
import { numbered } from '../../support/loops.ts';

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

const alike = (one, other) => readsAlike({ title: one }, { title: other });

test.for([
  ['cart', 'card', true],
  ['cart', 'carts', true],
  ['cart', 'crat', true],
  ['cart', 'cat', true],
  ['cart', 'cartoon', false],
  ['cartoon', 'cart', false],
  ['cart', 'cold', false],
  ['cart', 'cram', false],
  ['cart', 'trac', false],
  ['abcd', 'ba', false],
  ['ui', 'ux', false],
  ['api', 'ai', false],
  ['step1', 'step2', false],
])('%s may be a typo of %s: %s', ([one, other, isTypo]) => expect(alike(one, other)).toBe(isTypo));

test('three quarters of the shorter title must be in the other', () => {
  const others = [
    'add the blue button',
    'add the blue link',
    'add red',
    'now add the red button to each page',
  ];
  expect(others.map((other) => alike('add the red button', other))).toEqual([true, false, true, true]);
});

test('under one title, three tenths of the details must be shared', () => {
  const withDetails = (words) => ({ title: 'Cart', task: `S-1: Cart\n\n${words.join('\n\n')}` });
  const sharing = (count) => withDetails([...numbered(count), ...numbered(10 - count, 'new')]);
  expect([3, 2].map((count) => readsAlike(withDetails(numbered(10)), sharing(count)))).toEqual([true, false]);
});

test('a lookalike is another story, with nearly the same words and as many of them', () => {
  const stories = [
    'add red button',
    'add red buttons',
    'add big red button',
    'add one big red button',
    'drop old table',
  ].map((title, index) => story(`S-${index}`, title));
  expect(lookalikesOf(stories[0], stories)).toEqual(['S-1', 'S-2']);
});

test('a story whose id has changed is found only if no other could be it', () => {
  const known = { ...story('old', 'add red buton'), lookalikes: [] };
  const [one, other] = [story('one', 'add red button'), story('other', 'add red baton')];
  expect(findSameStory(known, [one])).toBe(one);
  expect(findSameStory(known, [one, other])).toBeUndefined();
  expect(findSameStory({ ...known, lookalikes: ['one'] }, [one, other])).toBe(other);
});
