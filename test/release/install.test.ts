import { readdirSync } from 'node:fs';
import { parse } from 'smol-toml';
import { expect, test } from 'vitest';
import { blockedWith } from '../support/conversation.ts';
import { KIMI_IS_OPEN, released } from './released.ts';
import { restore } from './snapshot.ts';

const CONFIG = '../home/.kimi-code/config.toml';
const MCP = '../home/.kimi-code/mcp.json';

function installed() {
  const { box, fixture } = released('installed');
  box.write('../bin/kimi', '#!/bin/sh\necho 2.1.0\n', 0o755);
  return {
    box,
    before: fixture.before,
    rules: () => parse(box.read(CONFIG)).hooks,
    // A Kimi that is really installed here must not be found.
    cli: (command) => box.cli([command], { env: { PATH: box.bin } }),
  };
}

test('doctor knows the rules and asks for an install, which updates them without doubling any', async () => {
  const { box, before, rules, cli } = installed();
  // The runtime is looked at only behind rules that are known as ours.
  expect(await cli('doctor')).toMatchObject({
    code: 1,
    stdout: expect.stringMatching(/\/runtime\/.*omk-ralph install/),
  });

  expect((await cli('install')).code).toBe(0);

  expect((await cli('doctor')).code).toBe(0);
  const ours = rules().filter(({ command }) => command !== 'notify ralph finished');
  expect(new Set(ours.map(({ event, matcher }) => `${event} ${matcher}`)).size).toBe(ours.length);
  expect(box.read(CONFIG)).toContain(before.config);
  expect(Object.keys(JSON.parse(box.read(MCP)).mcpServers).sort()).toEqual(['mine', 'omk-ralph']);
});

test("uninstall takes out the rules, the server and the skills, and leaves the user's text as it was", async () => {
  const { box, before, cli } = installed();

  expect((await cli('uninstall')).code).toBe(0);

  expect([box.read(CONFIG), JSON.parse(box.read(MCP))]).toEqual([before.config, before.mcp]);
  expect(
    readdirSync(box.home, { recursive: true })
      .filter((name) => name.startsWith('.'))
      .sort(),
  ).toEqual(['.kimi-code', '.kimi-code/config.toml', '.kimi-code/mcp.json']);
});

test('after an install, the rules that an open Kimi has loaded still hold its loop and guard its commands', async () => {
  const { box, rules, cli } = installed();
  restore(box, 'conversation-live', KIMI_IS_OPEN);
  const loaded = rules();
  const fire = (event, fields) => {
    const { command } = loaded.findLast((rule) => rule.event === event);
    const payload = {
      hook_event_name: event,
      session_id: 'A',
      cwd: box.project,
      client_type: 'kimi_code_cli',
      ...fields,
    };
    return box.start('sh', ['-c', command], { input: JSON.stringify(payload) }).done;
  };
  await cli('install');

  expect(await fire('Stop')).toEqual(blockedWith('Iteration 2 of 4'));
  box.editState({ status: 'blocked' });
  expect(await fire('PreToolUse', { tool_name: 'Bash', tool_input: { command: 'make' } })).toEqual(
    blockedWith('UpdateGoal'),
  );
});

test('with the hook of a release installed, `status` says to install, and that hook finds no loop to misjudge', async () => {
  const { box, cli } = installed();
  restore(box, 'conversation-live', KIMI_IS_OPEN);
  box.write(`${box.ralphHome}/runtime/hooks/respond.cjs`, '// An earlier one');
  expect((await box.cli(['status'])).stderr).toContain('Run `omk-ralph install`');
  const [flat] = readdirSync(`${box.ralphHome}/records`).filter((name) => name.includes('.'));
  expect(JSON.parse(box.read(`${box.ralphHome}/records/${flat}`))).toEqual({ loop: { version: 'moved' } });

  await cli('install');
  expect((await box.cli(['status'])).stderr).toBe('');
});
