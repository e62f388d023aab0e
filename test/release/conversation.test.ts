import { expect, test } from 'vitest';
import { ALLOWED, blockedWith, conversation } from '../support/conversation.ts';
import { CONTINUE, END } from '../support/fixtures.ts';
import { STATE } from '../support/sandbox.ts';
import { HOUR_MS, KIMI_IS_OPEN, released } from './released.ts';

const TERMS = {
  task: 'Read v2 files',
  verify: ['test -f importer.txt'],
  protect: ['spec'],
  accept: ['v1 still opens'],
  max_iterations: 4,
};

test('a live loop goes on in its conversation, and is done only when its checks and protections hold', async () => {
  const { box, chat, claimDone, json } = released('conversation-live', KIMI_IS_OPEN);
  expect(await box.status()).toMatchObject({
    ...TERMS,
    status: 'active',
    iteration: 1,
    owner: 'A',
    paused: false,
  });
  expect(await conversation(box, 'B').stop()).toEqual(ALLOWED);

  claimDone();
  expect(await chat.goalTurnAndStop()).toEqual(
    blockedWith(/^(?=.*Iteration 2 of 4)(?=.*Keep the public API)(?=.*exit code 1)/s),
  );

  box.write('importer.txt', 'v2\n');
  box.write('spec', 'Another format\n');
  claimDone();
  const refusal = await chat.goalTurnAndStop();
  expect(refusal).toEqual(blockedWith('spec (changed)'));
  expect(refusal.stderr).toContain('Keep the public API');

  box.git('checkout', 'spec');
  claimDone();
  const ending = await chat.goalTurnAndStop();
  expect(ending).toEqual(blockedWith(END));
  expect(ending.stderr).toContain('UpdateGoal');
  expect(await box.status()).toMatchObject({ status: 'done', verified: true, iteration: 3 });
  expect((await json('log')).map(({ outcome }) => outcome)).toEqual([
    'check_failed',
    'check_failed',
    'check_failed',
    'task_complete',
  ]);
});

test('a live loop stops at its limit, which the state file cannot raise', async () => {
  const { box, chat } = released('conversation-live', KIMI_IS_OPEN);
  box.editState({ iteration: 4, max_iterations: 99 });
  expect(await chat.goalTurnAndStop()).toEqual(blockedWith('UpdateGoal'));
  expect(await box.status()).toMatchObject({ stop_reason: 'max_iterations_reached', max_iterations: 4 });
});

test("a live loop's time limit counts from its start", async () => {
  const { box, chat } = released('conversation-live', { ...KIMI_IS_OPEN, ageMs: 9 * HOUR_MS });
  await chat.stop();
  expect(await box.status()).toMatchObject({ status: 'blocked', stop_reason: 'max_time_reached' });
});

test('a loop whose Kimi exited a year ago is paused, and another conversation can resume it', async () => {
  const { box } = released('conversation-live', { ageMs: 365 * 24 * HOUR_MS });
  expect(await box.status()).toMatchObject({ status: 'active', paused: true });
  const other = conversation(box, 'B');
  await other.slash('resume');
  expect(await other.stop()).toEqual(blockedWith('Read v2 files'));
  expect(await box.status()).toMatchObject({
    ...TERMS,
    status: 'active',
    iteration: 1,
    owner: 'B',
    paused: false,
  });
});

test('a finished loop stays verified, asks for no second summary, and notices a later change', async () => {
  const { box, chat } = released('conversation-verified', KIMI_IS_OPEN);
  expect(await chat.stop()).toEqual(ALLOWED);
  expect(await box.status()).toMatchObject({
    ...TERMS,
    status: 'done',
    stop_reason: 'task_complete',
    verified: true,
    tree_changed: false,
  });
  box.write('importer.txt', 'v3\n');
  expect(await box.status()).toMatchObject({ verified: true, tree_changed: true });
});

test('a loop from `start` goes to the first conversation that stops, with its checks and limit', async () => {
  const { chat, claimDone } = released('conversation-awaited');
  claimDone();
  expect(await chat.stop()).toEqual(blockedWith(/^(?=.*Iteration 1 of 5)(?=.*test -f importer\.txt)/s));
});

test('a loop from `start` is left alone after 24 hours', async () => {
  const { chat } = released('conversation-awaited', { ageMs: 25 * HOUR_MS });
  expect(await chat.stop()).toEqual(ALLOWED);
});

test('a turn that asked for the status does no work, gets its answer, and uses no iteration', async () => {
  const { chat } = released('turn-status', KIMI_IS_OPEN);
  expect((await chat.bash()).code).toBe(2);
  const answer = await chat.stop();
  expect(answer).toEqual(blockedWith('Read v2 files'));
  expect(answer.stderr).not.toContain(CONTINUE);
  expect(await chat.goalTurnAndStop()).toEqual(blockedWith('Iteration 2 of 4'));
});

test('a turn that resumed the loop is briefed at its stop, and uses no iteration', async () => {
  const { box, chat } = released('turn-resume', KIMI_IS_OPEN);
  expect(await chat.stop()).toEqual(blockedWith('Read v2 files'));
  expect(await box.status()).toMatchObject({ ...TERMS, status: 'active', iteration: 1, paused: false });
});

test('a write of the state file that was let through does not undo a cancel', async () => {
  const { box, chat } = released('turn-write', KIMI_IS_OPEN);
  const written = { ...box.state(), reason: 'Still at it' };
  await box.cli(['cancel']);
  box.write(STATE, written);
  expect(await chat.stop()).toEqual(blockedWith('UpdateGoal'));
  expect(await box.status()).toMatchObject({ status: 'blocked', stop_reason: 'cancelled' });
});
