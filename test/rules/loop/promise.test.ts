import { expect, test } from 'vitest';
import { holdsPromise } from '../../../src/loop/promise.ts';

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
  ['未完成', '完成', false],
  ['anything', '.*', false],
])('%j holds the promise %j: %s', ([text, promise, expected]) => {
  expect(holdsPromise(text, promise)).toBe(expected);
});
