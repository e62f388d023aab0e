import { readdirSync } from 'node:fs';
import { expect, inject, test } from 'vitest';
import { isRunning } from '../../src/system/process.ts';
import { compiledSandbox } from '../support/fixtures.ts';
import { FINISHES, runnableProgram } from '../support/run.ts';
import { CLI, STATE, shellQuote, until } from '../support/sandbox.ts';
import { openTmux } from '../support/tmux.ts';

const TASK = `repair Bo's importer & $1 {{task}}\n---\n修复 🎉`;

test.for([
  ['a file saved as UTF-16', ['--task-file', '../task.md'], ''],
  ['stdin', [], TASK],
  ['stdin, named as -', ['-'], TASK],
])('the task may come from %s', async ([, args, input]) => {
  const { box, agent, prompt } = runnableProgram({ work: [FINISHES] });
  box.write('../task.md', Buffer.from(`\ufeff${TASK}\n`, 'utf16le'));
  expect((await box.cli(['run', ...args, ...agent], { input })).code).toBe(0);
  expect(prompt('work', 1)).toContain(`<task>\n${TASK}\n</task>`);
});

test('--dry-run prints the settings and the prompt, and changes nothing', async () => {
  const { box, run, calls } = runnableProgram({ work: [FINISHES] });
  box.write('.omk/ralph.json', { verify: 'npm test', protect: '.omk/ralph.json', max_iterations: 7 });
  const { code, stdout } = await run('--dry-run');
  expect([code, stdout]).toEqual([
    0,
    expect.stringMatching(/verify: \["npm test"\].*idle_timeout: "15m".*Iteration 1 of 7.*fix it/s),
  ]);
  expect([calls(), readdirSync(box.path('.omk')), readdirSync(box.home)]).toEqual([[], ['ralph.json'], []]);
});

test('--detach returns while the run goes on, and its output goes to a log', async () => {
  const { box, agent } = runnableProgram({ work: [`until [ -f ../go ]; do sleep 0.05; done; ${FINISHES}`] });
  const { code, stdout } = await box.cli(['run', '--detach', '--json', ...agent], { input: TASK });
  const { pid, log } = JSON.parse(stdout);
  box.onDispose(() => isRunning(pid) && process.kill(pid));
  expect([code, await box.status()]).toEqual([
    0,
    expect.objectContaining({ status: 'active', task: TASK, paused: false }),
  ]);

  box.write('../go', '');
  await until(() => !isRunning(pid));
  expect(box.read(log)).toContain('"stop_reason":"task_complete"');
});

test.for([
  [[], 2, 'no task was given'],
  [['x', '--resume'], 2, 'Give only one of'],
  [['--task-file', 'gone.md'], 2, '--task-file gone.md does not exist'],
  [['x', '--source', 'gone.md'], 2, '--source gone.md does not exist'],
  [['x', '--idle-timeout', '15'], 2, '--idle-timeout must be a duration'],
  [['x', '--acp', 'a', '--agent-command', 'b'], 2, 'cannot be used with'],
  [['--resume'], 1, 'no loop here to resume'],
  [['x'], 1, 'Install Kimi Code, or name another agent'],
  [['x', '--detach'], 1, 'Install Kimi Code, or name another agent'],
])('run %j exits %i, says why and starts no loop', async ([args, code, why]) => {
  const box = compiledSandbox();
  box.env.PATH = box.bin;
  expect(await box.cli(['run', ...args])).toEqual({ code, stdout: '', stderr: expect.stringContaining(why) });
  expect(box.exists(STATE)).toBe(false);
});

test('a deny pattern that is no regular expression is named', async () => {
  const { box, run } = runnableProgram({ work: [FINISHES] });
  box.write('.omk/ralph.json', { deny: ['*rm*'] });
  expect(await run()).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('"*rm*", which is no regular expression'),
  });
});

test.skipIf(!inject('hasTmux'))(
  'a terminal shows one live line, and Ctrl-C leaves a short summary in its place',
  async () => {
    const { box, agent } = runnableProgram({ work: ['printf "\\033[2Jreading files\\n"; sleep 300'] });
    const command = [process.execPath, CLI, 'run', 'fix it', ...agent].map(shellQuote).join(' ');
    const terminal = openTmux(box, ['sh', '-c', `trap true INT; ${command}; echo "exit $?"; sleep 300`]);

    await until(
      () => /iteration 1\/40: work · \d+s · reading files/.test(terminal.screen()),
      terminal.screen,
    );
    terminal.press('C-c');
    await terminal.waitFor('exit 130');

    expect(terminal.screen()).toMatch(
      /^Running "fix it".*Interrupted after 1 iteration.*omk-ralph run --resume/s,
    );
    expect(terminal.screen()).not.toContain('reading files');
  },
);

test('a --source that was saved as UTF-16 reaches the prompt as text', async () => {
  const { box, run } = runnableProgram({ work: [FINISHES] });
  box.write('spec.md', Buffer.from('\ufeffCafé rules\r\n', 'utf16le'));
  expect((await run('--source', 'spec.md', '--dry-run')).stdout).toContain('Café rules');
});
