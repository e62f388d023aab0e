import { appendFileSync, mkdirSync } from 'node:fs';
import { expect, onTestFinished, test, vi } from 'vitest';
import { ALLOWED, blockedWith, kimiSession, loopWithGoal } from '../support/conversation.ts';
import { CONTINUE } from '../support/fixtures.ts';

const MINUTE_MS = 60_000;

/** A loop whose agent has just left a command running, with Kimi's files of it. */
async function withCommand(text = 'fix it --max-stagnant-iterations 1') {
  const { box, chat } = await loopWithGoal(text);
  await chat.stop();
  await chat.goalTurn();
  const sessionDir = kimiSession(box);
  const setStatus = (status) => {
    const type = status === 'running' ? 'task.started' : 'task.terminated';
    mkdirSync(`${sessionDir}/agents/main`, { recursive: true });
    appendFileSync(
      `${sessionDir}/agents/main/wire.jsonl`,
      `${JSON.stringify({ type, info: { taskId: 'bash-1', status } })}\n`,
    );
  };
  const start = async () => {
    await chat.bash();
    setStatus('running');
    await chat.send('TaskStarted', {
      task_id: 'bash-1',
      kind: 'process',
      description: 'the build',
      detached: true,
    });
  };
  await start();
  vi.useFakeTimers({ toFake: ['Date'], shouldAdvanceTime: true, advanceTimeDelta: 1 });
  onTestFinished(() => vi.useRealTimers());
  /** Stops. If the hook holds that stop, `meanwhile` happens. */
  const stop = async (meanwhile = () => vi.setSystemTime(Date.now() + 9 * MINUTE_MS)) => {
    box.write(`${box.ralphHome}/footers/A`, '');
    let wasHeld = false;
    const watch = setInterval(() => {
      if (wasHeld || !box.read(`${box.ralphHome}/footers/A`).includes('waiting for: the build')) return;
      wasHeld = true;
      meanwhile();
    }, 10);
    return { answer: await chat.stop().finally(() => clearInterval(watch)), wasHeld };
  };
  return { box, chat, start, stop, finish: () => setStatus('completed') };
}

test('a stop is held until the background command ends, and is not stagnant', async () => {
  const { stop, finish } = await withCommand();
  expect(await stop(finish)).toEqual({ wasHeld: true, answer: blockedWith(CONTINUE) });
});

test('a server that never ends, and writes its log, keeps an idle loop alive for half an hour', async () => {
  const { box, chat, stop } = await withCommand();
  const firstWait = () => vi.setSystemTime(Date.now() + MINUTE_MS);
  expect(await stop(firstWait)).toEqual({ wasHeld: true, answer: blockedWith('If it is a server') });
  for (const _ of [1, 2, 3]) {
    await chat.goalTurn();
    expect(await stop()).toEqual({ wasHeld: true, answer: ALLOWED });
  }
  expect(box.state().iteration).toBe(1);

  await chat.goalTurn();
  box.write('server.log', 'first');
  expect(await stop()).toEqual({ wasHeld: false, answer: blockedWith(CONTINUE) });
  await chat.goalTurn();
  box.write('server.log', 'second');
  expect((await stop()).wasHeld).toBe(false);
  expect(box.state().stop_reason).toBe('max_stagnant_iterations_reached');
});

test('an agent that works beside its server is not held up', async () => {
  const { box, chat, stop } = await withCommand();
  await chat.bash();
  box.write('work.txt', 'more');
  expect(await stop()).toEqual({ wasHeld: false, answer: blockedWith(CONTINUE) });
});

test("an agent that only reads its server's growing log is waiting, and the log is no progress", async () => {
  const { box, chat, stop } = await withCommand();
  const server = setInterval(() => box.write('server.log', String(Math.random())), 50);
  onTestFinished(() => clearInterval(server));
  await chat.bash();
  const firstWait = () => vi.setSystemTime(Date.now() + MINUTE_MS);
  expect(await stop(firstWait)).toEqual({ wasHeld: true, answer: blockedWith('If it is a server') });
  for (let turn = 0; turn < 4; turn++) {
    await chat.goalTurn();
    await chat.bash();
    await stop();
  }
  expect(box.state()).toMatchObject({ stop_reason: 'max_stagnant_iterations_reached', iteration: 1 });
});

test('starting one short command after another ends as stagnant', async () => {
  const { box, chat, start, stop, finish } = await withCommand();
  let waits = 0;
  while ((await stop(finish)).wasHeld && waits++ < 20) {
    await chat.goalTurn();
    await start();
  }
  expect([waits, box.state().stop_reason]).toEqual([10, 'max_stagnant_iterations_reached']);
});

test.for([
  ['a hand edit', (box) => box.editState({ status: 'blocked' }), 'its goal must close now'],
  ['the time limit', () => vi.setSystemTime(Date.now() + 50_000), 'Stopped at the time limit'],
])('%s ends the wait', async ([, act, text]) => {
  const { box, stop } = await withCommand('fix it --max-time 50s');
  expect(await stop(() => act(box))).toEqual({ wasHeld: true, answer: blockedWith(text) });
});
