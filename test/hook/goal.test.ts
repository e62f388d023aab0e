import { rmSync } from 'node:fs';
import { expect, test } from 'vitest';
import { ALLOWED, blockedWith, conversation, loopWithGoal, startedLoop } from '../support/conversation.ts';
import { CONTINUE, END, sandbox } from '../support/fixtures.ts';
import { STATE } from '../support/sandbox.ts';

const CLOSE = 'its goal must close now';
const goalFails = (chat, message) =>
  chat.send('PostToolUseFailure', { tool_name: 'CreateGoal', tool_call_id: 'call', error: { message } });

test('continue.md asks for a goal and its budget only until they are there', async () => {
  const { chat } = await startedLoop('fix it --max-iterations 10');
  expect(await chat.stop()).toEqual(blockedWith(/call CreateGoal.*SetGoalBudget with value 14/));
  await chat.createGoal();
  await chat.tool('SetGoalBudget', { value: 14, unit: 'turns' });
  expect((await chat.goalTurnAndStop()).stderr).not.toMatch(/CreateGoal|SetGoalBudget/);
});

test('raising the limit of a running loop raises the budget too', async () => {
  const { box, chat } = await loopWithGoal('fix it --max-iterations 2');
  await chat.tool('SetGoalBudget', { value: 7, unit: 'turns' });
  await box.cli(['resume', '--max-iterations', '20']);
  expect(await chat.stop()).toEqual(blockedWith('SetGoalBudget with value 25'));
});

test('the goal cannot be closed while the loop is active, and insisting uses up the limit', async () => {
  const { box, chat } = await loopWithGoal('fix it --max-iterations 1');
  expect(await chat.updateGoal('blocked')).toEqual(blockedWith('still says "active"'));
  expect(box.state().iteration).toBe(0);
  expect(await chat.updateGoal('complete')).toEqual(blockedWith(CONTINUE));
  expect(await chat.updateGoal('complete')).toEqual(blockedWith('limit of 1 iteration'));
  expect(await chat.updateGoal('blocked')).toEqual(ALLOWED);
});

test('where no stop is left in the turn, complete is refused once with end.md, and then let through', async () => {
  const { box, chat, claimDone } = await loopWithGoal();
  await chat.stop();
  claimDone();
  expect(await chat.updateGoal('complete')).toEqual(blockedWith(new RegExp(`^${END}.*with no text`, 's')));
  expect(await chat.updateGoal('complete')).toEqual(ALLOWED);
  expect([await chat.stop(), await chat.bash()]).toEqual([ALLOWED, ALLOWED]);
  expect(box.exists(`${box.ralphHome}/live`)).toBe(false);
});

test('where a stop is still to come, a proven complete is no error, and that stop brings end.md once', async () => {
  const { box, chat, claimDone } = await loopWithGoal('fix it --verify "test -f fixed"');
  claimDone();
  expect(await chat.updateGoal('complete')).toEqual(blockedWith('a check failed'));
  box.write('fixed', '');
  claimDone();
  expect(await chat.updateGoal('complete')).toEqual(ALLOWED);
  expect(await chat.stop()).toEqual(
    blockedWith(new RegExp(`^${END}.*tests show the work.*Do not repeat`, 's')),
  );
  expect(await chat.stop()).toEqual(ALLOWED);
});

test.for([
  ['done', 'complete'],
  ['blocked', 'blocked'],
])(
  "in a goal's turn, kimi -p would lose the final message of %s, so it is asked for with the close",
  async ([status, close]) => {
    const box = sandbox();
    const chat = conversation(box);
    await chat.say('/skill:omk-ralph fix it');
    await chat.createGoal();
    await chat.goalTurn();
    box.editState({ status, reason: 'OMK_RALPH_DONE' });
    expect(await chat.updateGoal(close)).toEqual(blockedWith(/in the same reply|In one reply/));
    expect(await chat.updateGoal(close)).toEqual(ALLOWED);
  },
);

test.for([
  ['is done', (_box, claimDone) => claimDone()],
  ['is cancelled', (box) => box.cli(['cancel'])],
  ['is deleted', (box) => rmSync(box.path(STATE))],
  ['is taken over', (box) => conversation(box, 'B').slash('resume')],
])(
  'when the loop %s, the stop gets two lines asking to close the goal, and writes are refused',
  async ([how, endLoop]) => {
    const { box, chat, claimDone } = await loopWithGoal();
    await endLoop(box, claimDone);
    if (how === 'is done') await chat.stop();

    const { code, stderr } = await chat.goalTurnAndStop();
    expect([code, stderr.trim().split('\n')]).toEqual([
      2,
      [expect.stringContaining(CLOSE), expect.stringContaining('UpdateGoal')],
    ]);
    expect(await chat.tool('Write', { path: 'a' })).toEqual(blockedWith(CLOSE));
    expect(await chat.tool('Read', { path: 'a' })).toEqual(ALLOWED);
    expect(await chat.updateGoal('blocked')).toEqual(ALLOWED);
    expect(await chat.stop()).toEqual(ALLOWED);
  },
);

test("the request to close ends at the user's next prompt", async () => {
  const { box, chat } = await loopWithGoal();
  await box.cli(['cancel']);
  await chat.say('never mind; add a test');
  expect([await chat.bash(), await chat.stop()]).toEqual([ALLOWED, ALLOWED]);
});

test('a goal turn with no counted stop still uses an iteration, and meets the limit as it starts', async () => {
  const { box, chat } = await loopWithGoal('fix it --max-iterations 2');
  await chat.stop();
  await chat.goalTurn();
  expect(box.state().iteration).toBe(1);
  await chat.goalTurn();
  expect(box.state().iteration).toBe(2);
  await chat.goalTurn();
  expect(box.state()).toMatchObject({ iteration: 2, stop_reason: 'max_iterations_reached' });
});

test("a turn's start never ends a loop whose claim is waiting to be judged", async () => {
  const { chat, claimDone } = await loopWithGoal('fix it --max-iterations 1');
  await chat.stop();
  await chat.goalTurn();
  claimDone();
  expect(await chat.goalTurnAndStop()).toEqual(blockedWith(END));
});

test("a CreateGoal that failed over the user's goal makes nothing ours", async () => {
  const { box, chat } = await loopWithGoal();
  await goalFails(chat, 'A goal already exists; use replace to start a new one');
  expect(await chat.createGoal({ replace: true })).toEqual(blockedWith("could replace a goal of the user's"));
  expect(await chat.stop()).toEqual(blockedWith('Do not close or replace it'));
  await box.cli(['cancel']);
  expect(await chat.goalTurnAndStop()).toEqual(ALLOWED);
});

test("the user's goal is not gated while a loop runs beside it", async () => {
  const { chat } = await startedLoop();
  await chat.say('my own goal');
  await chat.goalTurn();
  expect(await chat.updateGoal('complete')).toEqual(ALLOWED);
  expect(await chat.stop()).toEqual(blockedWith('First call CreateGoal'));
});

test('a goal that the user may have set and interrupted is not replaced', async () => {
  const chat = conversation(sandbox());
  await chat.say('my own goal');
  await chat.send('Interrupt');
  await chat.slash('fix it');
  expect(await chat.createGoal({ replace: true })).toEqual(blockedWith('without `replace`'));
  expect(await chat.createGoal()).toEqual(ALLOWED);
});

test('a CreateGoal that failed over our own blocked goal leaves it ours to replace', async () => {
  const { box, chat } = await loopWithGoal();
  box.editState({ status: 'blocked' });
  await chat.updateGoal('blocked');
  await chat.slash('another task');
  await chat.createGoal();
  await goalFails(chat, 'A goal already exists');
  expect(await chat.stop()).toEqual(blockedWith('`replace: true`'));
  expect(await chat.createGoal({ replace: true })).toEqual(ALLOWED);
});

test('the agent cannot slip the gate by replacing our goal with another', async () => {
  const { chat } = await loopWithGoal();
  expect(await chat.createGoal({ objective: 'say hi', replace: true })).toEqual(
    blockedWith('cannot be replaced'),
  );
});

test('a goal that only mentions the state file, with no loop, is left alone', async () => {
  const chat = conversation(sandbox());
  await chat.createGoal({ objective: 'document ralph-state.json' });
  expect([await chat.bash(), await chat.stop(), await chat.goalTurnAndStop()]).toEqual([
    ALLOWED,
    ALLOWED,
    ALLOWED,
  ]);
});

test.for([
  ['first', ['PermissionResult', 'PostToolUseFailure']],
  ['last', ['PostToolUseFailure', 'PermissionResult']],
])('a declined goal is not asked for again when the decision arrives %s', async ([, events]) => {
  const { chat } = await loopWithGoal();
  for (const event of events)
    await chat.send(event, { tool_name: 'CreateGoal', tool_call_id: 'call', decision: 'cancelled' });
  expect((await chat.stop()).stderr).not.toContain('CreateGoal');
  await chat.slash('resume');
  expect(await chat.stop()).toEqual(blockedWith('CreateGoal'));
});

test("a goal in the agent's own words is refused, with the right objective", async () => {
  const { chat } = await startedLoop();
  expect(await chat.createGoal({ objective: 'Fix it' })).toEqual(blockedWith('must name the state file'));
});

test("the agent's own start does not let it replace a goal that the user set in that turn", async () => {
  const chat = conversation(sandbox());
  await chat.say('port it end to end');
  await chat.tool('Skill', { skill: 'omk-ralph', args: 'port it' });
  expect(await chat.createGoal({ replace: true })).toEqual(blockedWith('without `replace`'));
});

test('an agent that keeps trying to close the goal within one turn is stagnant', async () => {
  const { box, chat, claimDone } = await loopWithGoal('fix it --max-stagnant-iterations 2');
  for (const _try of [1, 2, 3]) {
    claimDone({ reason: 'no promise' });
    await chat.updateGoal('complete');
  }
  expect(box.state().stop_reason).toBe('max_stagnant_iterations_reached');
});

test.for([
  ['confirms', CONTINUE],
  ['says nothing', ''],
])(
  'after an interrupted prompt that may have been a /goal, the agent is asked whose goal is resumed, and %s',
  async ([, firstLine]) => {
    const { chat } = await loopWithGoal();
    await chat.send('Interrupt');
    await chat.say('write my docs');
    await chat.send('Interrupt');
    expect((await chat.say('Resume the active goal.')).stdout).toContain(
      'If the goal that the user has resumed names',
    );
    if (firstLine) await chat.updateGoal('active');
    expect((await chat.goalTurnAndStop()).stderr.split('\n')[0]).toBe(firstLine);
  },
);

test('after a limit, a resumed goal gets its new budget first', async () => {
  const { chat } = await loopWithGoal('fix it --max-iterations 1');
  await chat.tool('SetGoalBudget', { value: 6, unit: 'turns' });
  await chat.stop();
  await chat.goalTurnAndStop();
  await chat.updateGoal('blocked');
  await chat.slash('resume');
  expect(await chat.updateGoal('active')).toEqual(blockedWith('SetGoalBudget with value 8'));
  await chat.tool('SetGoalBudget', { value: 8, unit: 'turns' });
  expect(await chat.updateGoal('active')).toEqual(ALLOWED);
});
