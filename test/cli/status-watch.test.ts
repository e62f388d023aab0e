import { setTimeout as sleep } from 'node:timers/promises';
import { expect, inject, test } from 'vitest';
import { compiledSandbox } from '../support/fixtures.ts';
import { CLI, jsonLines, until } from '../support/sandbox.ts';
import { openTmux } from '../support/tmux.ts';

test('status --watch --json prints a line for each change, and none in between', async () => {
  const box = compiledSandbox();
  const { child } = box.start(process.execPath, [CLI, 'status', '--watch', '--json']);
  let printed = '';
  child.stdout.on('data', (text) => {
    printed += text;
  });

  await until(() => printed.includes('"none"'));
  // Long enough for a look that finds nothing new.
  await sleep(1200);
  box.write('.omk/state/ralph-state.json', { status: 'active', task: 'fix it' });
  await until(() => printed.includes('"active"'));
  await box.cli(['cancel']);
  await until(() => printed.includes('"stop_reason":"cancelled"'));

  const lines = printed.trim().split('\n');
  expect(new Set(lines).size).toBe(lines.length);
  expect(jsonLines(printed).at(-1)).toMatchObject({ status: 'blocked', task: 'fix it' });
});

test.skipIf(!inject('hasTmux'))('on a terminal, it redraws the screen', async () => {
  const box = compiledSandbox();
  await box.cli(['start', 'fix it']);
  const terminal = openTmux(box, [process.execPath, CLI, 'status', '--watch']);
  await terminal.waitFor('Status:    active');

  await box.cli(['cancel']);

  await terminal.waitFor('stopped (cancelled)');
  expect(terminal.screen()).not.toContain('active');
});
