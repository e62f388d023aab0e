import { expect, test } from 'vitest';
import { ALLOWED, blockedWith, conversation, startedLoop } from '../support/conversation.ts';
import { repository, sandbox } from '../support/fixtures.ts';
import { STATE } from '../support/sandbox.ts';

test("start, status, cancel and resume control the project's loop from a subfolder", async () => {
  const box = repository();
  box.write('src/deep/a.js', '');
  const cli = (...args) => box.cli(args, { cwd: box.path('src/deep') });

  expect(
    await cli('start', 'fix', 'it', '--max-iterations=5', '--verify', 'a', '--verify', 'b'),
  ).toMatchObject({ code: 0 });
  expect(JSON.parse((await cli('status', '--json')).stdout)).toMatchObject({
    status: 'active',
    project: box.project,
    task: 'fix it',
    iteration: 0,
    max_iterations: 5,
    stop_reason: null,
    verified: false,
    verify: ['a', 'b'],
  });
  expect(box.git('status', '--porcelain')).toBe('?? src/\n');

  expect((await cli('cancel')).stdout).toBe('Cancelled at iteration 0: fix it\n');
  expect(await conversation(box).stop()).toEqual(ALLOWED);
  await cli('resume');
  expect(await conversation(box).stop()).toEqual(blockedWith('Iteration 1 of 5'));
});

test('cancel is harmless with no loop, and a second time, and says so', async () => {
  const box = sandbox();
  expect(await box.cli(['cancel'])).toMatchObject({
    code: 0,
    stdout: expect.stringContaining('no loop here'),
  });
  expect([box.exists('.omk'), (await box.status()).status]).toEqual([false, 'none']);
  await box.cli(['start', 'fix it']);
  await box.cli(['cancel']);
  const before = box.read(STATE);
  expect(await box.cli(['cancel'])).toMatchObject({
    code: 0,
    stdout: expect.stringContaining('already ended'),
  });
  expect(box.read(STATE)).toBe(before);
});

test.for([
  [['start'], 2, 'missing required argument'],
  [['start', ' '], 2, 'no task was given'],
  [['start', 'x', '--max-iterations', 'many'], 2, '--max-iterations must be a whole number'],
  [['start', 'x', '--completion-promise', ''], 2, '--completion-promise must be'],
  [['strat'], 2, 'Did you mean start?'],
  [['resume'], 1, 'no loop here to resume'],
  [['steer', 'left'], 1, 'no loop here to steer'],
])('%j exits %i, says why and writes nothing', async ([args, code, why]) => {
  const box = sandbox();
  expect(await box.cli(args)).toEqual({ code, stdout: '', stderr: expect.stringContaining(why) });
  expect(box.exists('.omk')).toBe(false);
});

test('faulty settings start no loop', async () => {
  const box = sandbox();
  box.write('.omk/ralph.json', '{ "verfy": "npm test" }');
  expect(await box.cli(['start', 'x'])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('"verfy" is not one of'),
  });
  expect(box.exists(STATE)).toBe(false);
});

test("start is refused over a conversation's loop, and resume changes its options without taking it away", async () => {
  const { box, chat } = await startedLoop('fix it --max-iterations 2');
  await chat.stop();
  expect(await box.cli(['start', 'other'])).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/cancel.*resume/),
  });
  expect(await box.cli(['resume', '--max-iterations', '1'])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('already used 1'),
  });
  await box.cli(['resume', '--max-iterations', '8']);
  expect(await box.status()).toMatchObject({ owner: 'A', max_iterations: 8, task: 'fix it' });
});

test('a loop that is done cannot be resumed or steered', async () => {
  const { box, chat, claimDone } = await startedLoop();
  claimDone();
  await chat.stop();
  for (const args of [['resume'], ['steer', 'more']]) {
    expect(await box.cli(args)).toMatchObject({ code: 1, stderr: expect.stringContaining('already done') });
  }
});

test('escape codes in a task do not reach the terminal, and a glob that protects nothing is pointed out', async () => {
  const box = sandbox();
  const { stdout } = await box.cli(['start', 'a\u001b[2Jb\u0007\u009bc', '--protect', 'tset']);
  expect(stdout).toMatch(/Task: +abc\n.*--protect tset matched no file/s);
});

test.for([
  '',
  'install',
  'uninstall',
  'doctor',
  'start',
  'status',
  'cancel',
  'resume',
  'steer',
  'run',
  'log',
  'report',
  'init',
  'story',
  'story add',
  'story edit',
  'story list',
  'mcp',
])('the help of %j has an example', async (command) => {
  const { code, stdout } = await sandbox().cli([...command.split(' '), '--help'].filter(Boolean));
  expect([code, stdout]).toEqual([0, expect.stringContaining(`Example:\n  omk-ralph ${command}`)]);
});

test('an old loop in the home folder does not draw a new one to it', async () => {
  const box = sandbox();
  box.write(`${box.home}/${STATE}`, { status: 'blocked', task: 'old' });
  box.write(`${box.home}/app/a.js`, '');
  await box.cli(['start', 'new'], { cwd: `${box.home}/app` });
  expect(box.exists(`${box.home}/app/${STATE}`)).toBe(true);
});

test('a new loop does not release a cord that only the state file showed', async () => {
  const box = sandbox();
  await box.cli(['start', 'fix it']);
  box.editState({ status: 'blocked', andon: true, reason: 'Keys in the log' });

  expect((await box.cli(['start', 'something else'])).code).toBe(0);

  expect(await box.status()).toMatchObject({ task: 'something else', andon: true });
});
