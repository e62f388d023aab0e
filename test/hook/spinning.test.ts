import { expect, test } from 'vitest';
import { delayOfRefusal } from '../../src/hook/spinning.ts';
import { ALLOWED, blockedWith, loopWithGoal } from '../support/conversation.ts';
import { repository } from '../support/fixtures.ts';

/** The refusals among `count` calls, by their number. */
async function refusals(count, call) {
  const found = {};
  for (let at = 1; at <= count; at++) {
    const { stderr } = await call(at);
    if (stderr) found[at] = stderr;
  }
  return found;
}

test('an agent that spins is told, then the loop stops, and its tools are refused', async () => {
  const box = repository();
  box.write('.gitignore', '*.log');
  const { chat } = await loopWithGoal('fix it --max-iterations 2', box);
  const call = (at) => {
    box.write('test.log', `${at}`);
    box.git('commit', '-qm', 'Nothing', '--allow-empty');
    return at % 2 ? chat.bash('true') : chat.tool('TodoList', {});
  };
  expect(await refusals(22, call)).toEqual({
    14: expect.stringContaining('repeated the same few tool calls'),
    22: expect.stringContaining('UpdateGoal with status "blocked"'),
  });
  expect(await box.status()).toMatchObject({
    stop_reason: 'max_stagnant_iterations_reached',
    reason: 'Stopped, as the agent repeated the same few tool calls, and no file changed.',
  });
  expect(await chat.tool('Read', { path: 'a' })).toEqual(blockedWith('has stopped'));
  expect(await chat.updateGoal('blocked')).toEqual(ALLOWED);
  expect(await chat.tool('Skill', { skill: 'omk-ralph', args: 'fix it' })).toEqual(
    blockedWith('has been stopped'),
  );
});

test('after a cancel, an agent may read a little longer, and no more', async () => {
  const { box, chat } = await loopWithGoal();
  await box.cli(['cancel']);
  expect(Object.keys(await refusals(21, () => chat.tool('Read', { path: 'a' })))).toEqual(['21']);
});

test.for([
  ['changes a file each time', '', (box, at) => box.write('work', `${at}`)],
  ['has no limit on stagnation', '--max-stagnant-iterations 0', () => {}],
])('an agent that repeats a command and %s is left alone', async ([, flags, act]) => {
  const { box, chat } = await loopWithGoal(`fix it ${flags}`);
  expect(await refusals(24, (at) => act(box, at) ?? chat.bash())).toEqual({});
});

test('a model that goes on calling refused tools is answered ever later, within the deadline', () => {
  const tx = { nowMs: 0, observation: { kind: 'absent' } };
  const context = { tx, deadlineMs: 540_000, conversation: { loopId: 'over', turn: {} } };
  const delays = Array.from({ length: 31 }, () => delayOfRefusal(context) / 1000);
  expect(delays.slice(19)).toEqual([0, 2, 4, 8, 16, 32, 64, 128, 256, 512, 540, 540]);
});
