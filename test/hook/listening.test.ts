import { expect, test } from 'vitest';
import { ALLOWED, blockedWith, conversation, loopWithGoal, startedLoop } from '../support/conversation.ts';
import { CONTINUE, END, sandbox } from '../support/fixtures.ts';
import { STATE } from '../support/sandbox.ts';

const said = (...texts) => texts.map((text) => `<message>\n${text}\n</message>`).join('\n');

test('what the user types stays with the task, in order, in each prompt, the status and the summary', async () => {
  const { box, chat, claimDone } = await loopWithGoal('add overloads');
  await chat.say('Change of plan: no {{task}} $& overloads');
  await box.cli(['steer', 'And docs']);
  const both = said('Change of plan: no {{task}} $& overloads', 'And docs');
  for (const stop of [chat.stop, chat.goalTurnAndStop]) {
    const { stderr } = await stop();
    expect(stderr).toContain(both);
    expect(stderr).toMatch(/add overloads.*the later word stands/s);
  }
  expect((await box.cli(['status'])).stdout).toMatch(/You said: +Change of plan.*\n +And docs\n/);
  claimDone();
  const { stderr } = await chat.goalTurnAndStop();
  expect([stderr.includes(END), stderr.includes(both)]).toEqual([true, true]);
});

test('a prompt has the messages within a bound, and a long one pushes out no earlier one', async () => {
  const { box, chat } = await startedLoop();
  for (let count = 0; count < 19; count++) await chat.say(`Word ${count}`);
  await box.cli(['steer', 'use YAML']);
  await chat.say('x'.repeat(10_000));
  const { stderr } = await chat.stop();
  expect(stderr).toMatch(/\[1 earlier .*\n<message>\nWord 1\n.*use YAML.*x{7000}/s);
  expect(stderr.length).toBeLessThan(10_000);
  expect((await box.status()).messages).toHaveLength(21);
});

test.for([
  ['at a tool call', async (box, chat) => (await box.cli(['steer', 'use YAML'])) && chat.tool('TodoList')],
  ['as a slash command', async (_, chat) => (await chat.send('Interrupt')) && chat.slash('steer use YAML')],
])('a steer that is given %s sets an earlier claim aside', async ([, steer]) => {
  const { box, chat, claimDone } = await loopWithGoal();
  claimDone();
  await steer(box, chat);
  expect(await chat.updateGoal('complete')).toEqual(blockedWith('still says "active"'));
});

test('a compaction sets no claim aside', async () => {
  const { chat, claimDone } = await loopWithGoal();
  await chat.say('use YAML');
  claimDone();
  await chat.send('PostCompact');
  expect(await chat.stop()).toEqual(blockedWith(END));
});

test('a steer is given at the next tool call, once, and not to a subagent', async () => {
  const { box, chat } = await loopWithGoal();
  await box.cli(['steer', 'use YAML']);
  await chat.subagentTurn();
  expect(await chat.bash()).toEqual(ALLOWED);
  await chat.send('SubagentStop');
  expect(await chat.tool('Grep', { pattern: 'a' })).toEqual(blockedWith(said('use YAML')));
  expect(await chat.bash()).toEqual(ALLOWED);
});

test.for([
  ['a stop', (chat) => chat.stop()],
  ['the close of the goal', (chat) => chat.updateGoal('complete')],
])('at %s, an unheard steer holds the claim', async ([, finish]) => {
  const { box, chat, claimDone } = await loopWithGoal();
  claimDone();
  await box.cli(['steer', 'use YAML']);
  expect(await finish(chat)).toEqual(blockedWith(new RegExp(`${CONTINUE}.*use YAML.*set aside`, 's')));
  expect(box.state()).toMatchObject({ status: 'active', iteration: 1 });
  claimDone();
  expect(await chat.goalTurnAndStop()).toEqual(blockedWith(END));
});

test('a steer that comes while the checks run holds the claim too', async () => {
  const { box, chat, claimDone } = await startedLoop(`fix it --verify "sh ../check" --no-baseline`);
  box.write('../check', 'touch ../checking; until [ -f ../steered ]; do sleep 0.05; done');
  claimDone();
  const stopping = chat.launch('Stop', {});
  await expect.poll(() => box.exists('../checking'), { timeout: 30_000 }).toBe(true);
  await box.cli(['steer', 'use YAML']);
  box.write('../steered', '');
  expect(await stopping.done).toEqual(blockedWith(/use YAML.*set aside/s));
});

test.for([
  ['a compaction', async (_, chat) => (await chat.send('PostCompact', { trigger: 'auto' })) && chat],
  [
    'a compaction during a pause',
    async (_, chat) => {
      await chat.send('Interrupt');
      await chat.send('PostCompact', { trigger: 'manual' });
      await chat.slash('resume');
      return chat;
    },
  ],
  [
    'a resume in another conversation',
    async (box) => {
      const other = conversation(box, 'B');
      await other.slash('resume');
      return other;
    },
  ],
])('after %s, the first tool call is given the messages again', async ([, goOn]) => {
  const { box, chat } = await loopWithGoal();
  await chat.say('use YAML');
  expect(await chat.bash()).toEqual(ALLOWED);
  expect(await (await goOn(box, chat)).bash()).toEqual(blockedWith(said('use YAML')));
});

test.for([
  ['steer use YAML', 'use YAML'],
  ['Steer: never commit with --no-verify', 'never commit with --no-verify'],
  ['resume but use YAML', 'but use YAML'],
  ['--max-iterations 9 resume, use YAML', 'use YAML'],
])('after Esc, "%s" goes on with the same loop, its checks and the message', async ([text, message]) => {
  const { box, chat } = await loopWithGoal('fix it --verify "exit 7"');
  await chat.send('Interrupt');
  await chat.slash(text);
  expect(await chat.bash()).toEqual(ALLOWED);
  expect(await box.status()).toMatchObject({
    task: 'fix it',
    verify: ['exit 7'],
    paused: false,
    messages: [message],
  });
  expect(await chat.stop()).toEqual(blockedWith(said(message)));
});

test('a steer from another conversation is passed on, and leaves the loop where it is', async () => {
  const { box, chat } = await loopWithGoal();
  const other = conversation(box, 'B');
  await other.slash('steer use YAML');
  expect(await other.stop()).toEqual(blockedWith('The agent will get this at its next tool call.'));
  expect(await chat.bash()).toEqual(blockedWith(said('use YAML')));
});

test.for(['steer use YAML', 'steer'])('with no loop, "%s" starts none', async (text) => {
  const box = sandbox();
  expect((await conversation(box).say(`/skill:omk-ralph ${text}`)).stdout).toMatch(
    /no loop here|nothing to pass on/,
  );
  expect(box.exists(STATE)).toBe(false);
});

test('the answer to a blocker stays, in its order, whichever conversation goes on', async () => {
  const { box, chat } = await loopWithGoal();
  box.write(STATE, { status: 'blocked', reason: 'Which colour?' });
  await chat.updateGoal('blocked');
  await chat.say('Blue');
  await box.cli(['steer', 'No, red']);
  await box.cli(['resume']);
  await chat.say('Dark red');
  expect(await conversation(box, 'B').stop()).toEqual(blockedWith(said('Blue', 'No, red', 'Dark red')));
});

test('talk long after a pause is not kept', async () => {
  const { box, chat } = await loopWithGoal();
  await chat.send('Interrupt');
  for (const word of 'abcdefg') await chat.say(word);
  expect((await box.status()).messages.join('')).toBe('abcde');
});

test('after a cancel no talk is kept, and a task that begins with "resume" does not bring the loop back', async () => {
  const { box, chat } = await loopWithGoal();
  await box.cli(['cancel']);
  await chat.say('What day is it?');
  expect((await chat.say('/skill:omk-ralph Resume uploads should take PDF')).stdout).toContain(
    'Nothing was changed',
  );
  expect(await box.status()).toMatchObject({ stop_reason: 'cancelled', messages: [] });
});

test('neither a /btw question nor a prompt in another conversation is a message', async () => {
  const { box, chat } = await loopWithGoal();
  await chat.say('by the way, what is a monad?');
  await chat.send('TurnStarted', { turn_id: 0, origin_kind: 'user' });
  await conversation(box, 'B').say('use YAML');
  expect((await box.status()).messages).toEqual([]);
});

test.for([
  ['Kimi', async (_, chat) => (await chat.say('/skill:omk-ralph another')).stdout],
  ['a shell', async (box) => (await box.cli(['start', 'another'])).stdout],
  [
    'a run',
    async (box) =>
      (await box.cli(['run', 'another', '--agent-command', 'true', '--max-iterations', '1'])).stdout,
  ],
])('a task from %s says that it replaces an unfinished loop', async ([, start]) => {
  const { box, chat } = await loopWithGoal();
  await chat.send('Interrupt');
  expect(await start(box, chat)).toContain('This replaces the unfinished loop "fix it"');
});
