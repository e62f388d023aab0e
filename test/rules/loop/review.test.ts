import { expect, test } from 'vitest';
import { decide } from '../../../src/loop/decide.ts';
import { isShipped } from '../../../src/loop/loop.ts';
import { assuranceOf } from '../../../src/loop/proof.ts';
import { criteriaRows, readReview } from '../../../src/loop/review.ts';
import { loopOf, PROMISE, reviewOf } from '../../support/loops.ts';

const read = (fields, accept) =>
  readReview(
    Buffer.from(JSON.stringify({ decision: 'SHIP', assessment: 'Fine', evidence: ['ran'], ...fields })),
    accept,
  );
const row = (asked, verdict, evidence = '') => ({ asked, verdict, evidence });

test('a verdict without a table stands, and marks nothing', () => {
  expect(read({}, ['reads v2'])).toEqual({
    review: { decision: 'SHIP', assessment: 'Fine', feedback: '', evidence: ['ran'] },
  });
});

test('an unmet criterion cannot ship', () => {
  const criteria = [row('reads', 'met'), row('writes', ' Unmet ', ['no file', 'no error'])];
  expect(read({ criteria }).review).toMatchObject({
    decision: 'REVISE',
    criteria: [row('writes', 'unmet', 'no file; no error'), row('reads', 'met')],
  });
});

test("the user's criteria are known by label or by text, and one that was passed over is unchecked", () => {
  const criteria = [
    row('C1', 'met'),
    row('C2. writes it', 'met'),
    row('logs', 'met'),
    row('3. retries', 'met'),
  ];
  const { review } = read({ criteria }, ['Reads', 'Writes', 'Is fast', 'Logs']);
  expect([review.decision, review.criteria.map(({ asked, verdict }) => `${verdict} ${asked}`)]).toEqual([
    'SHIP',
    ['unchecked Is fast', 'met Reads', 'met Writes', 'met logs', 'met 3. retries'],
  ]);
});

test('work does not ship with a mark that is none of the three', () => {
  expect(read({ criteria: [row('reads', 'partly')] }).problem).toMatch(/"criteria" must be.*"unchecked"/);
});

test('an objection counts whatever its form', () => {
  const fields = {
    decision: 'revise',
    assessment: '',
    feedback: 'It crashes',
    evidence: [],
    criteria: [row('reads', 'partly'), 'odd'],
  };
  expect(read(fields).review).toMatchObject({
    decision: 'REVISE',
    feedback: 'It crashes',
    criteria: [row('reads', 'unmet')],
  });
  expect(read({ decision: 'REVISE', assessment: ' ' }).problem).toContain('"assessment"');
});

test('a long table is cut after what is doubtful', () => {
  const criteria = [
    ...Array.from({ length: 60 }, (_, at) => row(`thing ${at}`, 'met')),
    row('last', 'unmet'),
  ];
  const rows = criteriaRows(read({ criteria }).review.criteria);
  expect([rows.length, rows[0][1], rows.at(-1)[1]]).toEqual([13, 'last', 'and 28 more']);
});

/** What a conversation's claim comes to. */
function claim(facts, fields = {}, more = {}) {
  const loop = loopOf({ status: 'done', reason: PROMISE, ...fields }, { options: { review: true }, ...more });
  return decide({ kind: 'present', loop }, { nowMs: 0, ...facts });
}

test("a conversation's claim is put to the reviewer only if that was asked for", () => {
  expect([claim({}).about, claim({}, {}, { options: {} }).kind]).toEqual(['review', 'end']);
});

test("what a reviewer remarks or did not check, and the worker's gaps, stay with the result", () => {
  const criteria = [row('Is fast', 'unchecked')];
  const { loop } = claim(
    { review: { ...reviewOf('SHIP', 'It reads it twice.'), criteria } },
    { gaps: ['Windows', 'None.'] },
  );
  expect([isShipped(loop), assuranceOf(loop)]).toMatchObject([
    true,
    {
      criteria,
      caveats: [
        'The agent says that this is missing: Windows',
        'The reviewer did not check: Is fast.',
        'The reviewer remarks: It reads it twice.',
      ],
    },
  ]);
});

test.for([
  ['the reviewer fails', { whyUnreviewed: 'No luck.' }],
  ['the budget is spent', { halt: { stopReason: 'max_tokens_reached', reason: 'No luck.' } }],
])('if %s, the claim stands as not reviewed, with what the last review wanted', ([, facts]) => {
  const { kind, loop } = claim(facts, {}, { review: reviewOf('REVISE', 'Name it.') });
  expect([kind, isShipped(loop), assuranceOf(loop).caveats]).toEqual([
    'end',
    false,
    ['Not reviewed: No luck.', 'The last review had asked for changes: Name it.'],
  ]);
});
