import { expect, test } from 'vitest';
import { ALLOWED, blockedWith, conversation, loopWithGoal, startedLoop } from '../support/conversation.ts';
import { CONTINUE, sandbox } from '../support/fixtures.ts';
import { until } from '../support/sandbox.ts';

async function startInBackground(chat) {
  await chat.subagentTurn();
  await chat.send('TaskStarted', { kind: 'agent', detached: true });
}

test('no stop is answered or counted until the last subagent is back', async () => {
  const { chat } = await loopWithGoal();
  await Promise.all([chat.subagentTurn(), chat.subagentTurn()]);
  for (const _subagent of [1, 2]) {
    expect(await chat.stop()).toEqual(ALLOWED);
    await chat.send('SubagentStop');
  }
  expect(await chat.stop()).toEqual(blockedWith('Iteration 1.'));
});

test.for([
  ['turn turn'],
  ['start start'],
  ['turn start turn start'],
  ['start turn turn start'],
  ['start start turn turn'],
])('whichever rules are installed, "%s" is two subagents', async ([events]) => {
  const { chat } = await loopWithGoal();
  for (const event of events.split(' '))
    await (event === 'turn' ? chat.subagentTurn() : chat.send('SubagentStart'));
  await chat.send('SubagentStop');
  expect(await chat.stop()).toEqual(ALLOWED);
  await chat.send('SubagentStop');
  expect(await chat.stop()).toEqual(blockedWith('Iteration 1.'));
});

test.for([
  ['without a prompt', undefined],
  ['with its prompt', 'Your previous response was too brief. Please provide more.'],
])("an older Kimi's request for a longer reply, %s, is no second subagent", async ([, prompt]) => {
  const { chat } = await loopWithGoal();
  await chat.subagentTurn();
  await chat.subagentTurn({ turn_id: 1, prompt });
  await chat.send('SubagentStop');
  expect(await chat.stop()).toEqual(blockedWith('Iteration 1.'));
});

test('a subagent that is resumed is counted, alone or beside another', async () => {
  const { chat } = await loopWithGoal();
  await chat.subagentTurn({ turn_id: 1, prompt: undefined });
  await chat.subagentTurn({ turn_id: 1 });
  await chat.send('SubagentStop');
  expect(await chat.stop()).toEqual(ALLOWED);
});

test('a foreground subagent that ends unannounced is forgotten at the next goal turn', async () => {
  const { chat } = await loopWithGoal();
  await chat.subagentTurn();
  expect(await chat.stop()).toEqual(ALLOWED);
  expect(await chat.goalTurnAndStop()).toEqual(blockedWith('Iteration 2.'));
});

test.for(['failed before completing its final summary: reason=max_tokens', 'ended without a final message.'])(
  'a background subagent whose turn %s is counted out',
  async (reason) => {
    const { chat } = await startedLoop();
    await startInBackground(chat);
    const body = `research failed. Reason: Subagent turn ${reason}`;
    await chat.send('Notification', { source_id: 'agent-1', notification_type: 'task.failed', body });
    expect(await chat.stop()).toEqual(blockedWith('Iteration 1.'));
  },
);

test.for(['StopFailure', 'Interrupt'])(
  "a foreground subagent's %s leaves the loop running",
  async (event) => {
    const { chat } = await startedLoop();
    await chat.subagentTurn();
    await chat.send(event);
    expect(await chat.stop()).toEqual(blockedWith(CONTINUE));
  },
);

test('Esc during a foreground subagent interrupts both agents, and pauses the loop', async () => {
  const { box, chat } = await loopWithGoal();
  await chat.subagentTurn();
  await Promise.all([chat.send('Interrupt'), chat.send('Interrupt')]);
  expect((await box.status()).paused).toBe(true);
});

test("Esc beside a background subagent pauses the loop, and that subagent's stop is still left alone", async () => {
  const { box, chat } = await loopWithGoal();
  await startInBackground(chat);
  await chat.send('Interrupt');
  expect(await chat.stop()).toEqual(ALLOWED);
  await chat.send('SubagentStop');
  expect((await box.status()).paused).toBe(true);

  await chat.say('Resume the active goal.');
  expect(await chat.stop()).toEqual(blockedWith('Iteration 1.'));
});

test('a question after Esc beside a background subagent is just a question', async () => {
  const { box, chat } = await loopWithGoal();
  await startInBackground(chat);
  await chat.send('Interrupt');
  await chat.say('what day is it?');
  expect((await box.status()).paused).toBe(true);
  await chat.say('Resume the active goal.');
  expect(await chat.stop()).toEqual(ALLOWED);
});

test.for([
  ['after', ['StopFailure', 'Notification']],
  ['before', ['Notification', 'StopFailure']],
])(
  "a background subagent's failure, announced %s its abort, leaves a loop without a goal running",
  async ([, events]) => {
    const { chat } = await startedLoop();
    await startInBackground(chat);
    for (const event of events)
      await chat.send(event, { source_id: 'agent-1', notification_type: 'task.failed' });
    expect(await chat.stop()).toEqual(blockedWith(CONTINUE));
  },
);

test('a background subagent that is cancelled unannounced costs one stop, and no iteration is lost', async () => {
  const { chat } = await loopWithGoal();
  await startInBackground(chat);
  await chat.send('Interrupt');
  expect(await chat.stop()).toEqual(ALLOWED);
  expect(await chat.goalTurnAndStop()).toEqual(blockedWith('Iteration 2.'));
});

test('the gate and the limit hold while a subagent never comes back', async () => {
  const { box, chat } = await loopWithGoal('fix it --max-iterations 1');
  await startInBackground(chat);
  expect((await chat.updateGoal('complete')).code).toBe(2);
  await chat.goalTurnAndStop();
  await chat.goalTurnAndStop();
  expect(box.state().stop_reason).toBe('max_iterations_reached');
  const refusal = await chat.bash();
  expect(refusal).toEqual(blockedWith('Change nothing more'));
  expect(refusal.stderr).toContain('Unless you are a subagent');
});

test('a subagent starts no loop', async () => {
  const box = sandbox();
  const chat = conversation(box);
  await chat.subagentTurn();
  await chat.tool('Skill', { skill: 'omk-ralph', args: 'my part' });
  expect(box.exists('.omk')).toBe(false);
});

test('the answer to a /btw question is left alone', async () => {
  const { chat } = await loopWithGoal();
  await chat.stop();
  await chat.goalTurn();
  await chat.say('what is a goal?');
  await chat.send('TurnStarted', { origin_kind: 'user', turn_id: 0 });
  expect(await chat.stop()).toEqual(ALLOWED);
  expect(await chat.stop()).toEqual(blockedWith('Iteration 2.'));
});

test('waiting for a subagent is not stagnation, and a claim that no stop can judge does not lift the limit', async () => {
  const { box, chat, claimDone } = await loopWithGoal(
    'fix it --max-iterations 4 --max-stagnant-iterations 1',
  );
  await startInBackground(chat);
  for (const _turn of [1, 2, 3]) await chat.goalTurn();
  expect(box.state()).toMatchObject({ status: 'active', iteration: 3 });
  claimDone();
  for (const _turn of [4, 5]) await chat.goalTurn();
  expect(box.state().stop_reason).toBe('max_iterations_reached');
});

/** Fires a turn's start, and holds its hook back until `overtake` is over. */
async function overtaken({ box, chat }, origin_name, overtake) {
  const holdUp = `require('fs').writeFileSync('../begun', ''); while (!require('fs').existsSync('../go'));`;
  box.write('../hold-up.cjs', holdUp);
  const start = chat.send(
    'TurnStarted',
    { origin_kind: 'system_trigger', origin_name, turn_id: 0 },
    { env: { NODE_OPTIONS: `--require ${box.root}/hold-up.cjs` } },
  );
  await until(() => box.exists('../begun'));
  await overtake();
  box.write('../go', '');
  await start;
}

test("a subagent's failure that overtakes its start does not silence later stops", async () => {
  const loop = await loopWithGoal();
  await overtaken(loop, 'subagent', () => loop.chat.send('StopFailure'));
  await loop.chat.send('TaskStarted', { kind: 'agent', detached: true });
  expect(await loop.chat.goalTurnAndStop()).toEqual(blockedWith(CONTINUE));
});

test('a subagent whose start overtakes that of its goal turn is not forgotten', async () => {
  const loop = await loopWithGoal();
  await overtaken(loop, 'goal_continuation', () => loop.chat.subagentTurn());
  expect(await loop.chat.stop()).toEqual(ALLOWED);
});
