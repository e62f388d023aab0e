import { mkdirSync } from 'node:fs';
import { expect, onTestFinished, test, vi } from 'vitest';
import { isEditorSession } from '../../src/kimi/session-files.ts';
import { newState } from '../../src/loop/state.ts';
import { ALLOWED, blockedWith, conversation, kimiSession, loopWithGoal } from '../support/conversation.ts';
import { CONTINUE, END, sandbox } from '../support/fixtures.ts';
import { STATE, until } from '../support/sandbox.ts';

function boundTo(binding) {
  const box = sandbox();
  const line = JSON.stringify({ type: 'environment.set_binding', ...binding });
  box.write(`${kimiSession(box)}/agents/main/wire.jsonl`, `${line}\n`);
  return box;
}

test.for([
  [{ runtimeId: 'acp:1' }, true],
  [{ environmentId: 'acp:1' }, true],
  [{ environmentId: 'local' }, false],
])("a session that is marked %j is an editor's: %s", ([mark, isEditors]) => {
  expect(isEditorSession(kimiSession(boundTo(mark)))).toBe(isEditors);
});

test('a session on another machine is told why it gets no loop, and takes none that waits here', async () => {
  const box = boundTo({ environmentId: 'build-box' });
  const chat = conversation(box);
  expect((await chat.say('/skill:omk-ralph fix it')).stdout).toContain('its files are in "build-box"');
  await chat.stop();
  await chat.say('keep going until it is done');
  expect(await chat.tool('Skill', { skill: 'omk-ralph', args: 'fix it' })).toEqual(
    blockedWith('"build-box"'),
  );
  expect(box.exists(STATE)).toBe(false);

  box.write(STATE, newState('fix it'));
  expect(await conversation(box).stop()).toEqual(ALLOWED);
  expect(await conversation(box, 'B').stop()).toEqual(blockedWith(CONTINUE));
});

test('a session that has moved starts its next loop in the new folder, and leaves a running one where it is', async () => {
  const box = sandbox();
  const [chat, cwd] = [conversation(box), box.path('../other')];
  mkdirSync(cwd);
  await chat.say('hello');
  await chat.send('UserPromptSubmit', { cwd, prompt: '/skill:omk-ralph fix it' });
  expect([box.exists(STATE), box.exists(`../other/${STATE}`)]).toEqual([false, true]);
  expect(await chat.stop()).toEqual(blockedWith(CONTINUE));
});

test("a late stop that the goal's next turn has overtaken uses no second iteration", async () => {
  const { box, chat } = await loopWithGoal();
  await chat.goalTurn();
  const { iteration } = box.state();
  expect(await chat.send('Stop', { turn_id: 0 })).toEqual(blockedWith(CONTINUE));
  expect(box.state().iteration).toBe(iteration);
  await chat.send('Stop', { turn_id: 1 });
  expect(box.state().iteration).toBe(iteration + 1);
});

test('a refusal is told and counted once, though two goal turns have ended during its checks', async () => {
  const check =
    'if [ -f claimed ]; then touch ../checking; until [ -f ../go ]; do sleep 0.05; done; fi; false';
  const { box, chat, claimDone } = await loopWithGoal(`fix it --verify "${check}"`);
  box.write('claimed', '');
  claimDone();
  const first = chat.launch('Stop', { turn_id: 0 });
  await until(() => box.exists('../checking'));
  await chat.goalTurn();
  await chat.goalTurn();
  // The second stop asks whether the first is alive, and then waits for it.
  const signals = vi.spyOn(process, 'kill');
  onTestFinished(() => signals.mockRestore());
  const second = chat.send('Stop', { turn_id: 1 });
  await until(() => signals.mock.calls.some(([pid]) => pid === first.child.pid));
  box.write('../go', '');
  expect([await first.done, await second]).toEqual([blockedWith('was refused'), ALLOWED]);
  expect(box.state().iteration).toBe(1);
});

test("an editor's session stays in its project, though only some of its events name that", async () => {
  const box = sandbox();
  const [chat, cwd] = [conversation(box), box.home];
  await chat.send('SessionStart');
  await chat.send('UserPromptSubmit', { cwd, prompt: 'what is this?' });
  await chat.send('SubagentStop');
  await chat.send('UserPromptSubmit', { cwd, prompt: '/skill:omk-ralph fix it' });
  expect([box.exists(STATE), box.exists(`${cwd}/${STATE}`)]).toEqual([true, false]);
});

test('in `kimi -p`, an agent that closes its goal before a late stop has reached it is asked for the summary', async () => {
  const box = sandbox();
  const chat = conversation(box);
  await chat.say('/skill:omk-ralph fix it');
  await chat.createGoal();
  await chat.goalTurn();
  box.editState({ status: 'done', reason: 'OMK_RALPH_DONE' });
  expect(await chat.send('Stop', { turn_id: 0 })).toEqual(blockedWith(END));
  expect([await chat.updateGoal('complete'), await chat.updateGoal('complete')]).toEqual([
    blockedWith('UpdateGoal'),
    ALLOWED,
  ]);
});
