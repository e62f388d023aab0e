import { expect, test } from 'vitest';
import { hasStartNote, isShipped, isUnfinished, withStartNotes } from '../../../src/loop/loop.ts';
import { resultText } from '../../../src/loop/proof.ts';
import { endedLoop, loopOf, reviewOf, see, stateOf } from '../../support/loops.ts';

// What the state's `reason` says at a loop's start, and after a hand edit.

const NOTES = [
  'Before any change, `npm test` fails in adds, subtracts, multiplies and divides.',
  'It is slow.',
];
const NOTED = { baseline: { kind: 'taken', notes: NOTES } };
const BY_HAND = 'Stopped in the state file with no new reason, as by a hand edit.';
const reasonAfter = (file, record) => see(file, record).loop.state.reason;

test('the start notes fill an empty reason, and are known there until the agent writes its own', () => {
  const loop = withStartNotes(loopOf({}, NOTED));
  expect(loop.state.reason).toBe(NOTES.join(' '));
  expect([loop, loopOf({ reason: 'Halfway' }, NOTED), loopOf()].map(hasStartNote)).toEqual([
    true,
    false,
    false,
  ]);
});

test.for([
  ['has a reason', loopOf({ reason: 'Halfway' }, NOTED)],
  ['has ended', endedLoop('cancelled', {}, NOTED)],
  ['has no notes', loopOf({ next_step: 'Read' })],
])('a loop that %s is left as it is', ([, loop]) => expect(withStartNotes(loop)).toBe(loop));

test("a hand edit to blocked says so, and keeps the agent's last reason but not our start notes", () => {
  const blocked = (record) => reasonAfter({ ...record.state, status: 'blocked' }, record);
  const records = [loopOf(), withStartNotes(loopOf({}, NOTED)), loopOf({ reason: 'Halfway' })];
  expect(records.map(blocked)).toEqual([BY_HAND, BY_HAND, `${BY_HAND} Before that: Halfway`]);
});

test.for([
  ['a new reason in the whole file', stateOf({ status: 'blocked', reason: 'No key' }), 'No key'],
  ['the old reason, written afresh by an agent', { status: 'blocked', reason: 'Halfway' }, 'Halfway'],
  ['a blocker', stateOf({ status: 'blocked', reason: 'Halfway', blocker_reason: 'No key' }), 'Halfway'],
  ['an emptied reason', stateOf({ status: 'blocked' }), BY_HAND],
])('a stop with %s has its own words', ([, file, reason]) => {
  expect(reasonAfter(file, loopOf({ reason: 'Halfway' }))).toBe(reason);
});

test('a loop is unfinished unless it is done or cancelled', () => {
  const ends = ['task_blocked', 'max_time_reached', 'task_complete', 'cancelled'].map((it) => endedLoop(it));
  expect([loopOf(), ...ends].map(isUnfinished)).toEqual([true, true, true, false, false]);
});

test('only finished work counts as reviewed, and only with a SHIP', () => {
  const review = reviewOf('SHIP');
  expect([loopOf({}, { review }), endedLoop('cancelled', {}, { review })].map(isShipped)).toEqual([
    false,
    false,
  ]);
  expect(
    [review, reviewOf('REVISE')].map((it) => resultText(endedLoop('task_complete', {}, { review: it }))),
  ).toEqual(["only the agent's word; reviewed", expect.stringMatching(/; unreviewed$/)]);
});
