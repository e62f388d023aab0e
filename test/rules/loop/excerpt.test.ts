import { expect, test } from 'vitest';
import { excerptOf } from '../../../src/loop/excerpt.ts';
import { numbered } from '../../support/loops.ts';

const [BEFORE, AFTER] = [numbered(20, 'before '), numbered(20, 'after ')];
const excerpt = (lines, most = 8) => excerptOf(lines.join('\n'), most);
const isKept = (line) => excerpt([...BEFORE, line, ...AFTER]).includes(line);

test('a short output is whole, but for lines that say nothing', () => {
  const lines = ['ok 1 - a', 'Error: no', '    at a (a.js)', '    at b (b.js)'];
  expect(excerpt(['', ...lines, '  ', '# '], 4)).toEqual(lines);
});

test('a long one with no failure in it gives its end', () => {
  expect(excerpt(BEFORE, 3)).toEqual(['before 18', 'before 19', 'before 20']);
});

test('the cause comes with the lines just before it, and the last lines follow', () => {
  expect(excerpt([...BEFORE, 'Error: no', ...AFTER])).toEqual([
    ...['before 19', 'before 20', 'Error: no', 'after 1', 'after 2'],
    ...['…', 'after 19', 'after 20'],
  ]);
  expect(excerpt([...BEFORE, 'Error: no', ...AFTER], 20).indexOf('Error: no')).toBe(3);
});

test('a cause on the first line loses nothing to the lines before it', () => {
  expect(excerpt(['Error: no', ...AFTER], 4)).toEqual(['Error: no', 'after 1', '…', 'after 20']);
});

test("a cause near the end leaves room for its failure's name, and needs no gap", () => {
  expect(excerpt(['FAIL adds', ...BEFORE, 'Error: no'], 4)).toEqual([
    'FAIL adds',
    'before 19',
    'before 20',
    'Error: no',
  ]);
});

test('an error that was logged before the first failure is the second choice', () => {
  const logged = ['Error: first', ...BEFORE, 'Error: second', ...BEFORE, 'FAIL adds', ...AFTER];
  const errors = (lines) => excerpt(lines).filter((line) => line.startsWith('Error'));
  expect(errors([...logged, 'Error: real', ...AFTER, 'Error: later', ...AFTER])).toEqual(['Error: real']);
  expect(errors(logged)).toEqual(['Error: second']);
});

test("a failure's own line may hold its cause", () => {
  expect(excerpt(['FAILED a.py - KeyError: 1', ...BEFORE, 'Error: later', ...AFTER], 4)).toEqual([
    'FAILED a.py - KeyError: 1',
    'before 1',
    '…',
    'after 20',
  ]);
});

test('a long output drops the tests that pass, and all of a stack but its top', () => {
  const passing = ['ok 1 - a', '    ok 2 - b', '  ✓ c', '# Subtest: d'];
  const stack = ['    at top (a.js)', '    at next (b.js)', '#   at last (c.js)'];
  const others = ['it looks ok so far', '  look at this'];
  expect(excerpt([...passing, 'Error: no', ...stack, ...others], 6)).toEqual([
    'Error: no',
    stack[0],
    ...others,
  ]);
});

test('a long line is cut, and what lies beyond the cut counts for nothing', () => {
  const long = 'x'.repeat(400);
  expect(excerpt([long])[0]).toHaveLength(300);
  expect(excerpt([`${long} FAILED Error: no`, ...AFTER], 4)).toEqual(AFTER.slice(-4));
});

test.for([
  'not ok 3 - adds',
  '  --- FAIL: TestAdds',
  'Failure:',
  'Failures:',
  '  12) adds',
  '  12 failing',
  '==== FAILURES ====',
  '✖ adds',
  '  ✘ adds',
  'a.py::test_adds FAILED',
  'Error at line 3',
  'Exception in thread "main" java.lang.Thing: no',
  'error[E0308]: mismatched types',
  '  > ERROR in a.js',
  '    message: not the same',
  'a.c:3:1: error: no such name',
  'E   assert 1 == 2',
  'panic: no',
  '    calc_test.go:12: got 8',
  '    Difference:',
  'Expected 2',
])('%j is a failure or a cause', (line) => expect(isKept(line)).toBe(true));

test.for([
  'it printed not ok 3',
  'a ✖ in a sentence',
  'no error so far',
  "  error: 'test failed'",
  'error:',
  'the message: hello',
  'SIZE   12',
  'see calc_test.go:12: for more',
  'no Difference: at all',
])('%j is neither', (line) => expect(isKept(line)).toBe(false));
