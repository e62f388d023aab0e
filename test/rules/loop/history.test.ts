import { expect, test } from 'vitest';
import { endingOf, isFailure, iterationEvent } from '../../../src/loop/history.ts';
import { inWords } from '../../../src/loop/plain-words.ts';
import {
  DOUBTFUL,
  endedLoop,
  FAILED,
  loopOf,
  numbered,
  PROMISE,
  PROVEN,
  REFUSED,
  spentOf,
} from '../../support/loops.ts';

const ACTIVITY = { tools: { Edit: 2 }, files: ['a.js'], durationMs: 12.6 };
const eventOf = (loop, activity = {}) => iterationEvent(loop, 'hook', { ...ACTIVITY, ...activity });

test('an iteration that goes on is recorded with null for what is unknown', () => {
  expect(eventOf(loopOf({ iteration: 3, reason: 'Half\nway.' }))).toEqual({
    type: 'iteration',
    loop: 'loop-1',
    driver: 'hook',
    iteration: 3,
    outcome: 'continued',
    failure_class: null,
    reason: 'Half way.',
    duration_ms: 13,
    tools: { Edit: 2 },
    usage: null,
    cost: null,
    files_changed: ['a.js'],
    files_changed_count: 1,
    conversation_id: null,
    prompt: null,
  });
});

test('an entry holds its conversation, prompt, tokens and new decisions, and the first 100 files', () => {
  const loop = loopOf({ decisions: ['Tabs'] }, { options: { prices: { kimi: { input: 2, output: 1 } } } });
  expect(
    eventOf(loop, { conversation: 'c', prompt: 'p.md', spent: spentOf(1e6), files: numbered(101) }),
  ).toMatchObject({
    conversation_id: 'c',
    prompt: 'p.md',
    usage: { input: 1e6, cached: 0, output: 0 },
    cost: 2,
    decisions: [{ text: 'Tabs', confidence: null }],
    files_changed: numbered(100),
    files_changed_count: 101,
  });
});

test.for([
  ['claim_refused', { kind: 'promise_missing' }],
  ['claim_refused', { kind: 'nothing_changed' }],
  ['claim_refused', DOUBTFUL],
  ['check_failed', { kind: 'protected_changed' }],
  ['check_failed', FAILED, 'test_failure'],
  ['revise', { kind: 'revise' }],
  ['not_landed', { kind: 'not_landed' }],
  ['blocker_rejected', { kind: 'blocker_rejected' }],
])('a refusal (%#) has the outcome %s, which is a failure', ([outcome, refusal, failure_class = null]) => {
  const event = eventOf(loopOf({}, { claim: { kind: 'refused', refusal } }));
  expect(event).toMatchObject({ outcome, failure_class });
  expect(isFailure(event)).toBe(true);
});

test('the outcome of a last iteration is its stop reason, unless its claim was refused', () => {
  expect(eventOf(endedLoop('max_time_reached')).outcome).toBe('max_time_reached');
  expect(eventOf(endedLoop('max_time_reached', {}, { claim: REFUSED }))).toMatchObject({
    outcome: 'check_failed',
    failure: { log: 'logs/1.log' },
    ending: { stop_reason: 'max_time_reached' },
  });
});

test.for(['continued', 'task_complete', 'cancelled', 'stop_file_detected', 'interrupted'])(
  '%s is no failure',
  (outcome) => {
    expect(isFailure({ outcome })).toBe(false);
  },
);

test('a finish is recorded with its summary, its proof and its newest five items of evidence', () => {
  const fields = { reason: `Fixed. ${PROMISE}`, evidence: [...numbered(6), 'ran\nit'] };
  expect(endingOf(endedLoop('task_complete', fields, { task: 'fix it\nwell', claim: PROVEN }))).toEqual({
    task: 'fix it',
    stop_reason: 'task_complete',
    text: 'Fixed.',
    checks: ['npm test'],
    evidence: ['3', '4', '5', '6', 'ran it'],
    andon: false,
    reviewed: false,
    proof: 'checks',
    shown_by: [],
    caveats: [],
  });
});

test('any other end is recorded with what is needed, the cord and the last failure', () => {
  const failure = { summary: 'It failed.' };
  const fields = { reason: 'Stuck.', blocker_reason: 'No key.', andon: true };
  expect(endingOf(endedLoop('task_blocked', fields, { lastFailure: failure }))).toEqual({
    task: 'fix it',
    stop_reason: 'task_blocked',
    text: 'No key.',
    checks: [],
    evidence: [],
    andon: true,
    failure,
  });
});

test.for([
  ['task_complete', 'done'],
  ['max_stagnant_iterations_reached', 'no progress'],
  ['type_error', 'type error'],
  ['from_a_later_release', 'from_a_later_release'],
])('people are shown %s as %j', ([code, words]) => {
  expect(inWords(code)).toBe(words);
});
