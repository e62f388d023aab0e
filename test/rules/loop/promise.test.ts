import { expect, test } from 'vitest';
import { holdsPhrase, withoutPromise } from '../../../src/loop/promise.ts';

test.for([
  ['tests pass. DONE', 'DONE', true],
  ['<promise>DONE</promise>', 'DONE', true],
  ['UNDONE, then DONE.', 'DONE', true],
  ['已完成DONE。', 'DONE', true],
  ['a(x)+b', '(x)+', true],
  ['done', 'DONE', false],
  ['UNDONE', 'DONE', false],
  ['DONE_SOON', 'DONE', false],
  ['DONE2', 'DONE', false],
  ['éDONE', 'DONE', false],
  ['𝐀DONE', 'DONE', false],
  ['DONE𝐀', 'DONE', false],
  ['DONEです', 'DONE', true],
  ['未完成', '完成', false],
  ['anything', '.*', false],
])('%j holds the promise %j: %s', ([text, promise, expected]) => {
  expect(holdsPhrase(text, promise)).toBe(expected);
});

test.for([
  ['DONE Fixed it. DONE', 'DONE', 'Fixed it.'],
  ['Abandoned the old parser. done', 'done', 'Abandoned the old parser.'],
  ['(x)+ fixed', '(x)+', 'fixed'],
  [' Returns null. ', null, 'Returns null.'],
])('people are shown %j without the promise %j, as %j', ([text, promise, shown]) => {
  expect(withoutPromise(text, promise)).toBe(shown);
});
