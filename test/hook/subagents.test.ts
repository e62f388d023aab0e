import { utimesSync } from 'node:fs';
import { expect, onTestFinished, test, vi } from 'vitest';
import {
  ALLOWED,
  blockedWith,
  conversation,
  kimiSession,
  loopWithGoal,
  startedLoop,
} from '../support/conversation.ts';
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

test('two subagents are counted, also where an earlier install tells of each by a second event', async () => {
  const { chat } = await loopWithGoal();
  for (const _ of [1, 2]) await chat.subagentTurn().then(() => chat.send('SubagentStart'));
  await chat.send('SubagentStop');
  expect(await chat.stop()).toEqual(ALLOWED);
  await chat.send('SubagentStop');
  expect(await chat.stop()).toEqual(blockedWith('Iteration 1.'));
});

const PROMPT = { type: 'turn.prompt', origin: { kind: 'system_trigger', name: 'subagent' } };
const OPEN = [PROMPT, { event: { type: 'step.begin' } }];
const ENDED = [...OPEN, { type: 'turn.ended' }, { type: 'prompt.completed' }];
const LONG_LINE = { text: 'x'.repeat(100_000) };

/** A loop in which a subagent started a minute ago, and a way to write Kimi's logs. */
async function withLogs({ isStarted = true } = {}) {
  const { box, chat } = await loopWithGoal();
  const sessionDir = kimiSession(box);
  if (isStarted) await chat.subagentTurn();
  vi.useFakeTimers({
    toFake: ['Date'],
    shouldAdvanceTime: true,
    advanceTimeDelta: 1,
    now: Date.now() + 60_000,
  });
  onTestFinished(() => vi.useRealTimers());
  const log = (agent, lines, secondsAgo = 0) => {
    const path = `${sessionDir}/agents/${agent}/wire.jsonl`;
    box.write(path, lines.map((line) => `${JSON.stringify(line)}\n`).join(''));
    const atS = Date.now() / 1000 - secondsAgo;
    utimesSync(path, atS, atS);
  };
  log('main', OPEN);
  return { box, chat, log };
}

test.for([
  ['has ended', ENDED],
  ['has ended, long before the end of the file', [...ENDED, LONG_LINE]],
])('a stop is answered when no event has come, but the log says that the subagent %s', async ([, lines]) => {
  const { chat, log } = await withLogs();
  log('agent-0', lines);
  expect(await chat.stop()).toEqual(blockedWith('Iteration 1.'));
});

test.for([
  ['was woken by its own command', [...ENDED, { type: 'turn.prompt' }]],
  ['has written much in its turn', [...ENDED, ...OPEN, LONG_LINE]],
  ['has a long history before its turn', [LONG_LINE, LONG_LINE, LONG_LINE, ...OPEN]],
  ['has quoted the end of a turn', [...OPEN, { text: '{"type":"turn.ended"}' }]],
])('a stop is left alone when none is counted, but a subagent %s', async ([, lines]) => {
  const { chat, log } = await withLogs();
  await chat.send('SubagentStop');
  log('agent-0', ENDED);
  log('agent-1', lines);
  expect(await chat.stop()).toEqual(ALLOWED);
});

test.for([
  ['is being answered', [{ type: 'turn.prompt', origin: { kind: 'user' } }]],
  ['was never asked', [{ type: 'metadata' }]],
])("the log of a /btw question that %s is no subagent's", async ([, lines]) => {
  const { chat, log } = await withLogs();
  log('agent-0', ENDED);
  log('agent-1', lines);
  expect(await chat.stop()).toEqual(blockedWith('Iteration 1.'));
});

test('a log that was written before the hook heard of its subagent counts', async () => {
  const { chat, log } = await withLogs({ isStarted: false });
  log('agent-0', OPEN, 1);
  await chat.subagentTurn();
  log('agent-1', ENDED);
  expect(await chat.stop()).toEqual(ALLOWED);
});

test('a log that an earlier Kimi broke off silences no stop', async () => {
  const { chat, log } = await withLogs();
  log('agent-0', OPEN, 600);
  log('agent-1', ENDED);
  expect(await chat.stop()).toEqual(blockedWith('Iteration 1.'));
});

test('where a log is not understood, the count decides', async () => {
  const { chat, log } = await withLogs();
  log('agent-0', [{ ...PROMPT, type: 'something.new' }]);
  expect(await chat.stop()).toEqual(ALLOWED);
  await chat.send('SubagentStop');
  expect(await chat.stop()).toEqual(blockedWith('Iteration 1.'));
});

test.for([
  ['has just ended', false, ENDED, 0],
  ['is silent in its turn', false, OPEN, 30],
  ['ended unannounced a while ago', true, ENDED, 30],
])('an abort when the subagent %s pauses the loop: %s', async ([, pauses, lines, secondsAgo]) => {
  const { box, chat, log } = await withLogs();
  log('agent-0', lines, secondsAgo);
  await chat.send('StopFailure');
  expect((await box.status()).paused).toBe(pauses);
});

test('a goal turn forgets a subagent that ended unannounced, so Esc during the next one pauses the loop', async () => {
  const { box, chat, log } = await withLogs();
  log('agent-0', ENDED, 30);
  await chat.goalTurn();
  await chat.subagentTurn();
  log('agent-1', OPEN);
  await Promise.all([chat.send('Interrupt'), chat.send('Interrupt')]);
  expect((await box.status()).paused).toBe(true);
});

test("a background subagent's start that is heard after another's end is not forgotten", async () => {
  const { chat } = await loopWithGoal();
  await startInBackground(chat);
  await chat.send('TaskStarted', { kind: 'agent', detached: true });
  await chat.send('SubagentStop');
  await chat.subagentTurn();
  expect(await chat.goalTurnAndStop()).toEqual(ALLOWED);
});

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
  await askAside(chat);
  expect(await chat.stop()).toEqual(ALLOWED);
  expect(await chat.stop()).toEqual(blockedWith('Iteration 2.'));
});

async function askAside(chat) {
  await chat.say('what is a goal?');
  await chat.send('TurnStarted', { origin_kind: 'user', turn_id: 0 });
}

test("Esc on a /btw question, also in the loop's first turn, leaves the loop running", async () => {
  const { chat } = await loopWithGoal();
  await askAside(chat);
  await chat.send('Interrupt');
  expect(await chat.stop()).toEqual(blockedWith('Iteration 1.'));
});

test('Esc on a /btw question that has outlasted a stop pauses the loop only until the next goal turn', async () => {
  const { chat } = await loopWithGoal();
  await askAside(chat);
  await chat.stop();
  await chat.send('Interrupt');
  expect(await chat.goalTurnAndStop()).toEqual(blockedWith(CONTINUE));
});

test("a prompt of the user's that follows another is no /btw question", async () => {
  const box = sandbox();
  const chat = conversation(box);
  await chat.say('/skill:omk-ralph fix it');
  await chat.createGoal();
  for (const turn_id of [0, 1]) await chat.send('TurnStarted', { origin_kind: 'user', turn_id });
  expect(await chat.stop()).toEqual(blockedWith('Iteration 1.'));
  await askAside(chat);
  expect(await chat.stop()).toEqual(ALLOWED);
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

test("a subagent's failure that overtakes its start does not silence later stops", async () => {
  const { box, chat } = await loopWithGoal();
  const holdUp = `require('fs').writeFileSync('../begun', ''); while (!require('fs').existsSync('../go'));`;
  box.write('../hold-up.cjs', holdUp);
  const start = chat.subagentTurn({ env: { NODE_OPTIONS: `--require ${box.root}/hold-up.cjs` } });
  await until(() => box.exists('../begun'));
  await chat.send('StopFailure');
  box.write('../go', '');
  await start;
  expect(await chat.goalTurnAndStop()).toEqual(blockedWith(CONTINUE));
});
