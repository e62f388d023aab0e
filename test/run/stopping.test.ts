import { rmSync } from 'node:fs';
import { expect, test } from 'vitest';
import { startedLoop } from '../support/conversation.ts';
import { EDITS, FINISHES, HANGS, reports, runnable } from '../support/run.ts';

const STOP = '.omk/state/STOP';
const ending = async (box, done) => [(await done).code, box.state().stop_reason];

test('the limit counts work phases, holds against the agent, and resume grants it again', async () => {
  const { box, run, calls } = runnable({
    work: [`${EDITS}; ${reports({ status: 'active', iteration: 0, max_iterations: -1 })}`],
  });
  expect(await ending(box, run('--max-iterations', '2'))).toEqual([4, 'max_iterations_reached']);
  expect(calls()).toHaveLength(2);
  await box.cli(['run', '--resume']);
  expect([calls().length, box.state().iteration]).toEqual([4, 4]);
});

test('the time limit cuts a work phase short', async () => {
  const { box, run } = runnable({ work: ['sleep 300'] });
  expect(await ending(box, run('--max-time', '1s'))).toEqual([4, 'max_time_reached']);
});

test('three failures in a row end the run, and a good phase starts the count again', async () => {
  const fails = () => ({ kind: 'failed', cause: 'out of cheese' });
  const { box, run, calls, prompt } = runnable({ work: [fails, fails, EDITS, fails] });
  expect(await ending(box, run())).toEqual([4, 'max_consecutive_failures_reached']);
  expect(calls()).toHaveLength(6);
  expect(prompt('work', 2)).toContain('out of cheese');
  expect(box.state().reason).toContain('out of cheese');
});

test('the STOP file ends the run after the current phase, and is used up', async () => {
  const { box, run, calls } = runnable({ work: [`touch ${STOP}; sleep 0.3; ${EDITS}`, FINISHES] });
  expect(await ending(box, run())).toEqual([3, 'stop_file_detected']);
  expect([calls(), box.exists('work.txt'), box.exists(STOP), box.state().iteration]).toEqual([
    ['work'],
    true,
    false,
    1,
  ]);
  expect((await box.cli(['run', '--resume'])).code).toBe(0);
});

test('a STOP file that is there at the start lets no agent begin', async () => {
  const { box, run, calls } = runnable({ work: [FINISHES] });
  box.write(STOP, '');
  expect([...(await ending(box, run())), calls(), box.state().iteration]).toEqual([
    3,
    'stop_file_detected',
    [],
    0,
  ]);
});

test('deleting the state ends the run, and nothing comes back', async () => {
  const { box, run, untilHanging } = runnable({ work: [HANGS] });
  const done = run();
  await untilHanging();
  rmSync(box.path('.omk'), { recursive: true });
  expect([(await done).code, box.exists('.omk')]).toEqual([3, false]);
});

test('an agent that keeps writing "active" does not outlast a cancel', async () => {
  const { box, run, untilHanging } = runnable({
    work: [`touch ../hanging; while true; do ${reports({ status: 'active' })}; sleep 0.2; done`],
  });
  const done = run();
  await untilHanging();
  await box.cli(['cancel']);
  expect(await ending(box, done)).toEqual([3, 'cancelled']);
});

test("a run takes over a conversation's loop only once that is paused", async () => {
  const { box, agent } = runnable({ work: [FINISHES] });
  const { chat } = await startedLoop('fix it --verify true', box);
  const resume = () => box.cli(['run', '--resume', ...agent]);
  expect(await resume()).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('conversation is working'),
  });
  await chat.send('Interrupt');
  expect([(await resume()).code, (await box.status()).verified]).toEqual([0, true]);
});
