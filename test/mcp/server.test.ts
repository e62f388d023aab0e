import { join } from 'node:path';
import { Client } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { expect, test } from 'vitest';
import { isRunning } from '../../src/system/process.ts';
import { committableRepository } from '../support/backlog.ts';
import { startGitHub } from '../support/github.ts';
import { claims } from '../support/run.ts';
import { CLI, until } from '../support/sandbox.ts';

async function connect(box) {
  const client = new Client({ name: 'test', version: '1' });
  await client.connect(
    new StdioClientTransport({ command: process.execPath, args: [CLI, 'mcp'], cwd: box.home, env: box.env }),
  );
  box.onDispose(() => client.close());
  const call = (name, input) => client.callTool({ name, arguments: { project: box.project, ...input } });
  const text = async (name, input) => (await call(name, input)).content[0].text;
  const json = async (name, input) => JSON.parse(await text(name, input));
  return { client, call, text, json };
}

test("the SDK's client keeps the backlog, and starts, steers, follows and cancels a run", async () => {
  const box = committableRepository();
  const kimi = `[ "$1" = --version ] && echo 'kimi, version 1.49.0' && exit
grep -q 'use tabs' && touch ~/../steered && sleep 300; touch ~/../begun; sleep 0.2; date +%N > work`;
  box.write(join(box.bin, 'kimi'), `#!/bin/sh\n${kimi}\n`, 0o755);
  box.env.JIRA_PAT = 'hush-token';
  const { call, text, json } = await connect(box);

  expect(await json('story_add', { title: 'Export' })).toEqual({ id: 'US-001' });
  await call('story_edit', { id: 'US-001', title: 'Export as CSV' });
  expect(await json('story_list')).toMatchObject({
    total: 1,
    stories: [{ title: 'Export as CSV', status: 'ready' }],
  });
  await call('story_edit', { id: 'US-001', title: 'Export as CSV with hush-token' });
  expect(await text('story_list')).toContain('Export as CSV with [JIRA_PAT]');
  expect(await call('story_edit', { id: 'nine', priority: 1 })).toMatchObject({ isError: true });
  expect(await call('run', { backlog: true, verify: ['touch ran'] })).toMatchObject({ isError: true });

  const { pid } = await json('run', { backlog: true });
  box.onDispose(() => isRunning(pid) && process.kill(pid));
  await until(() => box.exists('../begun'));
  await call('steer', { text: 'use tabs' });
  await until(() => box.exists('../steered'));
  expect(await json('status')).toEqual(await box.status());
  expect(await text('cancel')).toContain('Cancelled');
  await until(() => !isRunning(pid));

  expect(await json('history', { limit: 1 })).toMatchObject([{ story: 'US-001', outcome: 'cancelled' }]);
  expect(await text('prompt', { number: 1 })).toContain('US-001: Export as CSV');
  expect(await text('transcript', { number: 1 })).toBe('(no output)');
  expect(await json('activity', { limit: 1 })).toMatchObject([
    { type: 'run_ended', stop_reason: 'cancelled' },
  ]);
  expect(await json('list')).toMatchObject([{ project: box.project, standing: 'stopped' }]);
  expect((await json('story_show', { id: 'US-001' })).attempts).not.toEqual([]);
  for (const [name, input] of [
    ['story_answer', { text: 'blue' }],
    ['story_retry', {}],
  ])
    expect(await text(name, { id: 'US-001', ...input })).toContain('not parked');
  expect(await text('story_rm', { id: 'US-001' })).toBe('Removed US-001.');
});

test('it surveys a project, and plans one request at a time', async () => {
  const box = committableRepository();
  const plan = JSON.stringify({
    stories: [{ title: 'Export', criteria: 'works', validationCommand: 'ls out.csv' }],
  });
  const kimi = `[ "$1" = --version ] && echo 'kimi, version 1.49.0' && exit
until [ -f '${box.root}/go' ]; do sleep 0.05; done; echo '${plan}' > .omk/state/ralph-plan.json`;
  box.write(join(box.bin, 'kimi'), `#!/bin/sh\n${kimi}\n`, 0o755);
  box.write('go.mod', '');
  const { text, json } = await connect(box);
  expect(await json('survey')).toMatchObject({ checks: ['go test ./...'] });

  const first = text('plan', { request: 'Export', review: false });
  expect(await text('plan', { request: 'Export' })).toContain('being made here already');
  box.write('../go', '');
  expect(await first).toContain('ls out.csv');
  expect(await json('story_list')).toMatchObject({ total: 1 });
});

test('it makes pull requests of the issues with a label', async () => {
  const box = committableRepository();
  const kimi = `[ "$1" = --version ] && echo 'kimi, version 1.49.0' && exit\necho x > work; ${claims()}`;
  box.write(join(box.bin, 'kimi'), `#!/bin/sh\n${kimi}\n`, 0o755);
  box.write('.omk/ralph.json', { review: false });
  const hub = await startGitHub(box, [{}]);
  const { json } = await connect(box);

  const { pid } = await json('run', { github: 'ralph', pr: true });
  box.onDispose(() => isRunning(pid) && process.kill(pid));
  await until(() => !isRunning(pid));
  expect(hub.pulls()).toMatchObject([{ body: expect.stringContaining('Closes #1') }]);
});
