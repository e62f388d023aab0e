import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { blockedWith, loopWithGoal, startedLoop } from '../support/conversation.ts';
import { CONTINUE, END, repository, sandbox } from '../support/fixtures.ts';

const WARNING = 'No progress was seen';

test('an unlimited loop in which nothing changes is warned, then blocked as stagnant, and resume starts afresh', async () => {
  const { box, chat } = await loopWithGoal('fix it', repository());
  await chat.stop();
  const warned = [];
  for (let turn = 1; turn < 6; turn++) {
    box.editState({ reason: `still thinking ${turn}` });
    warned.push((await chat.goalTurnAndStop()).stderr.includes(WARNING));
  }
  expect(warned).toEqual([false, false, false, true, true]);
  expect(await chat.goalTurnAndStop()).toEqual(blockedWith('Stopped after 6 iterations without progress'));
  expect(box.state().stop_reason).toBe('max_stagnant_iterations_reached');

  await box.cli(['resume']);
  expect(await chat.goalTurnAndStop()).toEqual(blockedWith(CONTINUE));
});

test('outside git, with no git installed, a changed file is progress', async () => {
  const box = sandbox();
  box.env.PATH = '';
  const { chat } = await loopWithGoal('fix it --max-stagnant-iterations 2', box);
  await chat.stop();
  expect(await chat.goalTurnAndStop()).toEqual(blockedWith(WARNING));
  box.write('src/a.js', 'new');
  const { stderr } = await chat.goalTurnAndStop();
  expect([stderr.includes(CONTINUE), stderr.includes(WARNING)]).toEqual([true, false]);
});

test.for([
  ['', [false, false, true]],
  ['--progress-scope src', [true, true, true]],
])('new evidence is progress only without a scope, and old evidence never: %j', async ([flags, expected]) => {
  const { box, chat } = await loopWithGoal(`fix it --max-stagnant-iterations 3 ${flags}`, repository());
  await chat.stop();
  const stagnant = [];
  for (const item of ['a', 'b', 'a']) {
    box.editState({ evidence: [item] });
    stagnant.push((await chat.goalTurnAndStop()).stderr.includes(' progress'));
  }
  expect(stagnant).toEqual(expected);
});

test('turns that the user prompted are never stagnant, and 0 turns the count off', async () => {
  const prompted = await startedLoop('fix it --max-stagnant-iterations 1');
  const off = await loopWithGoal('fix it --max-stagnant-iterations 0');
  for (let turn = 0; turn < 3; turn++) {
    await prompted.chat.say('go on');
    expect(await prompted.chat.stop()).toEqual(blockedWith(CONTINUE));
    expect(await off.chat.goalTurnAndStop()).toEqual(blockedWith(CONTINUE));
  }
});

test('the agent is told how much time is left', async () => {
  const { chat } = await startedLoop('fix it --max-time 1h30m');
  expect(await chat.stop()).toEqual(blockedWith(/in about 8\d minutes/));
});

test.for([
  ['a stop', (chat) => chat.stop()],
  ['the start of a turn', (chat) => chat.goalTurn()],
  ['a command', (chat) => chat.bash()],
])('the time limit ends the loop at %s', async ([, act]) => {
  const { box, chat } = await loopWithGoal('fix it');
  await chat.stop();
  await box.cli(['resume', '--max-time', '0.1s']);
  await sleep(100);
  await act(chat);
  expect(box.state()).toMatchObject({
    stop_reason: 'max_time_reached',
    reason: 'Stopped at the time limit of 0.1s.',
  });
});

test('a finish is judged before the time limit', async () => {
  const { chat, claimDone } = await startedLoop('fix it --max-time 0.01s');
  claimDone();
  expect(await chat.stop()).toEqual(blockedWith(END));
});
