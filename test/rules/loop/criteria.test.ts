import { expect, test } from 'vitest';
import { jointCriteria, storedAssurance } from '../../../src/loop/proof.ts';
import { criteriaRows, objectionOf, readReview, reviewCaveats } from '../../../src/loop/review.ts';
import { numbered, reviewOf } from '../../support/loops.ts';

const row = (asked, verdict, evidence = '') => ({ asked, verdict, evidence });
const read = (decision, criteria, accept = []) =>
  readReview(
    Buffer.from(JSON.stringify({ ...reviewOf(decision, 'See the table'), evidence: ['Ran it'], criteria })),
    accept,
  ).review;

test('a label stands for its criterion only at the start of a row', () => {
  const accept = numbered(12, 'criterion ');
  const { criteria } = read(
    'SHIP',
    [row('[C12]', 'met'), row('as in C1', 'met'), row('Criterion 2 ', 'met')],
    accept,
  );
  const asked = (verdict) => criteria.flatMap((it) => (it.verdict === verdict ? it.asked : []));
  expect(asked('met')).toEqual(['criterion 12', 'as in C1', 'Criterion 2']);
  expect(asked('unchecked')).toEqual([accept[0], ...accept.slice(2, 11)]);
});

test('in an objection, a verdict that cannot be read is unmet, and the others stand', () => {
  expect(read('REVISE', [row('a', 'met'), row('b', 'unchecked'), { verdict: 'partly' }]).criteria).toEqual([
    row('?', 'unmet'),
    row('b', 'unchecked'),
    row('a', 'met'),
  ]);
});

test('an objection with no feedback names what is unmet', () => {
  const criteria = [row('a', 'unmet'), row('b', 'met')];
  expect(objectionOf({ ...reviewOf('REVISE'), criteria })).toBe('Unmet: a.');
});

test('shipped work has caveats only for what the reviewer has not seen', () => {
  const shipped = { ...reviewOf('SHIP'), criteria: [row('a', 'met')] };
  expect(reviewCaveats(shipped)).toEqual([]);
  expect(
    reviewCaveats({ ...shipped, isStale: true, criteria: [row('a', 'met'), row('b', 'unchecked')] }),
  ).toEqual(['Files changed during the review, which has not seen that.', 'The reviewer did not check: b.']);
});

test('a long table ends with a count of the rest, and a short one does not', () => {
  const rowsOf = (count) => criteriaRows(numbered(count).map((asked) => row(asked, 'met')));
  const shown = rowsOf(100).length - 1;
  expect(rowsOf(100).at(-1)).toEqual(['', `and ${100 - shown} more`, '']);
  expect([rowsOf(shown).length, criteriaRows()]).toEqual([shown, []]);
});

test("several stories' criteria stand in one table, with their ids, and the doubtful ones first", () => {
  const items = [
    { id: 'A', criteria: [row('a', 'met')] },
    { id: 'B' },
    { id: 'C', criteria: [row('c', 'unchecked')] },
  ];
  expect(jointCriteria(items)).toEqual([row('C: c', 'unchecked'), row('A: a', 'met')]);
});

test('a stored result keeps its table, and that no file changed', () => {
  const stored = { proof: 'checks', shown_by: [], caveats: [], unchanged: true, criteria: [row('a', 'met')] };
  expect(storedAssurance(['npm test'], stored)).toEqual(stored);
});
