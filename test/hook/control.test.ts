import { rmSync, utimesSync } from 'node:fs';
import { subDays } from 'date-fns';
import { expect, test } from 'vitest';
import { ALLOWED, blockedWith, conversation, loopWithGoal, startedLoop } from '../support/conversation.ts';
import { CONTINUE, records, repository, sandbox } from '../support/fixtures.ts';
import { STATE, until } from '../support/sandbox.ts';

const BY_A_SKILL = { workflow: 'ralph', status: 'active', task: 'fix it' };

test('another conversation is left alone, and cannot start a task or open a goal over the loop', async () => {
  const { box } = await startedLoop();
  const before = box.read(STATE);
  const other = conversation(box, 'B');
  expect([await other.stop(), await other.bash()]).toEqual([ALLOWED, ALLOWED]);
  expect(await other.createGoal()).toEqual(blockedWith('does not belong to this conversation'));
  expect((await other.say('/skill:omk-ralph mine')).stdout).toMatch(/omk-ralph cancel.*omk-ralph resume/);
  expect(box.read(STATE)).toBe(before);
});

test.for([
  ['stops', (chat) => chat.stop()],
  ['calls a goal tool', (chat) => chat.createGoal()],
])('a file without an owner goes to the first conversation that %s', async ([, act]) => {
  const box = sandbox();
  box.write(STATE, BY_A_SKILL);
  await act(conversation(box, 'B'));
  expect(await conversation(box, 'A').stop()).toEqual(ALLOWED);
  expect(await conversation(box, 'B').stop()).toEqual(blockedWith(CONTINUE));
});

test('a week-old active file is left alone; status says how to resume, and that works', async () => {
  const box = sandbox();
  const chat = conversation(box);
  box.write(STATE, BY_A_SKILL);
  utimesSync(box.path(STATE), new Date(), subDays(new Date(), 7));
  expect(await chat.stop()).toEqual(ALLOWED);
  expect((await box.cli(['status'])).stdout).toMatch(/fix it.*over 24 hours ago.*omk-ralph resume/s);
  await box.cli(['resume']);
  expect(await chat.stop()).toEqual(blockedWith(CONTINUE));
});

test('a file that came with the repository is left alone', async () => {
  const box = repository();
  box.write(STATE, BY_A_SKILL);
  box.git('add', '.');
  expect(await conversation(box).stop()).toEqual(ALLOWED);
  expect(box.state()).toEqual(BY_A_SKILL);
});

test('without a goal too, a hand edit to blocked stops every write until the turn is over', async () => {
  const { box, chat } = await startedLoop();
  box.editState({ status: 'blocked', reason: 'wrong branch' });
  expect(await chat.tool('Write', { path: STATE })).toEqual(blockedWith('wrong branch'));
  expect(await chat.tool('Skill', { skill: 'omk-ralph', args: 'again' })).toEqual(blockedWith('stopped'));
  expect([await chat.stop(), await chat.bash()]).toEqual([ALLOWED, ALLOWED]);
});

test('editing back to active lets the halted agent go on', async () => {
  const { box, chat } = await loopWithGoal();
  box.editState({ status: 'blocked' });
  expect((await chat.bash()).code).toBe(2);
  box.editState({ status: 'active' });
  expect(await chat.bash()).toEqual(ALLOWED);
  expect(await chat.stop()).toEqual(blockedWith(CONTINUE));
});

test('a write that was under way does not undo a cancel', async () => {
  const { box, chat } = await loopWithGoal();
  await chat.tool('Bash', { command: `make && update ${STATE}` });
  await chat.bash();
  await box.cli(['cancel']);
  box.write(STATE, BY_A_SKILL);
  expect(await chat.stop()).toEqual(blockedWith('Cancelled by the user'));
  expect(box.state()).toMatchObject({ status: 'blocked', stop_reason: 'cancelled' });
});

test.for([
  ['Interrupt', {}],
  ['StopFailure', { error_message: '429' }],
  ['SessionEnd', {}],
  ['SessionStart', { source: 'resume' }],
])('%s pauses the loop, so a question is just a question, until /goal resume', async ([event, fields]) => {
  const { box, chat } = await loopWithGoal();
  await chat.send(event, fields);
  const before = box.read(STATE);
  await chat.say('what day is it?');
  expect([await chat.bash(), await chat.stop()]).toEqual([ALLOWED, ALLOWED]);
  expect(box.read(STATE)).toBe(before);
  expect(box.exists(`${box.ralphHome}/live`)).toBe(false);

  await chat.say('Resume the active goal.');
  expect(await chat.stop()).toEqual(blockedWith('Iteration 1.'));
});

test("a turn that ends at Kimi's step cap does not pause a loop whose goal goes on", async () => {
  const { box, chat } = await loopWithGoal();
  await chat.send('StopFailure', { error_message: 'Turn exceeded maxSteps=100.' });
  expect((await box.status()).paused).toBe(false);
});

test('a loop whose Kimi was killed is paused, and a new task may replace it', async () => {
  const box = sandbox();
  const kimi = box.start('sleep', ['60']);
  await conversation(box, 'A', { args: ['--kimi-pid', String(kimi.child.pid)] }).slash('first');
  expect((await box.status()).paused).toBe(false);
  kimi.child.kill('SIGKILL');
  await kimi.done;
  expect((await box.status()).notices).toEqual([
    expect.stringContaining('its Kimi has exited'),
    expect.stringContaining('/skill:omk-ralph resume'),
  ]);

  const next = conversation(box, 'B');
  await next.send('SessionStart');
  expect(box.exists(`${box.ralphHome}/live`)).toBe(false);
  await next.slash('second');
  expect(box.state().task).toBe('second');
});

test('resume after a limit grants the same allowance again, each time', async () => {
  const { box, chat } = await startedLoop('fix it --max-iterations 2');
  for (const limit of [4, 6]) {
    while ((await chat.stop()).code === 2);
    await chat.slash('resume');
    expect(await chat.stop()).toEqual(blockedWith('The user has resumed'));
    expect(box.state()).toMatchObject({ status: 'active', iteration: limit - 2, max_iterations: limit });
  }
});

test('a write that was under way does not bring back a deleted loop', async () => {
  const { box, chat } = await loopWithGoal();
  await chat.tool('Write', { path: STATE });
  rmSync(box.path(STATE));
  await until(() => records(box).includes('cancelled'));
  box.write(STATE, BY_A_SKILL);
  expect(await chat.stop()).toEqual(blockedWith('its goal must close now'));
  expect(box.state().stop_reason).toBe('cancelled');
});

async function blockedLoop() {
  const loop = await loopWithGoal('fix it --verify "exit 7"');
  loop.box.editState({ status: 'blocked', reason: 'I need the key' });
  await loop.chat.updateGoal('blocked');
  await loop.chat.say('The key is in .env. Keep going.');
  return loop;
}

test.for([
  ['calls the skill again', (_box, chat) => chat.tool('Skill', { skill: 'omk-ralph', args: 'fix it' })],
  [
    'writes the task with its options',
    (box) => box.write(STATE, { status: 'active', task: 'fix it --verify "exit 7"' }),
  ],
])('after a blocker is answered, an agent that %s keeps the checks', async ([, goOn]) => {
  const { box, chat, claimDone } = await blockedLoop();
  await goOn(box, chat);
  expect(await chat.updateGoal('active')).toEqual(ALLOWED);
  claimDone();
  expect(await chat.stop()).toEqual(blockedWith('exit code 7'));
});

test('after a blocker is answered, other ways of going on are pointed to the state file', async () => {
  const { box, chat } = await blockedLoop();
  const skill = () => chat.tool('Skill', { skill: 'omk-ralph', args: 'keep going' });
  expect(await chat.updateGoal('active')).toEqual(blockedWith('set `status` to "active"'));
  expect(await skill()).toEqual(blockedWith('set `status` to "active"'));
  expect((await chat.say('/skill:omk-ralph status of the key')).stdout).toContain('Nothing was changed');
  expect(box.state()).toMatchObject({ status: 'blocked', task: 'fix it' });

  await chat.say('Forget that; do something else.');
  await skill();
  expect(await skill()).toEqual(ALLOWED);
  expect(box.state().task).toBe('keep going');
});

test('a message that waits during a pause is in the briefing on resume', async () => {
  const { box, chat } = await startedLoop();
  await chat.send('Interrupt');
  await box.cli(['steer', 'use tabs']);
  await chat.slash('resume');
  expect(await chat.stop()).toEqual(blockedWith(/has resumed.*use tabs/s));
});
