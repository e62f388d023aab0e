import { readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { conversation, kimiSession } from '../support/conversation.ts';
import { machine } from './machine.ts';

test('doctor passes a sound install, and leaves no trace of its trial', async () => {
  const { box } = machine();
  await box.cli(['install']);
  expect(await box.cli(['doctor'])).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(
      /^Kimi Code 2.1.0:\n {2}ok: the installed Stop rule held a trial loop\nSandbox:\n.*\n$/,
    ),
  });
  expect([readdirSync(join(box.ralphHome, 'records')), box.exists(join(box.ralphHome, 'live'))]).toEqual([
    [],
    false,
  ]);
});

const editConfig =
  (change) =>
  ({ box, config }) =>
    box.write(config, change(box.read(config)));

test.for([
  [
    'no Kimi',
    ({ box, config }) => [join(box.bin, 'kimi'), config].map((path) => rmSync(path)),
    /No Kimi was found.*Install Kimi Code/,
  ],
  ['no rules', editConfig(() => ''), /has no Stop rule.*omk-ralph install/],
  [
    'a Kimi that is too old',
    ({ setVersion }) => setVersion('kimi', '0.31.0'),
    /too old.*0\.33.*kimi upgrade/,
  ],
  [
    'a Kimi whose Stop hook is faulty',
    ({ setVersion }) => setVersion('kimi', '2.6.2'),
    /may not run the Stop hook.*kimi upgrade/,
  ],
  [
    'a Node that has moved',
    editConfig((text) => text.replaceAll(process.execPath, '/gone/node')),
    /Node has moved.*\/gone\/node.*omk-ralph install/,
  ],
  [
    'another Ralph hook',
    editConfig((text) => `${text}\n[[hooks]]\nevent = "Stop"\ncommand = "omk hook"\n`),
    /`omk hook`.*every stop twice.*install --replace/,
  ],
  [
    'an edited rule',
    editConfig((text) => text.replace('timeout = 600', 'timeout = 5')),
    /rules in .* are not those/,
  ],
  [
    'a hook that does nothing',
    ({ box }) => box.write(join(box.ralphHome, 'runtime/hooks/ralph.cjs'), ''),
    /did not hold an active loop \(exit 0/,
  ],
  [
    'a missing skill',
    ({ box }) => rmSync(join(box.home, '.kimi-code/skills'), { recursive: true }),
    /skill in .* is missing/,
  ],
  ['OMK_RALPH=0', ({ box }) => Object.assign(box.env, { OMK_RALPH: '0' }), /turns the hook off/],
])('doctor names %s, and the fix', async ([, damage, message]) => {
  const setup = machine();
  await setup.box.cli(['install']);
  damage(setup);
  expect(await setup.box.cli(['doctor'])).toMatchObject({ code: 1, stdout: expect.stringMatching(message) });
});

test('a plugin whose rule holds no loop is named', async () => {
  const { box, config } = machine();
  box.write(join(config, '../plugins/managed/omk-ralph/kimi.plugin.json'), {
    hooks: [{ event: 'Stop', command: 'exit 0' }],
  });
  expect(await box.cli(['doctor'])).toMatchObject({
    code: 1,
    stdout: expect.stringContaining('Install the plugin again'),
  });
});

test("doctor says when it no longer understands Kimi's session files", async () => {
  const { box } = machine();
  await box.cli(['install']);
  const chat = conversation(box);
  for (const step of [chat.userTurn, chat.userTurn, chat.stop]) await step();
  const doctorWith = (...types) => {
    const lines = types.map((type) => `${JSON.stringify({ type })}\n`);
    box.write(`${kimiSession(box)}/agents/main/wire.jsonl`, lines.join(''));
    return box.cli(['doctor']);
  };
  expect((await doctorWith('turn.prompt', 'turn.ended')).code).toBe(0);
  expect(await doctorWith('turn.prompt', 'turn.over')).toMatchObject({
    code: 1,
    stdout: expect.stringMatching(/not understood: turn.ended was not found/),
  });
});
