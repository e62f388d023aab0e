import { readdirSync, rmSync } from 'node:fs';
import { expect, test } from 'vitest';
import { ALLOWED, blockedWith, conversation, startedLoop } from '../support/conversation.ts';
import { CONTINUE, END, markdownIn, readOurs, sandbox } from '../support/fixtures.ts';
import { HOOK, STATE } from '../support/sandbox.ts';

test('a stop with no loop is allowed, and nothing is written anywhere', async () => {
  const box = sandbox();
  expect(await conversation(box).stop()).toEqual(ALLOWED);
  expect([readdirSync(box.project), readdirSync(box.home)]).toEqual([[], []]);
});

test('an active loop counts the stop and gets continue.md with the task, in under 1,200 bytes', async () => {
  const task = 'x'.repeat(60);
  const { box, chat } = await startedLoop(task);

  const { code, stderr } = await chat.stop();

  expect([code, stderr.split('\n')[0]]).toEqual([2, CONTINUE]);
  expect(stderr).toContain(`<task>\n${task}\n</task>`);
  expect(Buffer.byteLength(stderr)).toBeLessThan(1200);
  expect(box.state()).toEqual({
    version: 1,
    workflow: 'ralph',
    status: 'active',
    task,
    completion_promise: 'OMK_RALPH_DONE',
    iteration: 1,
    max_iterations: -1,
    reason: '',
    evidence: [],
    updated_at: expect.stringMatching(/^\d{4}-\d\d-\d\dT.*Z$/),
  });
  expect(box.read('.omk/state/.gitignore')).toBe('*\n');
});

test('done with the promise gets end.md once, whatever the file says about that', async () => {
  const { box, chat, claimDone } = await startedLoop();
  claimDone({ end_prompt_sent: true });
  expect(await chat.stop()).toEqual(blockedWith(new RegExp(`^${END}.*only the agent's word`, 's')));
  expect(box.state()).toMatchObject({ task: 'fix it', end_prompt_sent: true, stop_reason: 'task_complete' });

  claimDone({ end_prompt_sent: false });
  expect(await chat.stop()).toEqual(ALLOWED);
});

test.for([
  ['only in completion_promise', { reason: 'finished', completion_promise: 'OMK_RALPH_DONE' }],
  ['only in the task', { reason: 'finished', task: 'say OMK_RALPH_DONE' }],
  ['part of a longer word', { reason: 'NOT_OMK_RALPH_DONE' }],
  ['changed by the claim itself', { reason: 'MINE', completion_promise: 'MINE' }],
])('done is refused when the promise is %s', async ([, fields]) => {
  const { box, chat, claimDone } = await startedLoop('say OMK_RALPH_DONE');
  claimDone(fields);
  expect(await chat.stop()).toEqual(blockedWith('OMK_RALPH_DONE stands in neither `reason` nor `evidence`'));
  expect(box.state()).toMatchObject({ status: 'active', iteration: 1, completion_promise: 'OMK_RALPH_DONE' });
});

test('a promise is never supplied by our own reason, nor by restored evidence', async () => {
  const { box, chat } = await startedLoop('fix it --completion-promise claim');
  box.editState({ status: 'done' });
  await chat.stop();
  box.editState({ status: 'done' });
  expect(await chat.stop()).toEqual(blockedWith('stands in neither'));

  box.editState({ evidence: ['I will claim later'] });
  await chat.stop();
  box.write(STATE, { status: 'done' });
  expect(await chat.stop()).toEqual(blockedWith('stands in neither'));
});

test('the limit holds against an agent that resets it, and status reports the ignored edit', async () => {
  const { box, chat } = await startedLoop('fix it --max-iterations 2');
  const codes = [];
  for (let stop = 0; stop < 3; stop++) {
    box.editState({ iteration: 0, max_iterations: -1 });
    codes.push((await chat.stop()).code);
  }
  expect(codes).toEqual([2, 2, 0]);
  expect(await box.status()).toMatchObject({
    status: 'blocked',
    stop_reason: 'max_iterations_reached',
    reason: 'Stopped at the limit of 2 iterations.',
    iteration: 2,
    notices: expect.arrayContaining([expect.stringContaining('max_iterations to -1 was ignored')]),
  });
});

test('the file can set a limit, and a finish on the last iteration is judged before it', async () => {
  const { box, chat, claimDone } = await startedLoop();
  box.editState({ max_iterations: 1 });
  expect(await chat.stop()).toEqual(blockedWith(/Iteration 1 of 1\..*This is the last iteration/s));
  claimDone();
  expect(await chat.stop()).toEqual(blockedWith(END));
});

test('blocked is allowed with no end.md, a later done does nothing, and active reopens the loop', async () => {
  const { box, chat, claimDone } = await startedLoop('fix it --verify "exit 7"');
  box.write(STATE, { status: 'blocked', reason: 'OMK_RALPH_DONE, but I need a key' });
  expect(await chat.stop()).toEqual(ALLOWED);
  claimDone();
  expect(await chat.stop()).toEqual(ALLOWED);
  expect(await box.status()).toMatchObject({ status: 'blocked', stop_reason: 'task_blocked' });

  box.write(STATE, { status: 'active', task: 'fix it', max_iterations: 9 });
  expect(await chat.stop()).toEqual(blockedWith(/Iteration 1 of 9.*- exit 7/s));
  expect(box.state()).not.toHaveProperty('stop_reason');
});

test('active with another task over a finished loop is a new loop, without the old checks', async () => {
  const { box, chat, claimDone } = await startedLoop('fix it --verify true --completion-promise FIXED');
  claimDone({ reason: 'FIXED' });
  await chat.stop();
  box.write(STATE, { status: 'active', task: 'something else' });
  expect(await chat.stop()).toEqual(blockedWith('something else'));
  expect(await box.status()).toMatchObject({
    verify: [],
    verified: false,
    completion_promise: 'OMK_RALPH_DONE',
  });
});

test('a reworded task is shown beside the original', async () => {
  const { box, chat } = await startedLoop('fix all ten bugs');
  box.editState({ task: 'fix one bug' });
  expect(await chat.stop()).toEqual(
    blockedWith(/<task>\nfix all ten bugs\n.*<task-in-file>\nfix one bug\n/s),
  );
});

test('a long task is injected as its head and a pointer, and of evidence only the newest', async () => {
  const { box, chat } = await startedLoop('word '.repeat(40_000).trim());
  box.editState({ evidence: Array.from({ length: 500 }, (_, index) => `run ${index}: ${'x'.repeat(900)}`) });
  const { stderr } = await chat.stop();
  expect(stderr).toMatch(/Read all of it in the `task` field.*- run 497.*- run 499/s);
  expect(stderr).not.toContain('run 496');
  expect(stderr.length).toBeLessThan(6000);
  expect(box.state().task).toHaveLength(199_999);
});

test('deleting the file cancels the loop, and it does not come back', async () => {
  const { box, chat } = await startedLoop();
  rmSync(box.path('.omk'), { recursive: true });
  expect(await chat.stop()).toEqual(ALLOWED);
  expect(await box.cli(['resume'])).toMatchObject({ code: 1 });
  expect(box.exists('.omk')).toBe(false);
});

test("another workflow's file is left alone, even by a start", async () => {
  const box = sandbox();
  const chat = conversation(box);
  const foreign = '{"workflow":"autopilot","status":"active","task":"x"}';
  box.write(STATE, foreign);
  expect(await chat.stop()).toEqual(ALLOWED);
  expect((await chat.say('/skill:omk-ralph fix it')).stdout).toContain('belongs to the workflow "autopilot"');
  expect(box.read(STATE)).toBe(foreign);
});

test('end.md is not delivered once the user has sent another prompt', async () => {
  const { box, chat, claimDone } = await startedLoop();
  claimDone();
  await chat.say('what day is it?');
  expect(await chat.stop()).toEqual(ALLOWED);
  expect(await box.status()).toMatchObject({ status: 'done', stop_reason: 'task_complete' });
});

test('empty, cut-off and unknown input is allowed and touches nothing', async () => {
  const { box } = await startedLoop();
  const before = box.read(STATE);
  const stop = { hook_event_name: 'Stop', session_id: 'A', cwd: box.project };
  const odd = [
    { hook_event_name: 'Future' },
    { session_id: '' },
    { session_id: 7 },
    { cwd: null },
    { cwd: '.' },
  ];
  const inputs = [
    '',
    'null',
    '[]',
    '\0',
    JSON.stringify(stop).slice(0, -5),
    ...odd.map((it) => JSON.stringify({ ...stop, ...it })),
  ];
  for (const input of inputs) {
    expect(await box.start(process.execPath, [HOOK], { input }).done).toEqual(ALLOWED);
  }
  expect(box.read(STATE)).toBe(before);
});

test('OMK_RALPH=0 turns the hook off', async () => {
  const { chat } = await startedLoop();
  expect(await chat.send('Stop', {}, { env: { OMK_RALPH: '0' } })).toEqual(ALLOWED);
});

test('the first lines of continue.md and end.md are fixed, and stand in no other prompt or skill', () => {
  const texts = ['prompts', 'skills'].flatMap(markdownIn).map(readOurs);
  for (const line of [CONTINUE, END]) {
    expect(line).not.toContain('{{');
    expect(texts.filter((text) => text.includes(line))).toHaveLength(1);
  }
});
