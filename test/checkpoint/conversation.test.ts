import { expect, test } from 'vitest';
import { shell } from '../support/calculator.ts';
import { ALLOWED, blockedWith, conversation, loopWithGoal, startedLoop } from '../support/conversation.ts';
import { workIn } from '../support/files.ts';
import { END, repository, sandbox } from '../support/fixtures.ts';
import { history } from '../support/run.ts';
import { LOST, WIPE, withUsersWork } from '../support/users-work.ts';

const NAMED = `${LOST.join(', ')}. \`omk-ralph undo 1 --lost\``;

test('the agent is told of a wipe at its next stop, and end.md has the way back', async () => {
  const { box, chat, claimDone } = await startedLoop('fix it', withUsersWork());
  const before = workIn(box.project);
  await shell(box, WIPE);
  expect(await chat.stop()).toEqual(blockedWith(`since this loop began: ${LOST.join(', ')}.`));

  claimDone();
  const { stderr } = await chat.stop();

  expect([stderr.includes(END), stderr.split(NAMED).length - 1]).toEqual([true, 1]);
  await box.cli(['undo']);
  expect(workIn(box.project)).toEqual(before);
});

test('a loop that is cancelled after a wipe names it as its goal is closed', async () => {
  const { box, chat } = await loopWithGoal('fix it', withUsersWork());
  await box.cli(['cancel']);
  await shell(box, WIPE);
  expect(await chat.stop()).toEqual(blockedWith(NAMED));
});

test('files that a command has edited are in the log, in a turn that the user prompted too', async () => {
  const { box, chat } = await startedLoop();
  await chat.bash();
  box.write('by-bash', '');
  await chat.stop();
  expect([(await history(box))[0].files_changed, (await box.status()).files_changed]).toEqual([
    ['by-bash'],
    ['by-bash'],
  ]);
});

test('Esc takes a checkpoint, and what the user edits before resuming is theirs', async () => {
  const { box, chat } = await loopWithGoal();
  box.write('first', '');
  expect((await box.cli(['undo'])).code).toBe(1);
  await chat.send('Interrupt');
  box.write('mine', '');
  await chat.slash('resume');
  box.write('second', '');
  await chat.send('Interrupt');

  await box.cli(['undo']);

  expect(Object.keys(workIn(box.project))).toEqual(['mine']);
});

test('after a cancel that Kimi never hears of, what the user adds or renames is theirs', async () => {
  const { box } = await startedLoop('fix it', repository());
  box.write('agents', '');
  await box.cli(['cancel']);
  box.write('mine', '');
  box.git('mv', 'README.md', 'renamed');
  await box.cli(['undo']);
  expect(Object.keys(workIn(box.project))).toEqual(['mine', 'renamed']);
});

test('a wipe that ends a loop without a goal is told once', async () => {
  const { box, chat } = await startedLoop('fix it', withUsersWork());
  await shell(box, 'git clean -qfdx');
  expect([await chat.stop(), await chat.stop()]).toEqual([blockedWith('undo 1 --lost'), ALLOWED]);
});

test('an agent that blocks after a wipe is told before its goal closes', async () => {
  const { box, chat } = await loopWithGoal('fix it', withUsersWork());
  await shell(box, WIPE);
  box.editState({ status: 'blocked' });
  expect([await chat.updateGoal('blocked'), await chat.updateGoal('blocked')]).toEqual([
    blockedWith(NAMED),
    ALLOWED,
  ]);
});

test('`start` takes the first checkpoint, since the hook may hear of the loop only after its first turn', async () => {
  const box = withUsersWork();
  await box.cli(['start', 'fix it']);
  await shell(box, WIPE);
  expect(await conversation(box).stop()).toEqual(blockedWith(LOST.join(', ')));
});

test('undo takes back only the newest loop, and an earlier one is reached by its number', async () => {
  const { box, chat, claimDone } = await startedLoop();
  for (const name of ['first', 'second']) {
    if (name === 'second') await chat.slash('another task');
    box.write(name, '');
    claimDone();
    await chat.stop();
  }
  await box.cli(['undo']);
  expect(Object.keys(workIn(box.project))).toEqual(['first']);
  await box.cli(['undo', '1']);
  expect(workIn(box.project)).toEqual({});
});

test('a checkpoint that fails stops no conversation, and the user is told at the start', async () => {
  const box = sandbox();
  box.write(
    `${box.bin}/git`,
    '#!/bin/sh\n[ "$2" = --version ] || { echo "fatal: on fire" >&2; exit 128; }\n',
    0o755,
  );
  const chat = conversation(box);
  expect((await chat.say('/skill:omk-ralph fix it')).stdout).toMatch(/A checkpoint failed.*on fire/);
  expect(await chat.stop()).toEqual(blockedWith('Iteration 1'));
});
