// What models write in a shape of their own choosing: decisions, learnings and reviews.
import { describe, expect, test } from 'vitest';
import { decisionText, newDecisions, withDecisions } from '../../../src/loop/decisions.ts';
import { readLearnings } from '../../../src/loop/learnings.ts';
import { readReview } from '../../../src/loop/review.ts';
import { loopOf, numbered, see } from '../../support/loops.ts';

describe('decisions', () => {
  const unscored = (texts) => texts.map((text) => ({ text, confidence: null }));

  test.for([
    [1, 100],
    [0.85, 85],
    [85, 85],
    [100, 100],
    [0, 0],
    ['1%', 1],
  ])('a confidence of %j is %i in 100', ([written, confidence]) => {
    const decisions = [{ choice: 'Tabs', confidence: written }];
    expect(newDecisions(loopOf({ decisions }))).toEqual([{ text: 'Tabs', confidence }]);
  });

  test.for([
    ['Use\ntabs', 'Use tabs'],
    [{ what: 'Tabs', note: '', why: 'as before', Score: 60 }, 'Tabs; as before (confidence 60)'],
    [{ choice: 'Tabs', files: ['a.js'] }, 'Tabs; files ["a.js"]'],
    [{ choice: 'Tabs', confidence: 'high' }, 'Tabs; high'],
    [{ choice: 'Tabs', confidence: { level: 'high' } }, 'Tabs; confidence {"level":"high"}'],
    [{ choice: 'Tabs', confidence: 101 }, 'Tabs; confidence 101'],
    [{ choice: 'Tabs', confidence: -1 }, 'Tabs; confidence -1'],
  ])('%j is shown as %j', ([decisions, text]) => {
    expect(newDecisions(see({ decisions }, loopOf()).loop).map(decisionText)).toEqual([text]);
  });

  test('each is new only once, and an empty one never', () => {
    const loop = loopOf(
      { decisions: ['a', 'b', null, '', {}, 'b', 'c'] },
      { decisions: unscored(['a', 'z']) },
    );
    expect(newDecisions(loop)).toEqual(unscored(['b', 'c']));
  });

  test('the record keeps those that the agent has overwritten', () => {
    const first = withDecisions(loopOf({ decisions: ['a'] }));
    expect(withDecisions(loopOf({ decisions: ['b'] }, { decisions: first.decisions })).decisions).toEqual(
      unscored(['a', 'b']),
    );
    expect(withDecisions(loopOf())).toEqual(loopOf());
  });

  test('the newest 100 are kept, and older ones do not come back as new', () => {
    const loop = withDecisions(loopOf({ decisions: numbered(102) }, { decisions: unscored(['a']) }));
    expect(loop.decisions).toEqual(unscored(numbered(102).slice(2)));
    expect(newDecisions(loop)).toEqual([]);
  });
});

describe('learnings', () => {
  const text = 'The importer reads its dates in local time, alas!!';

  test.for([
    ['Discovered', text],
    ['Discovered', [null, 7, { notes: [` ${text}\n`] }]],
    ['Avoid', { avoid: text }],
    ['Avoid', { Pitfalls: { first: text } }],
    ['Avoid', { gotchas: [text] }],
  ])('one of 50 characters is kept under %s (%#)', ([label, value]) => {
    expect(readLearnings(value)).toEqual({ kept: [{ label, text }], dropped: [] });
  });

  test('a shorter one is dropped', () => {
    expect(readLearnings({ avoid: text.slice(1) })).toEqual({ kept: [], dropped: [text.slice(1)] });
  });

  test('files come last, in one line, however short', () => {
    expect(
      readLearnings({ files: ['none.js', 'none'], discovered: text, paths: 'src/nothing' }).kept,
    ).toEqual([
      { label: 'Discovered', text },
      { label: 'Files', text: 'none.js, src/nothing' },
    ]);
  });

  test.for(['None.', 'N/A', 'na', 'nothing', '-', ''])('%j is no file', (files) => {
    expect(readLearnings({ files })).toEqual({ kept: [], dropped: [files] });
  });

  test('only the first 40 are read', () => {
    expect(readLearnings(numbered(41)).dropped).toEqual(numbered(40));
  });
});

describe('a review', () => {
  const SHIP = { decision: 'SHIP', assessment: 'Good.', feedback: '', evidence: ['ran it'] };
  const read = (fields) => readReview(Buffer.from(JSON.stringify({ ...SHIP, ...fields })));

  test.for([
    [{ decision: ' revise ' }, { decision: 'REVISE' }],
    [{ feedback: undefined, evidence: 'ran it', mood: 'fine' }, {}],
    [{ feedback: ['One.', 'Two.'] }, { feedback: 'One.\nTwo.' }],
    [{ feedback: [{ file: 'a.js', fix: 'Rename it.' }] }, { feedback: '{"file":"a.js","fix":"Rename it."}' }],
  ])('with %j is read as meant', ([fields, meant]) => {
    expect(read(fields)).toEqual({ review: { ...SHIP, ...meant } });
  });

  test('is cut to 6,000 characters a text, and ten short items of evidence', () => {
    const long = 'x'.repeat(7000);
    const { review } = read({ assessment: long, feedback: long, evidence: Array(11).fill(long) });
    expect([review.assessment, review.feedback, ...review.evidence].map((text) => text.length)).toEqual([
      6000,
      6000,
      ...Array(10).fill(300),
    ]);
  });

  test('that is invalid or cut off has its fault named', () => {
    expect(read({ decision: 1 })).toEqual({
      problem: 'line 1, column 13: "decision" must be "SHIP", "REVISE" or "BLOCKED", not 1',
    });
    expect(readReview(Buffer.from(JSON.stringify(SHIP).slice(0, -1)))).toEqual({
      problem: expect.stringContaining('a closing } is missing'),
    });
  });
});
