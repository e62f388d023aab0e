import { spawnSync } from 'node:child_process';
import { mkdirSync, symlinkSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { readRules } from '../../src/install/config-text.ts';
import { newState } from '../../src/loop/state.ts';
import { machine } from './machine.ts';

/** An install whose Node is gone, on a machine whose only other Node is too old. */
async function withoutNode() {
  const { box, config } = machine();
  await box.cli(['install']);
  const [finder, launcher] = ['runtime/hooks/with-node.sh', 'bin/omk-ralph'].map((it) =>
    join(box.ralphHome, it),
  );
  box.write(finder, box.read(finder).replace(/ \/\S+\/bin\/node/g, ''));
  box.write(join(box.bin, 'node'), '#!/bin/sh\necho v18.20.0\n', 0o755);
  const sh = (command, fields = {}) =>
    spawnSync('/bin/sh', ['-c', command.replaceAll(process.execPath, '/gone/node')], {
      cwd: box.project,
      env: { ...box.env, PATH: `${box.bin}:/usr/bin:/bin` },
      input: JSON.stringify({ ...fields, session_id: 'A', cwd: box.project }),
      encoding: 'utf8',
    });
  const send = (event, fields) =>
    sh(readRules(box.read(config)).find((it) => it.event === event).command, {
      hook_event_name: event,
      ...fields,
    });
  return { box, send, version: () => sh(box.read(launcher).replaceAll('"$@"', '--version')) };
}

test('the rules and the launcher find the Node that nvm has put in the place of theirs', async () => {
  const { box, send, version } = await withoutNode();
  const node = join(box.home, '.nvm/versions/node/v99.0.0/bin/node');
  mkdirSync(dirname(node), { recursive: true });
  symlinkSync(process.execPath, node);
  box.write('.omk/state/ralph-state.json', newState('add the tax'));
  expect([send('Stop'), version()]).toMatchObject([
    { status: 2, stderr: expect.stringContaining('add the tax') },
    { status: 0 },
  ]);
});

test('where there is none, only a conversation with a loop is told', async () => {
  const { box, send, version } = await withoutNode();
  const typed = (text) => send('UserPromptSubmit', { prompt: [{ type: 'text', text }] });
  expect([send('Stop'), typed('hello')]).toMatchObject([{ status: 0 }, { status: 0 }]);
  box.write('.omk/state/ralph-state.json', newState('add the tax'));
  const told = { status: 2, stderr: expect.stringContaining('finds no Node 20.19') };
  const goal = (objective) => send('PreToolUse', { tool_name: 'CreateGoal', tool_input: { objective } });
  expect([goal('Do the task in ralph-state.json'), goal('Mine')]).toMatchObject([told, { status: 0 }]);
  expect([send('Stop'), typed('/skill:omk-ralph go'), version()]).toMatchObject([
    told,
    { status: 0, stdout: told.stderr },
    { ...told, status: 127 },
  ]);
});
