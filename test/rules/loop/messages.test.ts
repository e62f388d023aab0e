import { expect, test } from 'vitest';
import { claimInReview, isReviewUnderWay } from '../../../src/loop/claim.ts';
import { parseInvocation } from '../../../src/loop/invocation.ts';
import {
  fitMessages,
  unheardOf,
  withHeardMessage,
  withMessages,
  withoutEarlierClaim,
} from '../../../src/loop/messages.ts';
import { loopOf, numbered, PROMISE, PROVEN, REFUSED, reviewOf } from '../../support/loops.ts';

const REVIEWING = { kind: 'reviewing', sinceMs: 1 };

test.for([
  ['steer use YAML', 'use YAML'],
  ['Steer:  use --no-verify', 'use --no-verify'],
  [['please', 'steer, use', 'YAML'], 'use YAML'],
  ['steer', ''],
])('%j is a message, and all of it is text', ([parts, text]) => {
  expect(parseInvocation(parts)).toEqual({ command: 'steer', text, options: {} });
});

test.for(['steering wheel', 'make the car steer left'])('%j is a task', (task) => {
  expect(parseInvocation(task)).toMatchObject({ command: 'start', task });
});

test('a message is unheard until the agent has been given it', () => {
  const loop = withMessages(loopOf({}, { messages: ['a'], heard: 1 }), ['b', 'c']);
  expect([loop.messages, unheardOf(loop)]).toEqual([
    ['a', 'b', 'c'],
    ['b', 'c'],
  ]);
});

test('one that was typed in the conversation is heard, unless an earlier one waits', () => {
  expect(withHeardMessage(loopOf(), 'a')).toMatchObject({ messages: ['a'], heard: 1 });
  expect(unheardOf(withHeardMessage(loopOf({}, { messages: ['a'] }), 'b'))).toEqual(['a', 'b']);
});

test('a message ends a review, and leaves a refusal', () => {
  expect(withMessages(loopOf({}, { claim: REVIEWING }), ['a'])).toEqual(loopOf({}, { messages: ['a'] }));
  expect(withMessages(loopOf({}, { claim: REFUSED }), ['a']).claim).toEqual(REFUSED);
});

test('a review is under way until it has a verdict, or a cause for having none', () => {
  const claims = [
    REVIEWING,
    { ...REVIEWING, review: reviewOf('SHIP') },
    { ...REVIEWING, whyUnreviewed: 'x' },
  ];
  const loops = [...claims, REFUSED, undefined].map((claim) => loopOf({}, { claim }));
  expect(loops.map(isReviewUnderWay)).toEqual([true, false, false, false, false]);
  expect([claimInReview(loops[0]), claimInReview(undefined)]).toEqual([REVIEWING, undefined]);
});

test('a claim from before a message is withdrawn, and other work goes on as it was', () => {
  expect(withoutEarlierClaim(loopOf({ status: 'done', reason: PROMISE }, { claim: PROVEN }))).toEqual(
    loopOf({ reason: 'The user has sent a message since the claim.' }),
  );
  const working = loopOf({ reason: 'Halfway' }, { claim: REFUSED });
  expect(withoutEarlierClaim(working)).toEqual(working);
});

test('a prompt gets the newest twenty messages, in their order', () => {
  expect(fitMessages(numbered(25), 1000)).toEqual(numbered(25).slice(5));
});

test('the newest messages have the room, and each older one keeps its start', () => {
  const messages = ['a', 'b', 'c'].map((letter) => letter.repeat(1000));
  expect(fitMessages(messages, 1600).map(({ length }) => length)).toEqual([400, 600, 1000]);
});
