import { mkdirSync, readdirSync, rmSync } from 'node:fs';
import { expect, test } from 'vitest';
import { ALLOWED, blockedWith, conversation, loopWithGoal, startedLoop } from '../support/conversation.ts';
import { sandbox } from '../support/fixtures.ts';
import { STATE } from '../support/sandbox.ts';

const copies = (box) =>
  readdirSync(box.path('.omk/state'))
    .filter((name) => name.endsWith('.bak'))
    .map((name) => box.read(`.omk/state/${name}`));

test('a file saved by a Windows editor is read as meant, and its comment is kept in a copy', async () => {
  const { box, chat } = await startedLoop();
  const text =
    '\ufeff{\r\n// go slowly\r\n"status": "in_progress", "max_iterations": "5", "evidence": "one run",\r\n}';
  box.write(STATE, Buffer.from(text, 'utf16le'));
  expect(await chat.stop()).toEqual(blockedWith(/Iteration 1 of 5.*- one run/s));
  expect(box.state()).toMatchObject({ workflow: 'ralph', status: 'active', task: 'fix it' });
  expect(copies(box)[0].replaceAll('\0', '')).toContain('// go slowly');
});

test.for([
  ['{"status":" Blocked"}', 'task_blocked'],
  ['{"Status":"cancelled"}', 'cancelled'],
  ['{"status":"blocked","iteration":"lots"}', 'task_blocked'],
])('%s stops the loop', async ([text, stop_reason]) => {
  const { box, chat } = await startedLoop();
  box.write(STATE, text);
  expect(await chat.stop()).toEqual(ALLOWED);
  expect(box.state()).toMatchObject({ status: 'blocked', stop_reason, task: 'fix it' });
});

test.for([
  [
    '{"reason":"OMK_RALPH_DONE",\n"status":"done","evidence":["te',
    'line 2, column 29: a closing quote is missing',
  ],
  ['{"status":"maybe"}', 'line 1, column 11: "status" must be "active", "done" or "blocked", not "maybe"'],
])('%j is named, left as it is, and kept as a copy the third time', async ([text, cause]) => {
  const { box, chat } = await startedLoop();
  box.write(STATE, text);
  expect(await box.cli(['status'])).toMatchObject({ code: 1, stdout: expect.stringContaining(cause) });
  for (const _stop of [1, 2]) {
    expect(await chat.stop()).toEqual(blockedWith(cause));
    expect(box.read(STATE)).toBe(text);
  }
  expect(await chat.stop()).toEqual(ALLOWED);
  expect(box.state()).toMatchObject({
    status: 'blocked',
    task: 'fix it',
    reason: expect.stringContaining(cause),
  });
  expect(copies(box)).toEqual([text]);
});

test('a repair starts the count of three again', async () => {
  const { box, chat } = await startedLoop();
  for (const text of ['{', '{', '{}', '{', '{']) {
    box.write(STATE, text);
    expect((await chat.stop()).code).toBe(2);
  }
});

test('a damaged file lets the agent repair it, but not close the goal, and a turn leaves its bytes', async () => {
  const { box, chat } = await loopWithGoal();
  box.write(STATE, '{"status":"done","reason":"OMK_RALPH_DONE"');
  await chat.goalTurn();
  expect(await chat.updateGoal('complete')).toEqual(blockedWith('a closing } is missing'));
  expect(await chat.tool('Write', { path: STATE })).toEqual(ALLOWED);
  expect(box.read(STATE)).toBe('{"status":"done","reason":"OMK_RALPH_DONE"');
});

test("a skill's damaged first write is repaired into a loop with the repaired terms", async () => {
  const box = sandbox();
  const chat = conversation(box);
  box.write(STATE, '{"workflow":"ralph","status":"active","task":"fix');
  expect(await chat.stop()).toEqual(blockedWith('cannot be used'));
  box.write(STATE, { status: 'active', task: 'fix it all', max_iterations: 4 });
  expect(await chat.stop()).toEqual(
    blockedWith('Iteration 1 of 4.\n<task>\nfix it all\n</task>\n\nTell the user'),
  );
});

test('cancel works on a damaged file, and keeps a copy', async () => {
  const { box } = await startedLoop();
  box.write(STATE, 'notes of mine');
  await box.cli(['cancel']);
  expect([box.state().stop_reason, copies(box)]).toEqual(['cancelled', ['notes of mine']]);
});

test('a state file over 4 MiB, a folder in its place and input over 16 MiB are refused by name', async () => {
  const { box, chat } = await startedLoop();
  box.editState({ evidence: ['x'.repeat(4 * 1024 * 1024)] });
  expect(await chat.stop()).toEqual(blockedWith('over the limit of 4 MiB'));
  rmSync(box.path(STATE));
  mkdirSync(box.path(STATE));
  expect(await chat.stop()).toEqual(blockedWith('not a regular file'));
  expect(await chat.send('Stop', { padding: 'x'.repeat(16 * 1024 * 1024) })).toEqual({
    code: 1,
    stdout: '',
    stderr: 'omk-ralph: The hook input is over the limit of 16 MiB.\n',
  });
});

test('an edit with a typo is named to the agent before its next write can wipe it out', async () => {
  const { box, chat } = await startedLoop();
  box.write(STATE, '{"status": blocked}');
  expect(await chat.tool('Write', { path: STATE })).toEqual(
    blockedWith(/line 1, column 12.*may have edited it/),
  );
  expect(await chat.tool('Write', { path: STATE })).toEqual(ALLOWED);
});
