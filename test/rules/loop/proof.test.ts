import { expect, test } from 'vitest';
import { refusalText } from '../../../src/loop/claim.ts';
import { uncheckedNotes } from '../../../src/loop/loop.ts';
import {
  assuranceOf,
  failedCheckOf,
  failureLines,
  idsByResult,
  jointAssurance,
  proofSentences,
  resultLines,
} from '../../../src/loop/proof.ts';
import {
  DOUBTFUL,
  FAILED,
  loopOf,
  numbered,
  PROVEN,
  RECEIPT,
  REFUSED,
  reviewOf,
} from '../../support/loops.ts';

const LOST = expect.stringMatching(/^This loop's checks and time limit are gone.*`resume --verify`/);
const UNTRUSTED = expect.stringMatching(/you have not allowed them: `make`, `tsc`\. `omk-ralph trust`/);
const CHANGED = { proof: 'checks_changed', caveats: ['A test was changed.'] };

test.for([
  ['no claim', {}, { proof: 'evidence', shown_by: null, caveats: [] }],
  ['a refused claim', { claim: REFUSED }, { proof: 'evidence', shown_by: null, caveats: [] }],
  [
    'a receipt that names only its commands',
    { claim: PROVEN },
    { proof: 'checks', shown_by: [], caveats: [] },
  ],
  [
    'a receipt with caveats, and lost terms',
    { claim: { kind: 'proven', receipt: { ...RECEIPT, ...CHANGED } }, hasLostTerms: true },
    { proof: 'checks_changed', shown_by: [], caveats: ['A test was changed.', LOST] },
  ],
])('a result rests on what has passed: %s', ([, more, assurance]) => {
  expect(assuranceOf(loopOf({}, more))).toEqual(assurance);
});

const ITEMS = {
  checked: { id: 'US-1', checks: ['npm test'] },
  changed: { id: 'US-2', checks: ['npm test'], ...CHANGED },
  shown: { id: 'US-4', checks: ['npm test'], shown_by: ['taxes'] },
  unchecked: { id: 'US-3', checks: [] },
};

test.for([
  [[], 'evidence', []],
  [['checked'], 'checks', []],
  [['checked', 'changed'], 'checks_changed', ['US-2: A test was changed.']],
  [['checked', 'changed', 'unchecked'], 'evidence', ['US-2: A test was changed.']],
])("the items %j have their weakest proof, %s, and each one's caveats", ([names, proof, caveats]) => {
  expect(jointAssurance(names.map((name) => ITEMS[name]))).toMatchObject({ proof, caveats });
});

test.for([
  [['unchecked'], null],
  [['shown', 'shown'], ['taxes']],
  [['shown', 'checked'], []],
  [['shown', 'unchecked'], []],
])('the items %j are shown by %j', ([names, shownBy]) => {
  expect(jointAssurance(names.map((name) => ITEMS[name])).shown_by).toEqual(shownBy);
});

test('items are listed by their results', () => {
  expect(
    resultLines(idsByResult([ITEMS.shown, ITEMS.checked, ITEMS.unchecked, { ...ITEMS.shown, id: 'US-5' }])),
  ).toEqual([
    'Tests show the work: US-4, US-5',
    'Nothing broke, but no test shows the work: US-1',
    "Only the agent's word: US-3",
  ]);
});

const SHOWN = 'Failing without the work, and passing with it: a, b.';

test.for([
  [{ shown_by: ['a', 'b'] }, ['Tests show the work.', SHOWN]],
  [{ shown_by: ['a', 'b'], caveats: ['Old.'] }, ['Tests show the work (with caveats).', SHOWN, 'Old.']],
  [{}, ['Nothing broke, but no test shows the work.']],
  [{ unchanged: true }, ['Nothing broke, but no file changed.']],
  [CHANGED, ['Changed checks passed, and no test shows the work.', 'A test was changed.']],
  [{ proof: 'evidence', shown_by: null }, ["Only the agent's word."]],
])('the result %j is said as %j', ([fields, sentences]) => {
  expect(proofSentences({ proof: 'checks', shown_by: [], caveats: [], ...fields })).toEqual(sentences);
});

test.for([
  [{ untrusted: ['make', 'tsc'] }, [UNTRUSTED]],
  [{ untrusted: ['make', 'tsc'], hasLostTerms: true }, [LOST, UNTRUSTED]],
  [{ untrusted: ['make', 'tsc'], options: { verify: ['npm test'] } }, []],
])("the settings' untrusted checks are named, unless the loop has its own: %j", ([more, notes]) => {
  expect(uncheckedNotes(loopOf({}, more))).toEqual(notes);
});

test.for([
  [{ kind: 'nothing_changed' }, 'The claim was refused: nothing had changed, and no reason was given.'],
  [DOUBTFUL, 'The claim was refused as doubtful. Fewer tests ran. One is skipped.'],
  [
    { kind: 'protected_changed', changes: numbered(4) },
    'The claim was refused: protected files differ: 1, 2, 3 and 1 more.',
  ],
  [
    { ...FAILED, tests: numbered(7) },
    'The claim was refused: `npm test` failed (exit code 1): 1, 2, 3, 4, 5 and 2 more.',
  ],
  [
    { kind: 'revise', review: reviewOf('REVISE', 'Rename\nit.') },
    'The reviewer asked for changes: Rename it.',
  ],
  [{ kind: 'revise', review: reviewOf('REVISE') }, 'The reviewer asked for changes: Read it.'],
  [
    { kind: 'blocker_rejected', review: reviewOf('REVISE', 'Look.') },
    'The reviewer rejected the blocker: Look.',
  ],
  [{ kind: 'blocker_rejected', review: reviewOf('SHIP') }, 'The reviewer rejected the blocker: Read it.'],
  [
    { kind: 'not_landed', cause: 'markers', detail: 'a.js\nb.js' },
    'The work could not be committed (conflict markers): a.js b.js',
  ],
])('a refusal (%#) says why in one line', ([refusal, text]) => {
  expect(refusalText(refusal)).toBe(text);
});

const OUTPUT = { output_tail: '1 failing', log: 'logs/1.log' };

test.for([
  [
    { ...FAILED, tests: ['adds'], isOld: true },
    {
      summary: '`npm test` failed (exit code 1), only in tests that failed before the work: adds.',
      tests: ['adds'],
      only_old_failures: true,
      ...OUTPUT,
    },
  ],
  [{ ...DOUBTFUL, failure: FAILED }, OUTPUT],
  [DOUBTFUL, { output_tail: '', log: null }],
])('a failed or doubted check (%#) is reported with its tests and output', ([refusal, fields]) => {
  const doubt = { summary: 'Fewer tests ran. One is skipped.', tests: [], only_old_failures: false };
  expect(failedCheckOf(refusal)).toEqual({ ...doubt, ...fields });
});

test('a failure is shown with the tests that its summary lacks, its last lines of output, and its log', () => {
  const output_tail = `zero\none\ntwo\nthree\n \n${'x'.repeat(300)}\n`;
  expect(
    failureLines({ summary: 'Failed: adds.', tests: ['adds', 'sorts'], output_tail, log: 'a.log' }, 2),
  ).toEqual([
    'Failed: adds.',
    'Also failing: sorts',
    '| three',
    `| ${'x'.repeat(199)}…`,
    'Full output: a.log',
  ]);
});

test('a failure with nothing to add is shown as its summary', () => {
  expect(failureLines({ summary: 'Failed: adds.', tests: ['adds'], output_tail: '', log: null }, 2)).toEqual([
    'Failed: adds.',
  ]);
});
