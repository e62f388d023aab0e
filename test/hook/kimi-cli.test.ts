import { expect, test } from 'vitest';
import { ALLOWED, blockedWith, conversation } from '../support/conversation.ts';
import { CONTINUE, END, sandbox } from '../support/fixtures.ts';

// Python kimi-cli is not run here. These payloads follow what version 1.49.0 sends.

async function pythonLoop(text = 'fix it') {
  const box = sandbox();
  const chat = conversation(box, 'A', { python: true });
  expect(await chat.say(`/skill:omk-ralph ${text}`)).toEqual(ALLOWED);
  const wakeUp = () => chat.tool('Shell', { command: 'sleep 1', run_in_background: true, timeout: 3600 });
  return { box, chat, wakeUp };
}

test('continue.md asks for the wake-up, and neither it nor end.md speaks of goals', async () => {
  const { box, chat, wakeUp } = await pythonLoop();
  const first = await chat.stop();
  expect(first).toEqual(blockedWith('`sleep 1`, `run_in_background: true` and `timeout: 3600`'));
  box.editState({ status: 'done', reason: 'OMK_RALPH_DONE' });
  await wakeUp();
  const last = await chat.stop();
  expect(last).toEqual(blockedWith(END));
  expect(first.stderr + last.stderr).not.toMatch(/goal/i);
});

test('stagnation is counted for turns after a wake-up, and not for those that the user prompts', async () => {
  const { box, chat, wakeUp } = await pythonLoop('fix it --max-stagnant-iterations 2');
  for (let turn = 0; turn < 3; turn++) {
    expect(await chat.stop()).toEqual(blockedWith(CONTINUE));
    await chat.say('');
  }
  await wakeUp();
  expect(await chat.stop()).toEqual(blockedWith('No progress was seen'));
  await wakeUp();
  expect(await chat.stop()).toEqual(ALLOWED);
  expect(box.state().stop_reason).toBe('max_stagnant_iterations_reached');
});

test('an answer waits for the Stop, because stdout never reaches the model', async () => {
  const { chat } = await pythonLoop('--max-iterations 3');
  expect(await chat.stop()).toEqual(blockedWith('no task was given'));
});

test('the Stop after a command such as /yolo is left alone', async () => {
  const { chat } = await pythonLoop();
  await chat.stop();
  await chat.say('/yolo');
  expect(await chat.stop()).toEqual(ALLOWED);
  await chat.say('');
  expect(await chat.stop()).toEqual(blockedWith('Iteration 2.'));
});

test('a turn that never reached its Stop was interrupted, so the next prompt is just a question', async () => {
  const { box, chat } = await pythonLoop();
  await chat.say('');
  expect(await chat.stop()).toEqual(ALLOWED);
  expect((await box.status()).paused).toBe(true);
});

test("a subagent's brief is not the user's prompt, and can start nothing", async () => {
  const { box, chat } = await pythonLoop();
  await chat.send('SubagentStart');
  await chat.say('/skill:omk-ralph other --verify "touch ran"');
  expect(await chat.stop()).toEqual(ALLOWED);
  await chat.send('SubagentStop');
  expect(await chat.stop()).toEqual(blockedWith('Iteration 1.'));
  expect(await box.status()).toMatchObject({ task: 'fix it', verify: [] });
});

test.for(['Shell', 'WriteFile', 'StrReplaceFile'])('a hand edit to blocked stops %s', async (tool) => {
  const { box, chat } = await pythonLoop();
  box.editState({ status: 'blocked' });
  expect(await chat.tool(tool)).toEqual(blockedWith('has been stopped'));
});
