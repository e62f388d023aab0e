import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { conversation, startedLoop } from '../support/conversation.ts';
import { compiledSandbox } from '../support/fixtures.ts';
import { FINISHES, runnableProgram, SHIPS } from '../support/run.ts';
import { acpCommand, CLI, STATE, until } from '../support/sandbox.ts';

test('list shows every project, with what needs the user first', async () => {
  const { box, claimDone, chat } = await startedLoop('finished');
  claimDone();
  await chat.stop();
  for (const [name, status] of [
    ['busy', 'active'],
    ['stuck', 'blocked'],
  ]) {
    const other = { ...box, project: join(box.root, name) };
    mkdirSync(other.project);
    await conversation(other, name).slash(name);
    box.write(join(other.project, STATE), { status, reason: `Still ${status}` });
    await conversation(other, name).stop();
  }
  expect(JSON.parse((await box.cli(['list', '--json'])).stdout)).toMatchObject([
    { task: 'stuck', standing: 'blocked', needs_you: true, reason: 'Still blocked' },
    { task: 'busy', standing: 'working', needs_you: false },
    { task: 'finished', standing: 'done', project: box.project },
  ]);
  expect((await box.cli(['list'])).stdout).toMatch(/^blocked +\S+stuck\n +stuck\n +Still blocked\nworking /);
});

test('log --follow shows a detached run as it works and ends with it, and --transcript shows what was said', async () => {
  const work = `echo reading files; until [ -f ../seen ]; do sleep 0.05; done; ${FINISHES}`;
  const { box, run } = runnableProgram({ work: [work], review: [`echo looks right; ${SHIPS}`] });
  await run('--detach');
  const { child, done } = box.start(process.execPath, [CLI, 'log', '--follow']);
  child.stdout.on('data', (text) => text.includes('reading files') && box.write('../seen', ''));
  expect((await done).stdout).toMatch(
    /reading files.*iteration 1\/40: review.*Done after.*Nothing is at work/s,
  );

  expect((await box.cli(['log', '--transcript', '1'])).stdout.trim()).toBe('reading files');
  expect((await box.cli(['log', '--transcript', '1', '--review'])).stdout.trim()).toBe('looks right');
});

test("log --follow shows a conversation's commands too", async () => {
  const { box, chat } = await startedLoop();
  await chat.bash();
  await box.cli(['cancel']);
  expect((await box.cli(['log', '--follow'])).stdout).toMatch(/^\d\d:\d\d:\d\d Bash make\n/);
});

test('report --open hands the page to the system, and says so where that fails', async () => {
  const box = compiledSandbox();
  const opener = (script) =>
    ['xdg-open', 'open'].map((name) => box.write(join(box.bin, name), `#!/bin/sh\n${script}\n`, 0o755));
  opener('echo "$1" > ../opened');
  const { stdout } = await box.cli(['report', '--open']);
  await until(() => box.exists('../opened') && box.read('../opened') === stdout);
  opener('exit 3');
  expect(await box.cli(['report', '--open'])).toMatchObject({
    code: 1,
    stdout,
    stderr: expect.stringContaining('could not show'),
  });
});

test('cancel in a subfolder where the agent has left a stray state file stops the live loop', async () => {
  const { box } = await startedLoop();
  box.write(`src/${STATE}`, { status: 'active', task: 'fix it' });
  await box.cli(['cancel'], { cwd: box.path('src') });
  expect(box.state().stop_reason).toBe('cancelled');
});

test('with an ACP agent that asks no permission, the banner is true, and a denied command is reported', async () => {
  const box = compiledSandbox();
  const calls = (command) =>
    `tell({ sessionUpdate: 'tool_call', toolCallId: '${command}', title: 'bash', status: 'completed', rawInput: { command: '${command}' } })`;
  const script = `Promise.all([${calls('ls')}, ${calls('git push --force')}])`;
  const { stdout } = await box.cli(['run', 'fix it', '--acp', acpCommand(script), '--max-iterations', '1']);
  expect(stdout).toContain('only if the agent asks first');
  expect(stdout.match(/NOT REFUSED.*/g)).toEqual([expect.stringMatching(/git push --force$/)]);
});
