import { describe, expect, test } from 'vitest';
import { decide } from '../../../src/loop/decide.ts';
import {
  DOUBTFUL,
  ended,
  FAILED,
  loopOf,
  PASSED,
  PROMISE,
  PROVEN,
  RUN,
  reviewOf,
} from '../../support/loops.ts';

const CLAIM = { status: 'done', reason: PROMISE };
const BLOCKER = { status: 'blocked', blocker_reason: 'I need\nthe key.' };
const SHIP = reviewOf('SHIP');
const REVISE = reviewOf('REVISE', 'Name it better.');
const HALT = { stopReason: 'max_tokens_reached', reason: 'No tokens left.' };

/** The verdict on a run's loop that has a check. */
function stop(fields, facts = {}, more = {}) {
  const loop = loopOf(fields, { options: { verify: ['npm test'] }, run: RUN, ...more });
  return decide({ kind: 'present', loop }, { nowMs: 0, ...facts });
}

test.for([
  ['claim', { status: 'done', reason: 'OMK_RALPH_DONE' }],
  ['blocker', { status: 'blocked', blocker_reason: 'Which colour?' }],
])("a worker's %s does not stand while a message is unheard, and that uses no attempt", ([, fields]) => {
  expect(stop(fields, { checks: PASSED }, { messages: ['Blue'] })).toMatchObject({
    kind: 'continue',
    loop: {
      heard: 0,
      state: { status: 'active' },
      run: { refusedClaims: 0 },
      claim: { refusal: { kind: 'unheard' } },
    },
  });
});

test('a run that goes on drops a leftover blocker', () => {
  expect(stop({ blocker_reason: 'No key.' }).loop.state).not.toHaveProperty('blocker_reason');
});

describe('a claim', () => {
  test('is reviewed once its checks have passed', () => {
    expect(stop(CLAIM, { checks: PASSED })).toMatchObject({ kind: 'ask', about: 'review' });
  });

  test.for([
    ['the reviewer ships', true, SHIP],
    ['the run has no review', false, undefined],
  ])('stands if %s, and no summary is asked for', ([, isWanted, review]) => {
    expect(
      stop(CLAIM, { checks: PASSED, review }, { options: { verify: ['npm test'], review: isWanted } }),
    ).toMatchObject({
      kind: 'allow',
      loop: { stage: ended('task_complete'), claim: PROVEN },
    });
  });

  test('that the reviewer sends back has no failed check any more, and the review is kept', () => {
    const { kind, loop } = stop(
      CLAIM,
      { checks: PASSED, review: REVISE },
      { lastFailure: { summary: 'Old.' } },
    );
    expect([kind, loop.claim.refusal, loop.lastFailure]).toEqual([
      'continue',
      { kind: 'revise', review: REVISE },
      undefined,
    ]);
    expect(loop).toMatchObject({ review: REVISE, run: { refusedClaims: 1 } });
  });

  test('that fails its checks leaves the last review in place', () => {
    expect(stop(CLAIM, { checks: FAILED }, { review: REVISE }).loop.review).toEqual(REVISE);
  });

  test.for([
    ['Give me the key.', 'Give me the key.'],
    ['', 'Read it.'],
  ])('that the reviewer blocks with the feedback %j ends the loop over %j', ([feedback, blocker_reason]) => {
    expect(stop(CLAIM, { checks: PASSED, review: reviewOf('BLOCKED', feedback) })).toMatchObject({
      kind: 'allow',
      loop: { stage: ended('task_blocked'), state: { blocker_reason } },
    });
  });

  test.for([
    ['no reason', undefined, PASSED, 'nothing_changed'],
    ['a blank reason', ' ', PASSED, 'nothing_changed'],
    ['a failing check', undefined, FAILED, 'nothing_changed'],
    ['a doubt, which may be over an ignored file', undefined, DOUBTFUL, 'doubtful'],
    ['a reason', 'It was fixed already.', PASSED, undefined],
  ])('on an unchanged tree is judged with %s', ([, no_change_justification, checks, refusal]) => {
    const { loop } = stop({ ...CLAIM, no_change_justification }, { isUnchanged: true, checks });
    expect(loop.claim?.refusal.kind).toBe(refusal);
  });

  test('on an unchanged tree needs a reason in a loop without checks too', () => {
    expect(stop(CLAIM, { isUnchanged: true }, { options: {} }).loop.claim.refusal.kind).toBe(
      'nothing_changed',
    );
  });
});

test.for([CLAIM, BLOCKER])('no review of $status begins once the driver must halt', (fields) => {
  expect(stop(fields, { checks: PASSED, halt: HALT })).toMatchObject({
    kind: 'allow',
    loop: { stage: ended('max_tokens_reached'), state: { reason: 'No tokens left.' } },
  });
});

describe("a worker's blocker", () => {
  test('is reviewed, without the checks', () => {
    expect(stop(BLOCKER)).toMatchObject({ kind: 'ask', about: 'review' });
  });

  test.for([
    ['the reviewer confirms it', true, reviewOf('BLOCKED', 'So it is.')],
    ['the run has no review', false, undefined],
  ])("ends the loop in the worker's words if %s", ([, isWanted, review]) => {
    expect(stop(BLOCKER, { review }, { options: { review: isWanted } })).toMatchObject({
      kind: 'allow',
      loop: { stage: ended('task_blocked'), state: { ...BLOCKER, reason: 'I need the key.' } },
    });
  });

  test.for([SHIP, REVISE])('is rejected by $decision, which refuses no claim', (review) => {
    expect(stop(BLOCKER, { review })).toMatchObject({
      kind: 'continue',
      loop: {
        run: { refusedClaims: 0 },
        claim: { refusal: { kind: 'blocker_rejected', blocker: 'I need the key.', review } },
      },
    });
  });
});

describe('in a queue', () => {
  const queue = { maxAttempts: 3 };
  const proven = { queue, checks: PASSED, review: SHIP };
  const notLanded = (cause) => ({ kind: 'not_landed', cause, detail: 'See a.js.' });
  const refused = (refusedClaims) => ({ run: { ...RUN, refusedClaims } });

  test('delivery is asked for last', () => {
    expect(stop(CLAIM, proven)).toMatchObject({ kind: 'ask', about: 'delivery' });
  });

  test('delivered work is done, whatever the file says by then', () => {
    const { loop } = stop({ status: 'done' }, { ...proven, delivery: { kind: 'delivered' } });
    expect(loop).toMatchObject({ stage: ended('task_complete'), claim: PROVEN });
  });

  test('an objection refuses a claim before its checks run', () => {
    const objection = notLanded('nested');
    expect(stop(CLAIM, { queue: { ...queue, objection } }).loop.claim.refusal).toEqual(objection);
  });

  test.for([
    [1, ['secrets', 'commit', 'markers', 'nested', 'names']],
    [0, ['conflict', 'edited', 'undone', 'ignored']],
  ])('work that does not land uses %i attempts for %j', ([refusedClaims, causes]) => {
    for (const delivery of causes.map(notLanded)) {
      expect(stop(CLAIM, { ...proven, delivery })).toMatchObject({
        kind: 'continue',
        loop: { run: { refusedClaims }, claim: { refusal: delivery } },
      });
    }
  });

  test.for([{ isPortTaken: true }, { sandboxRefusal: { path: '/data', access: 'write' } }])(
    "a check that fails for the machine's fault uses no attempt: %j",
    (fault) => {
      expect(stop(CLAIM, { queue, checks: { ...FAILED, ...fault } }).loop.run.refusedClaims).toBe(0);
    },
  );

  test('the last attempt gives the item up', () => {
    const reason = 'Given up after 3 refused claims. The claim was refused: `npm test` failed (exit code 1).';
    expect(stop(CLAIM, { queue, checks: FAILED }, refused(2))).toMatchObject({
      kind: 'allow',
      loop: { stage: ended('task_blocked'), state: { reason } },
    });
  });

  test.for([
    ['while an attempt is left', { queue, checks: FAILED }, 1],
    ['over a refusal that uses no attempt', { ...proven, delivery: notLanded('conflict') }, 3],
  ])('an item is not given up %s', ([, facts, count]) => {
    expect(stop(CLAIM, facts, refused(count)).kind).toBe('continue');
  });

  test('a limit that is reached with the last attempt is the one that is named', () => {
    const { loop } = stop(
      { ...CLAIM, iteration: 3, max_iterations: 3 },
      { queue, checks: FAILED },
      refused(2),
    );
    expect(loop.stage).toEqual(ended('max_iterations_reached'));
  });
});
