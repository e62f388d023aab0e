import { expect, test } from 'vitest';
import { findSameStory, lookalikesOf, readsAlike } from '../../../src/loop/story-identity.ts';
import { numbered } from '../../support/loops.ts';

const story = (id, title) => ({ id, title });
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
